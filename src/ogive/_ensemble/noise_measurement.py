"""Measuring a fit's Noise from its residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ogive import _core
from ogive._likelihoods.base import Likelihood
from ogive._model.link import Link
from ogive._model.noise import NORMAL_SCORES, Noise, RareOutcomes, Variation
from ogive._model.outcome_family import Family
from ogive._util.typing import Array

from .family_fit import Predictions

N_LEVELS = 33  # predictions at which the noise is tabulated
# The errors' own quantile and the likelihood's get equal say where this many errors lie beyond it.
TAIL_ROWS = 5
LEAST_NOISE_SHARE = 0.5  # of the residual variance, however large the misfit is thought to be
LEAST_FREEDOM = 4  # with fewer degrees, Student's t has hardly a variance


class Residuals(NamedTuple):
    """A fit to rows as they were given, before any replicates were merged, in standard units."""

    y: Array
    fitted: Array
    leverages: Array  # a residual has the noise's variance times 1 - leverage
    observations: Array
    independence: float = 1.0  # the share of them that would tell as much if none were in groups


def chance_error(residuals: Residuals, freedom: float, few_rows: int = 8) -> tuple[float, float]:
    """For a fit with few degrees of freedom left: a factor on its noise, and the variance that this
    adds to its fitted values.

    Among many members, one then passes near the rows by chance. So the error's logarithm is drawn
    towards that of the target's own spread: halfway, if `freedom` degrees are left. Past
    `few_rows`, each row counts for part of a degree even if the fit passes through it, since
    leaving it out still tests the members.
    """
    y, fitted, leverages, observations, _ = residuals
    error = np.average((y - fitted) ** 2 / (1 - leverages), weights=observations) + 1e-20
    left = max((1 - leverages) @ observations, (observations.sum() - few_rows) / 2)
    ratio = max(y.var() / error, 1) ** (freedom**2 / (freedom**2 + left**2))
    return float(ratio**0.5), float((ratio - 1) * error * leverages.mean())


def explained_share(residuals: Residuals) -> float:
    """Of the target's variance, on new rows: by Akaike's final prediction error."""
    y, fitted, leverages, observations, _ = residuals
    error = observations @ ((y - fitted) ** 2 * (1 + leverages) / (1 - leverages))
    variance = observations @ (y - observations @ y / observations.sum()) ** 2
    return float(1 - error / variance) if variance > 0 else 0.0


# From standardised residuals: any way in which their size follows the inputs, and its factors.
FindVariation = Callable[[Array], tuple[Variation | None, Array | float]]


def measure_noise(
    residuals: Residuals,
    likelihood: Likelihood,
    centre: float,
    scale: float,
    misfit: float = 0.0,
    find_variation: FindVariation = lambda _: (None, 1.0),
) -> Noise:
    """The residuals also hold the error that all members share, whose size is `misfit`."""
    y, fitted, leverages, observations, independence = residuals
    errors, count = (y - fitted) / np.sqrt(1 - leverages), independence * observations.sum()
    squares = errors**2 * observations / observations.mean()
    shape, _ = _core.noise_shape(fitted, squares, count)
    variation, factors = find_variation(errors * np.sqrt(shape))
    if variation:  # which may explain what seemed to follow the fitted value
        squares /= factors**2
        shape, _ = _core.noise_shape(fitted, squares, count)
    variances = np.mean(squares * shape) / shape + 1e-30
    order = np.argsort(fitted)[np.linspace(0, len(fitted) - 1, N_LEVELS).astype(int)]

    levels, freedom = ndtr(NORMAL_SCORES), independence * (1 - leverages) @ observations
    assumed = likelihood.quantiles(levels, max(freedom, LEAST_FREEDOM))
    seen = np.quantile(
        errors / factors / np.sqrt(variances), levels, weights=observations, method="inverted_cdf"
    )
    beyond = count * ndtr(-np.abs(NORMAL_SCORES))
    quantiles = np.maximum.accumulate(assumed + (seen - assumed) * beyond / (beyond + TAIL_ROWS))
    variances *= max(
        1 - misfit**2 / np.average(variances * factors**2, weights=observations), LEAST_NOISE_SHARE
    )
    # The quantiles get a mean of zero and a variance of one, and their spread goes to the stds.
    fine = np.linspace(NORMAL_SCORES[0], NORMAL_SCORES[-1], 257)
    values, density = np.interp(fine, NORMAL_SCORES, quantiles), np.exp(-0.5 * fine**2)
    mean = np.average(values, weights=density)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=density)) + 1e-30
    return Noise(
        std=scale * float(np.sqrt(np.average(variances * factors**2, weights=observations))),
        levels=centre + scale * fitted[order],
        stds=scale * spread * np.sqrt(variances[order]),
        quantiles=(quantiles - mean) / spread,
        variation=variation,
    )


def measure_linked_noise(
    family: Family, link: Link, rows: Predictions, find_variation: FindVariation
) -> Noise:
    """The Noise of a target that follows a family."""
    stds, variation = np.sqrt(family.variance(rows.mean)), None
    factors: Array | float = 1.0
    if not family.is_discrete:
        errors = (rows.y - rows.mean) * np.sqrt(1 - rows.leverages) / stds
        variation, factors = find_variation(errors)
    order = np.argsort(rows.mean)[np.linspace(0, len(stds) - 1, N_LEVELS).astype(int)]
    return Noise(
        std=link.span * float(np.sqrt(np.average((stds * factors) ** 2, weights=rows.weight))),
        levels=link.low + link.span * rows.mean[order],
        stds=link.span * stds[order],
        quantiles=NORMAL_SCORES,
        variation=variation,
        family=family,
    )


def measure_rare_outcomes(excess: Array, weight: Array) -> RareOutcomes:
    """From each row's distance from the usual level, which is zero for a usual row."""
    shares, means, spreads = np.zeros((3, 2))
    for k, rows in enumerate([excess < 0, excess > 0]):
        if rows.any():
            own = weight[rows] / weight[rows].sum()
            shares[k], means[k] = weight[rows].sum() / weight.sum(), own @ excess[rows]
            spreads[k] = np.sqrt(np.log1p(own @ (excess[rows] / means[k] - 1) ** 2))
    return RareOutcomes(shares, means, spreads)
