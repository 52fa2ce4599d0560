"""The noise that a fit leaves: its size at each fitted level, and the shape of its errors."""

from dataclasses import dataclass

import numpy as np

from ogive._util.typing import Array

NORMAL_SCORES = np.linspace(-4, 4, 33)  # where the errors' quantiles are tabulated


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
