"""The errors on left-out runs of the fits to slopes, and of the average that ignores slopes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive._data.gradient_sample import SlopedSample
from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .joint_fit import JointFit, Trait


@dataclass(frozen=True)
class Contest:
    """The first contender is the average that was fitted to the values alone."""

    traits: list[Trait]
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
            traits=[Trait(0), *(fit.traits for fit in joint)],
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


def floored_log(values: Array) -> Array:
    """Of squared errors in standard units, which count as equal near rounding."""
    return np.log(values + 1e-13)
