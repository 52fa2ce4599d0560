"""The noise that a fit leaves: its size at each row, and the shape of its errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive._network.graph import Graph
from ogive._util.typing import Array

from .outcome_family import Family

NORMAL_SCORES = np.linspace(-4, 4, 33)  # where the errors' quantiles are tabulated
SCORE_STEP = NORMAL_SCORES[1] - NORMAL_SCORES[0]


class RareOutcomes(NamedTuple):
    """Outcomes far from the usual ones. Each array has an entry for below, and one for above.

    Their distances from the usual level are taken to be lognormal.
    """

    shares: Array  # of all outcomes
    means: Array  # the mean distance from the usual level, which is negative for those below
    spreads: Array  # the standard deviation of the distance's logarithm

    def shares_at(self, excess: Array) -> Array:
        """Each row's chances of a rare outcome below and above, of shape (n_rows, 2).

        `shares` is changed as little as possible so that these outcomes add `excess` to the mean.
        """
        means = self.means / np.abs(self.means).max()
        change = excess / np.abs(self.means).max() - self.shares @ means
        return (self.shares * (1 + np.outer(change, means) / (self.shares @ means**2))).clip(
            0, 0.49
        )

    def std(self, shares: Array) -> Array:
        """The standard deviation that rare outcomes add, if they have these chances."""
        size = np.abs(self.means).max()
        means = self.means / size
        squares = np.sum(shares * means**2 * np.exp(self.spreads**2), axis=-1)
        return size * np.sqrt(squares - np.sum(shares * means, axis=-1) ** 2)

    def split(self, scores: Array, shares: Array) -> tuple[Array, Array]:
        """Map standard normal scores to the mixture of usual and rare outcomes.

        The most extreme scores are rare outcomes. Returns each score among the usual outcomes, or
        0 for a rare one, and each rare outcome's distance from the usual level, or 0 for the rest.
        """
        from scipy.special import ndtr, ndtri

        below, above = ndtr(scores), ndtr(-scores)  # the chances of a lower and a higher outcome
        low, high, excess = shares[..., 0], shares[..., 1], np.zeros(1)
        rank = (below - low) / (1 - low - high)
        sides = zip((below, above), (low, high), self.means, self.spreads, strict=True)
        for chance, share, mean, spread in sides:
            depth = (chance / np.maximum(share, 1e-300)).clip(1e-12, 1 - 1e-12)
            size = mean * np.exp(-spread * ndtri(depth) - spread**2 / 2)
            excess = excess + np.where(chance < share, size, 0)
        return np.where(excess == 0, ndtri(rank.clip(1e-12, 1 - 1e-12)), 0), excess


class Variation(NamedTuple):
    """A factor on the noise's standard deviation, which depends on the inputs."""

    reads: Array  # the features that are its graph's inputs
    graph: Graph


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise in the target's units.

    Attributes
    ----------
    std : float
        The root mean square over the data, rare outcomes included.
    levels, stds : ndarray
        The standard deviation of a usual outcome at some predicted values. It is interpolated
        between them.
    quantiles : ndarray
        The quantiles of a usual error divided by its predicted standard deviation, at the levels
        where the normal distribution's quantiles are -4, -3.75, ..., 4.
    rare : RareOutcomes or None
    variation : Variation or None
    family : Family or None
        If the target has one, its outcomes follow that, and not `quantiles`.
    """

    std: float
    levels: Array
    stds: Array
    quantiles: Array
    rare: RareOutcomes | None = None
    variation: Variation | None = None
    family: Family | None = None

    @classmethod
    def normal(cls, std: float) -> "Noise":
        return cls(std, np.zeros(1), np.full(1, std), NORMAL_SCORES)

    def at(self, predictions: Array) -> Array:
        return np.interp(predictions, self.levels, self.stds)

    def errors(self, scores: Array) -> Array:
        """The usual errors' quantiles where the normal distribution's are `scores`."""
        offsets, slopes = self._lines
        # The tabulated scores are evenly spaced, so each score's line is found without a search.
        steps = (scores - NORMAL_SCORES[0]) / SCORE_STEP + 1
        line = np.fmin(np.fmax(steps, 0), len(slopes) - 1).astype(int)
        return offsets[line] + slopes[line] * scores

    @cached_property
    def _lines(self) -> tuple[Array, Array]:
        """The offsets and slopes of the lines between the quantiles, and through 0 beyond them."""
        first, last = self.quantiles[[0, -1]] / NORMAL_SCORES[[0, -1]]
        slopes = np.diff(self.quantiles) / SCORE_STEP
        offsets = self.quantiles[:-1] - slopes * NORMAL_SCORES[:-1]
        return np.r_[0, offsets, 0], np.r_[first, slopes, last]
