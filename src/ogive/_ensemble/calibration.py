"""How much the posterior of an average must be widened for its intervals to hold.

The members' own posteriors take their structure and priors as known, and members that are alike
err alike. So each part of the variance gets a factor, whose logarithm is linear in a few figures
of the fit. `python -m benchmarks.train_weights` fits the coefficients on generated problems.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .diagnostics import Diagnostics, squared_distances

COEFFICIENTS_FILE = "calibration.json"


class Calibration(NamedTuple):
    within: float = 1.0  # the factor on each member's own standard deviation
    disagreement: float = 1.0  # and on the spread between the members
    misfit: float = 0.0  # the standard deviation of an error that they all share


@cache
def _coefficients() -> Array:
    return np.array(json.loads(files(__package__).joinpath(COEFFICIENTS_FILE).read_text()))


def learned_calibration(fits: Sequence[Fit], weights: Array, sample: Sample) -> Calibration:
    if not np.ptp(sample.y):
        return Calibration()
    figures, unit = calibration_inputs(Diagnostics.of(fits, sample), weights)
    within, disagreement, misfit = np.exp(_coefficients() @ figures).tolist()
    return Calibration(within, disagreement, misfit * unit)


def calibration_inputs(d: Diagnostics, weights: Array) -> tuple[Array, float]:
    """The figures, each of about unit size, and the unit of the misfit."""
    error, noise = weights @ d.left_out @ weights + 1e-14, weights @ d.noise
    # The part of the leave-one-out error that comes from fitting, as in Akaike's final prediction
    # error, though never less than one weight would cause.
    fitting = max(1 - weights @ d.training_error / error, 0) / 2 + 1 / d.count
    between, among = (
        weights @ squared_distances(G, weights) for G in (d.between_rows, d.among_rows)
    )
    stacked = weights @ np.isnan(d.evidence)  # the share of the members with no evidence
    figures = [
        np.log(d.count) - 4.3,
        20 / d.count,
        np.log1p(d.n_inputs) - 1.7,
        np.log(error) / 3 + 1,
        np.log(fitting) + 2,
        np.log(noise / error),
        np.log(between / error / fitting + 1e-3) + 1,
        np.log(among / error / fitting + 1e-3),
        4 * np.log(weights @ d.absolute_error / (0.8 * error**0.5) + 1e-3),  # heavy tails
        weights @ d.unevenness,
        np.log(weights @ weights) + 1.5,
        stacked,
        4 * stacked * (1 - stacked),  # unlike kinds disagree by more than their average errs
    ]
    return np.r_[1, np.arcsinh(np.array(figures)).clip(-3, 3)], d.unit * float(
        np.sqrt(error * fitting)
    )
