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
from scipy.special import expit, softmax

from ogive._data.sample import Sample
from ogive._data.slopes import SlopedSample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .joint_fit import JointFit

RULE_FILE = "rule.json"
# For the plain average's claim on the values: its left-out errors are too small by about this many
# runs' worth, so many standard errors are taken off, and it counts from about so many runs.
OPTIMISM, CAUTION, TRUSTED_RUNS = 10, 1.0, 50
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
    freedoms = (1 - np.array([fit.leverages for fit in fits])).clip(1e-10, 1) ** powers
    residuals, noise = sample.y - [fit.fitted for fit in fits], [[fit.noise] for fit in fits]
    # Where a member all but interpolates, an unfinished descent would be magnified without end. So
    # the error there is held to three of the standard deviations that the member expects.
    most = np.maximum(3 * np.sqrt(noise / (sample.weight * freedoms)), 1000 * np.abs(residuals))
    return np.asarray(weights @ (residuals / freedoms).clip(-most, most))


class Rule(NamedTuple):
    coefficients: Array  # of the score, on `rule_inputs`
    calibration: Array  # parts of the variance by `calibration_inputs`

    def shares(self, contest: Contest) -> Array:
        shares = softmax(rule_inputs(contest) @ self.coefficients)
        more = _clear_claim(shares @ contest.value_errors, contest.value_errors[0])
        return np.r_[more + (1 - more) * shares[0], (1 - more) * shares[1:]]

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
    least_slopes = slopes.min()
    # Slopes may be off, or miss a jump. So they count only for as long as the values agree.
    slopes = np.minimum(slopes - least_slopes, 2 + 40 / n + 2 * (values - values.min()))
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
        (least_slopes - _log(np.array(c.slope_size))) / 3 + 1,
    ]
    traits = np.array([[trait in name for name in c.names] for trait in TRAITS], float)
    figures, context = np.arcsinh(own).clip(-4, 4), np.arcsinh(shared).clip(-3, 3)
    # These are not bounded, so that a contender that is far behind gets nothing.
    behind = own[0] - 1 - 12 / n
    gaps = [np.logaddexp(0, 2 * behind) / 2, own[1] / 2, own[5] / 3]
    # The table's own figures say how much the two errors, and being the plain average, count.
    in_context = [figure * part for figure in context for part in (*figures[:2], is_plain)]
    return np.r_[gaps, figures, traits, [is_plain], np.array(in_context) / 2].T


def _clear_claim(errors: Array, plain: Array) -> float:
    """The further share that the plain average clearly earns on the values, given both errors."""
    n, plain = len(errors), plain * (1 + OPTIMISM / len(errors))
    changes = errors - plain
    size = changes @ changes + 1e-100
    share = float(np.clip(errors @ changes / size, 0, 1))
    doubt = CAUTION * np.linalg.norm(changes * (errors - share * changes)) / size
    is_better = plain @ plain < errors @ errors
    return float(is_better * max(share - doubt, 0.0) * expit(4 * np.log(n / TRUSTED_RUNS)))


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
