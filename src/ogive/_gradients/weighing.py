"""The shares of the members that were fitted to slopes, and of the average that ignores them.

Each contender is scored from its errors on whole runs that were left out, and the shares are the
softmax of the scores. As for a fit to values alone, the posterior's parts are then scaled so that
intervals hold. `python -m benchmarks.train_gradient_rule` fits both on generated problems.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple, Self

import numpy as np

from ogive._data.sample import Sample
from ogive._data.slopes import SlopedSample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .joint_fit import JointFit

RULE_FILE = "rule.json"
TRAITS = "Gaussian process", "polynomial", "sparse", "active directions", "link("  # in names


@dataclass(frozen=True)
class Contest:
    """The first contender is the average that was fitted to the values alone."""

    names: list[str]
    value_errors: Array  # contenders by runs: weighted residuals, had the run been left out
    slope_errors: Array  # contenders by runs that have slopes: the sums of such residuals' squares
    slope_size: float  # the mean of that sum for a fit of zero
    expected_errors: Array  # the mean square of the value errors that each contender expects
    noise: Array
    share_determined: Array
    probes: Array  # contenders by made-up rows: their outputs
    n_inputs: int
    n_slopes: int

    @classmethod
    def of(
        cls,
        plain: Sequence[Fit],
        weights: Array,
        joint: Sequence[JointFit],
        data: SlopedSample,
        runs: Array,
    ) -> Self:
        """`runs` are those whose slopes the joint fits saw."""
        sample, n = data.values.head(len(plain[0].fitted)), len(plain[0].fitted)
        values, expected = [left_out_residuals(plain, weights, sample)], [np.nan]
        for fit in joint:
            own, fitted = fit.left_out_values[:n], fit.graph(sample.read(fit.reads))[:, 0]
            values.append(sample.y - np.where(np.isnan(own), fitted, own))
            expected.append(np.nanmean(fit.left_out_variances * data.values.weight))
        G = np.nan_to_num(data.slopes[runs])
        predicted = np.nan_to_num([data.guesses[runs], *(f.left_out_slopes[runs] for f in joint)])
        counted = data.known[runs] * (data.values.weight * data.trust)[runs, None]
        squares = counted * (G - predicted).clip(-1e50, 1e50) ** 2
        # An input whose slopes no contender predicts must not drown the others.
        least = squares.mean(axis=1).min(axis=0)
        usual = (
            3 * np.median(least[counted.any(axis=0)])
            + 0.1 * squares.mean(axis=1)[1:].min(axis=0).mean()
        )
        scales = (usual + 1e-30) / np.maximum(least, usual + 1e-30)
        every: list[Fit | JointFit] = [*plain, *joint]
        outputs = [fit.graph(sample.probes[:, fit.reads])[:, 0] for fit in every]
        reach = 3 * np.ptp(sample.y)
        probes = np.fmin(np.fmax(outputs, -reach), reach)
        return cls(
            names=["", *(fit.name for fit in joint)],
            value_errors=np.fmin(np.fmax(values, -reach), reach) * np.sqrt(sample.weight),
            slope_errors=squares @ scales,
            slope_size=float(np.mean(counted * G**2 @ scales)),
            expected_errors=np.array(expected),
            noise=np.array([weights @ [f.noise for f in plain], *(f.noise for f in joint)]),
            share_determined=np.array([0, *(fit.share_determined for fit in joint)]),
            probes=np.r_[[weights @ probes[: len(plain)]], probes[len(plain) :]],
            n_inputs=sample.n_inputs,
            n_slopes=int(data.known[runs].sum()),
        )


def left_out_residuals(fits: Sequence[Fit], weights: Array, sample: Sample) -> Array:
    """Of an average that was fitted to the values alone."""
    # The leverages of a member without evidence only give the variance of its residuals.
    powers = np.array([[0.5 if fit.evidence is None else 1] for fit in fits])
    freedoms = (1 - np.clip([fit.leverages for fit in fits], 0, 0.999)) ** powers
    return np.asarray(weights @ ((sample.y - [fit.fitted for fit in fits]) / freedoms))


class Rule(NamedTuple):
    """score = direct . inputs + outer . tanh(inner' inputs)"""

    direct: Array
    inner: Array
    outer: Array
    calibration: Array  # parts of the variance by `calibration_inputs`

    def shares(self, contest: Contest) -> Array:
        inputs = rule_inputs(contest)
        scores = inputs @ self.direct + np.tanh(inputs @ self.inner) @ self.outer
        shares = np.exp(scores - scores.max())
        return np.asarray(shares / shares.sum())

    def factors(self, contest: Contest, shares: Array) -> Array:
        """The three fields of a Calibration."""
        figures, unit = calibration_inputs(contest, shares)
        return np.asarray(np.exp(self.calibration @ figures) * [1, 1, unit])

    def to_json(self) -> str:
        return json.dumps([part.round(4).tolist() for part in self], separators=(",", ":")) + "\n"


@cache
def trained_rule() -> Rule:
    return Rule(*map(np.array, json.loads(files(__package__).joinpath(RULE_FILE).read_text())))


def rule_inputs(c: Contest) -> Array:
    """Contenders by inputs, each of about unit size."""
    squares, n = c.value_errors**2, c.value_errors.shape[1]
    values, slopes = _log(squares.mean(axis=1)), _log(c.slope_errors.mean(axis=1))
    best = 1 + np.argmin((values + slopes)[1:])

    def against_best(errors: Array) -> Array:
        """A paired t statistic."""
        changes = errors - errors[best]
        return np.asarray(changes.sum(axis=1) / np.sqrt(np.sum(changes**2, axis=1) + 1e-100))

    near = np.exp(-(values + slopes - np.min(values + slopes)) / 2)
    distances = _log(np.mean((c.probes - near @ c.probes / near.sum()) ** 2, axis=1))
    typical = _log(np.abs(c.value_errors).mean(axis=1)) * 2
    average = near @ c.value_errors / near.sum()
    is_plain = np.arange(len(values)) == 0
    own = [
        values - values.min(),
        slopes - slopes.min(),
        typical - typical.min(),
        against_best(squares) / 2,
        against_best(np.sqrt(c.slope_errors)) / 2,
        distances - distances.min(),
        _log(c.noise) / 3 - values / 3,
        2 * c.share_determined,
        (c.value_errors @ average / (average @ average + 1e-100) - 1) * min(n, 200) ** 0.5 / 3,
    ]
    shared = [
        np.log(n) - 3.7,
        np.log(c.n_slopes / n),
        np.log(c.n_inputs / n) + 2,
        values.min() / 3 + 1.5,
        (slopes.min() - _log(np.array(c.slope_size))) / 3 + 1,
    ]
    traits = np.array([[trait in name for name in c.names] for trait in TRAITS], float)
    figures = np.arcsinh([*own, *np.outer(shared, np.ones(len(values)))]).clip(-4, 4)
    # These are not bounded, so that a contender that is far behind gets nothing. Slopes may be off,
    # so they count only for as long as the values agree.
    behind = own[0] - 1 - 12 / n
    gaps = [np.logaddexp(0, 2 * behind) / 2, np.minimum(own[1], 2 + 2 * own[0]) / 2, own[5] / 3]
    return np.r_[gaps, figures, traits, [is_plain, np.ones(len(values))]].T


def calibration_inputs(c: Contest, shares: Array) -> tuple[Array, float]:
    """The figures, each of about unit size, and the unit of the misfit."""
    n, joint = c.value_errors.shape[1], (shares[1:] + 1e-12) / np.sum(shares[1:] + 1e-12)
    error = np.mean((shares @ c.value_errors) ** 2) + 1e-14
    surprise = joint @ _log(np.mean(c.value_errors[1:] ** 2, axis=1) / c.expected_errors[1:])
    slopes = joint @ _log(c.slope_errors[1:].mean(axis=1))
    spread = shares @ np.mean((c.probes - shares @ c.probes) ** 2, axis=1)
    figures = [
        np.log(n) - 3.7,
        np.log(c.n_slopes / n),
        np.log(c.n_inputs / n) + 2,
        np.log(error) / 3 + 1.5,
        surprise,
        (slopes - np.log(error)) / 2 - 1,
        (shares @ _log(c.noise) - np.log(error)) / 2 + 0.5,
        np.log(spread / error + 1e-4) / 2 + 1,
        2 * joint @ c.share_determined[1:],
        2 * shares[0],
    ]
    return np.r_[1, np.arcsinh(np.array(figures)).clip(-3, 3)], float(np.sqrt(error) / 3)


def _log(values: Array) -> Array:
    return np.log(values + 1e-13)
