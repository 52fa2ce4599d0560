"""Measuring a fit's Noise from its residuals."""

import numpy as np
from scipy.special import ndtr, stdtrit

from ogive import _core
from ogive._data.sample import Sample
from ogive._model.noise import NORMAL_SCORES, Noise
from ogive._util.typing import Array

N_PREDICTIONS = 33  # at which the noise is tabulated
# The errors' own quantile and Student's get equal say where this many errors lie beyond it.
TAIL_ROWS = 5


def measure_noise(
    sample: Sample, fitted: Array, leverages: Array, centre: float, scale: float
) -> Noise:
    """The noise around a fit, whose residuals have its variance times 1 - leverage."""
    share = sample.weight if sample.counted else sample.weight.clip(max=1)
    free = 1 - leverages / share.clip(1)
    errors = (sample.y - fitted) / np.sqrt(free)
    squares = errors**2 * share / share.mean()
    shape, _ = _core.noise_shape(fitted, squares, sample.count)
    variances = np.mean(squares * shape) / shape + 1e-30
    order = np.argsort(fitted)[np.linspace(0, len(fitted) - 1, N_PREDICTIONS).astype(int)]

    scores = errors / np.sqrt(variances)
    student = stdtrit(max(free @ share, 1), ndtr(NORMAL_SCORES))
    beyond = sample.count * ndtr(-np.abs(NORMAL_SCORES))
    own = np.quantile(scores, ndtr(NORMAL_SCORES), weights=share, method="inverted_cdf")
    # The median stays at zero, so that every interval holds the prediction.
    mixed = student + (own - student) * beyond / (beyond + TAIL_ROWS)
    quantiles = np.maximum.accumulate(np.where(mixed * NORMAL_SCORES > 0, mixed, 0))
    stds = scale * np.sqrt(variances)
    levels = centre + scale * fitted[order]
    return Noise(
        scale * float(np.sqrt(np.average(variances, weights=share))), levels, stds[order], quantiles
    )
