"""The principal components of some curves, and how much of a new curve they would leave out."""

from functools import cached_property

import numpy as np
from scipy.linalg import qr

from ogive._util.typing import Array

N_FOLDS = 5
ABOVE_NOISE = 2.0  # times the variance along an average direction among the rest
# A curve is unlike the others if they leave out this many times what they do of nine in ten, and
# this share of a typical curve.
UNLIKE_RATIO, UNLIKE_SHARE = 10.0, 0.2


class Components:
    def __init__(self, scores: Array, most: int) -> None:
        """`scores` is distinct rows by outputs. No more than `most` components are considered."""
        self._mean = scores.mean(axis=0)
        self.scores = scores - self._mean
        left, sizes, self._directions = np.linalg.svd(self.scores, full_matrices=False)
        self._coordinates, self._n_varying = left * sizes, np.count_nonzero(self.scores.any(axis=0))
        self.most = min(most, len(scores) // 2, int(np.sum(sizes > 1e-9 * sizes[0])))

    @cached_property
    def _folds(self) -> list[tuple[slice, Array, Array]]:
        """Some rows, their coordinates about the mean of the others, and the others' components."""
        folds = []
        for rows in (slice(k, None, N_FOLDS) for k in range(N_FOLDS)):
            others = np.delete(self._coordinates, rows, axis=0)
            mean = others.mean(axis=0)
            directions = np.linalg.svd(others - mean, full_matrices=False)[2][: self.most]
            folds.append((rows, self._coordinates[rows] - mean, directions))
        return folds

    @cached_property
    def _row_leftovers(self) -> Array:
        """Rows by counts from zero: the sum of squares that so many components leave, held out."""
        leftovers = np.empty((len(self.scores), self.most + 1))
        for rows, held_out, directions in self._folds:
            parts = held_out @ directions.T
            rest = np.sum((held_out - parts @ directions) ** 2, axis=1)
            leftovers[rows] = np.c_[parts**2, rest][:, ::-1].cumsum(axis=1)[:, ::-1]
        return leftovers

    @cached_property
    def leftovers(self) -> Array:
        """For each count from zero, the root mean square of what is left of a new curve."""
        return np.sqrt(self._row_leftovers.mean(axis=0) / self.scores.shape[1])

    @cached_property
    def n_above_noise(self) -> int:
        """The components that carry over to new curves. Noise is alike in every direction."""
        variances, counts = self.leftovers**2, np.arange(1, self.most + 1)
        average = variances[1:] / (self._n_varying - counts).clip(1)
        return int(counts[-np.diff(variances) > ABOVE_NOISE * average].max(initial=0))

    def unlike_the_rest(self) -> Array:
        """Whether each row has a shape of its own, which a component would only copy."""
        sizes = np.sqrt(self._row_leftovers[:, [0, -1]])
        bar = UNLIKE_RATIO * np.quantile(sizes[:, 1], 0.9, method="lower")
        return sizes[:, 1] > max(bar, UNLIKE_SHARE * np.median(sizes[:, 0]))

    def nearest_in_most_places(self, curve: Array, count: int, n_rounds: int = 30) -> Array:
        """The sum of components with the least absolute error, which ignores a few wild points."""
        directions, misses = self._directions[:count], np.ones(len(curve))
        for _ in range(n_rounds):
            weighted = directions / np.abs(misses).clip(1e-6)
            sizes = np.linalg.solve(weighted @ directions.T, weighted @ (curve - self._mean))
            misses = curve - self._mean - sizes @ directions
        return curve - misses

    def leftover_stds(self, count: int) -> Array:
        """For each output. The two largest misses count as the third, so that no row shows."""
        parts = [own - own @ axes[:count].T @ axes[:count] for _, own, axes in self._folds]
        squares = np.sort((np.vstack(parts) @ self._directions) ** 2, axis=0)
        return np.sqrt(np.minimum(squares, squares[-3]).mean(axis=0))

    def anchors(self, count: int) -> tuple[Array, Array]:
        """The outputs that pin down so many components best, and a filter for each of them.

        The choice is that of the empirical interpolation method, by pivoted QR. The filters, as
        outputs by anchors, give each anchor's value on the nearest sum of the components.
        """
        directions = self._directions[:count]
        chosen = qr(directions, mode="r", pivoting=True)[1][:count]
        return chosen, directions.T @ directions[:, chosen]
