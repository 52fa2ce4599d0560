"""Any likelihood as weighted least squares, for the searches that know only that.

Near outputs f, the cost has the slope and curvature of weight (f - z)^2 / 2. The z are the
working response of iteratively reweighted least squares.
"""

from dataclasses import replace

import numpy as np

from ogive._data.replicates import PureError
from ogive._data.sample import Sample
from ogive._likelihoods.gaussian import Gaussian
from ogive._util.typing import Array

KNOWN = 1000.0  # degrees of freedom, for a noise that the likelihood fixes


def working_response(
    sample: Sample, rows: Array | slice, fitted: Array, most_step: float = np.inf
) -> tuple[Array, Array]:
    """z and the weights. Any z past `most_step` on the link's scale is drawn in, with the same
    slope, since the quadratic is a poor guide so far away."""
    _, slopes, weights = sample.terms(rows, fitted)
    weights = np.maximum(weights, np.abs(slopes) * sample.likelihood.gain / most_step)
    return fitted - slopes / weights, weights


def as_least_squares(sample: Sample, fitted: Array | None = None) -> Sample:
    """The stored rows with the working response around a fit, or else around zero."""
    if sample.likelihood.link == "identity":
        return sample
    n = len(sample.y)
    z, weights = working_response(sample, slice(n), np.zeros(n) if fitted is None else fitted, 30)
    unit = weights.mean() if fitted is None else max(weights.mean(), 1)
    # Around zero, all of the signal is still in the residuals, so their size is not known.
    known = fitted is not None and not sample.likelihood.has_dispersion
    noise = PureError(1 / unit, KNOWN, 1 / unit) if known else PureError()
    plain = replace(sample, likelihood=Gaussian(), offset=None, stream=None, pure_error=noise)
    return replace(plain, y=z, weight=weights / unit)


def deviance(sample: Sample, rows: Array | slice, fitted: Array) -> float:
    """Its mean over some rows, which for least squares is the mean squared error."""
    return float(2 * sample.terms(rows, fitted).costs.sum() / sample.whole.weight[rows].sum())
