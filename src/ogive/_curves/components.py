"""The principal components of some curves, and how much of a new curve they would leave out."""

from functools import cached_property, partial

import numpy as np
from scipy.linalg import qr

from ogive._util.typing import Array

from .row_weights import effective_count, root_mean_squares

N_FOLDS = 5
ROUNDING = 1e-9  # the share of the largest singular value below which another counts as zero
ABOVE_NOISE = 2.0  # times the variance along an average direction among the rest
# A curve is unlike the others if the norm of what the components leave of it is above both
# UNLIKE_RATIO * (the USUAL_SHARE quantile of such norms) and UNLIKE_SHARE * (the median curve's).
UNLIKE_RATIO, USUAL_SHARE, UNLIKE_SHARE = 10.0, 0.89, 0.2


class Components:
    def __init__(self, scores: Array, weights: Array, most: int) -> None:
        """`scores` is distinct rows by outputs. No more than `most` components are considered."""
        self.weights, self._mean = weights, np.average(scores, axis=0, weights=weights)
        self.scores, roots = scores - self._mean, np.sqrt(weights)[:, None]
        _, sizes, self._directions = np.linalg.svd(roots * self.scores, full_matrices=False)
        self._coordinates = self.scores @ self._directions.T
        self._n_varying = np.count_nonzero(self.scores.any(axis=0))
        n_rows = round(effective_count(weights))
        self.most = min(most, n_rows // 2, int(np.sum(sizes > ROUNDING * sizes[0])))

    @cached_property
    def _folds(self) -> list[tuple[Array, Array, Array]]:
        """Some rows, their coordinates about the mean of the others, and the others' components."""
        folds, heaviest_first = [], np.argsort(-self.weights, kind="stable")
        for rows in (heaviest_first[k::N_FOLDS] for k in range(N_FOLDS)):
            others, weights = (np.delete(A, rows, 0) for A in (self._coordinates, self.weights))
            mean = np.average(others, axis=0, weights=weights)
            weighted = np.sqrt(weights)[:, None] * (others - mean)
            _, sizes, directions = np.linalg.svd(weighted, full_matrices=False)
            # A direction that only rounding gives could be the very shape that is held out.
            directions = (directions * (sizes > ROUNDING * sizes[0])[:, None])[: self.most]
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
        squares = np.average(self._row_leftovers, axis=0, weights=self.weights)
        return np.sqrt(squares / self.scores.shape[1])

    @cached_property
    def n_above_noise(self) -> int:
        """The components that carry over to new curves. Noise is alike in every direction."""
        variances, counts = self.leftovers**2, np.arange(1, self.most + 1)
        average = variances[1:] / (self._n_varying - counts).clip(1)
        return int(counts[-np.diff(variances) > ABOVE_NOISE * average].max(initial=0))

    def unlike_the_rest(self, scores: Array, own: Array) -> Array:
        """Whether each row has a shape of its own, which a component would only copy.

        The components were made from the rows at the positions `own`, so those are held out.
        """
        whole, left = np.sqrt(self._row_leftovers[:, [0, -1]]).T
        quantile = partial(np.quantile, weights=self.weights, method="inverted_cdf")
        bar = max(UNLIKE_RATIO * quantile(left, USUAL_SHARE), UNLIKE_SHARE * quantile(whole, 0.5))
        centred, directions = scores - self._mean, self._directions[: self.most]
        sizes = np.linalg.norm(centred - centred @ directions.T @ directions, axis=1)
        sizes[own] = left
        return np.asarray(sizes > bar)

    def nearest_in_most_places(self, curve: Array, count: int, n_rounds: int = 30) -> Array:
        """The sum of components with the least absolute error, which ignores a few wild points."""
        directions, misses = self._directions[:count], np.ones(len(curve))
        for _ in range(n_rounds):
            weighted = directions / np.abs(misses).clip(1e-6)
            sizes = np.linalg.solve(weighted @ directions.T, weighted @ (curve - self._mean))
            misses = curve - self._mean - sizes @ directions
        return curve - misses

    def leftover_stds(self, count: int) -> Array:
        """For each output."""
        parts = [own - own @ axes[:count].T @ axes[:count] for _, own, axes in self._folds]
        weights = np.concatenate([self.weights[rows] for rows, *_ in self._folds])
        return root_mean_squares(np.vstack(parts) @ self._directions, weights)

    def anchors(self, count: int) -> tuple[Array, Array]:
        """The outputs that pin down so many components best, and a filter for each of them.

        The choice is that of the empirical interpolation method, by pivoted QR. The filters, as
        outputs by anchors, give each anchor's value on the nearest sum of the components.
        """
        directions = self._directions[:count]
        chosen = qr(directions, mode="r", pivoting=True)[1][:count]
        return chosen, directions.T @ directions[:, chosen]
