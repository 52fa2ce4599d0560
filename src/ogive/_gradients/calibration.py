"""Scaling the parts of the posterior of a fit to slopes, so that its intervals hold.

    factors = exp(coefficients @ calibration_inputs(contest, shares))

`python -m benchmarks.train_gradient_rule` fits the coefficients on generated problems.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from ogive._util.typing import Array

from .diagnostics import Contest, floored_log

CALIBRATION_FILE = "calibration.json"


@cache
def _coefficients() -> Array:
    """Parts of the variance by inputs."""
    return np.array(json.loads(files(__package__).joinpath(CALIBRATION_FILE).read_text()))


def learned_factors(contest: Contest, shares: Array) -> Array:
    """The three fields of a Calibration."""
    figures, unit = calibration_inputs(contest, shares)
    return np.asarray(np.exp(_coefficients() @ figures) * [1, 1, unit])


def calibration_inputs(c: Contest, shares: Array) -> tuple[Array, float]:
    """The figures, each of about unit size, and the unit of the misfit."""
    n, joint = c.value_errors.shape[1], (shares[1:] + 1e-12) / np.sum(shares[1:] + 1e-12)
    error = np.mean((shares @ c.value_errors) ** 2) + 1e-14
    surprise = joint @ floored_log(np.mean(c.value_errors[1:] ** 2, axis=1) / c.expected_errors[1:])
    slopes = joint @ floored_log(c.slope_errors[1:].mean(axis=1))
    spread = shares @ np.mean((c.probes - shares @ c.probes) ** 2, axis=1)
    figures = [
        np.log(n) - 3.7,
        np.log(c.n_slopes / n),
        np.log(c.n_inputs / n) + 2,
        np.log(error) / 3 + 1.5,
        surprise,
        (slopes - np.log(error)) / 2 - 1,
        (shares @ floored_log(c.noise) - np.log(error)) / 2 + 0.5,
        np.log(spread / error + 1e-4) / 2 + 1,
        2 * joint @ c.share_determined[1:],
        2 * shares[0],
    ]
    return np.r_[1, np.arcsinh(np.array(figures)).clip(-3, 3)], float(np.sqrt(error) / 3)
