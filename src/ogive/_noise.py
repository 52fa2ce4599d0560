"""The noise that a fit leaves: its size at each fitted level, and the shape of its errors."""

from dataclasses import dataclass

import numpy as np

from . import _core
from ._sample import Sample
from ._typing import Array

N_LEVELS = 33
NORMAL_SCORES = np.linspace(-4, 4, 33)  # where the errors' quantiles are tabulated
# The errors' own quantile and Student's get equal say where this many errors lie beyond it.
TAIL_ROWS = 5


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise in the target's units.

    Attributes
    ----------
    std : float
        The root mean square over the data.
    levels, stds : ndarray
        The standard deviation at some predicted values; it is interpolated between them.
    quantiles : ndarray
        Those of an error divided by its predicted standard deviation, where the normal
        distribution's are -4, -3.75, ..., 4.
    """

    std: float
    levels: Array
    stds: Array
    quantiles: Array

    def at(self, predictions: Array) -> Array:
        return np.interp(predictions, self.levels, self.stds)

    def quantile(self, score: float) -> float:
        """The errors' quantile where the normal distribution's is `score`."""
        beyond = max(abs(score) / NORMAL_SCORES[-1], 1)
        return float(np.interp(score, NORMAL_SCORES, self.quantiles)) * beyond


def measure_noise(
    sample: Sample, fitted: Array, leverages: Array, centre: float, scale: float
) -> Noise:
    """The noise around a fit, whose residuals have its variance times 1 - leverage."""
    from scipy.special import ndtr, stdtrit

    share = sample.weight if sample.counted else sample.weight.clip(max=1)
    free = 1 - leverages / share.clip(1)
    errors = (sample.y - fitted) / np.sqrt(free)
    squares = errors**2 * share / share.mean()
    shape, _ = _core.noise_shape(fitted, squares, sample.count)
    variances = np.mean(squares * shape) / shape + 1e-30
    order = np.argsort(fitted)[np.linspace(0, len(fitted) - 1, N_LEVELS).astype(int)]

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
