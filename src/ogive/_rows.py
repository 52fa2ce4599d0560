"""Training rows in a form that depends on neither their order nor how often they are listed."""

from dataclasses import dataclass

import numpy as np

from ._typing import Array

# A row of this weight, as a quantile, counts as one observation, and so does any heavier row.
REFERENCE_QUANTILE = 0.8
# Rows are near copies if closer than this share of the usual distance to a tenth neighbour.
NEAR = 0.1
NEIGHBOUR = 10
N_PROBES = 32


@dataclass(frozen=True)
class Rows:
    """Distinct rows in random order, so that any leading rows are a fair sample."""

    X: Array
    y: Array
    weight: Array  # positive; only ratios matter
    position: Array  # of each of the user's rows among these, or -1

    def without(self, dropped: Array) -> "Rows":
        if not dropped.any():
            return self
        kept = ~dropped
        position = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.position]
        return Rows(self.X[kept], self.y[kept], self.weight[kept], position)


def distinct_rows(X: Array, y: Array, weight: Array | None, rng: np.random.Generator) -> Rows:
    """Drop rows of weight zero, merge equal rows by adding their weights, and shuffle."""
    order = np.argsort(y, kind="stable")
    if weight is not None:
        order = order[weight[order] > 0]
    same = np.r_[False, np.diff(y[order]) == 0]  # as the row before
    (tied,) = np.nonzero(same | np.roll(same, -1))
    if len(tied):
        rows = order[tied]
        order[tied] = rows[np.lexsort([*X[rows].T, y[rows]])]
        (later,) = same.nonzero()
        for column in X.T:
            a, b = column[order[later]], column[order[later - 1]]
            same[later] &= (a == b) | ((a != a) & (b != b))
    place = rng.permutation(len(order) - np.count_nonzero(same))[np.cumsum(~same) - 1]
    position, first = np.full(len(y), -1), np.empty(place.max() + 1, int)
    position[order], first[place] = place, order
    shares = None if weight is None else weight[order] / weight.max()
    return Rows(X[first], y[first], np.bincount(place, shares).astype(float), position)


def observation_weights(weight: Array) -> Array:
    """Weights on a scale where 1 is one observation. Rounding makes the scale drop out exactly."""
    reference = np.quantile(weight, REFERENCE_QUANTILE, method="lower")
    return (weight / reference).clip(1e-30, 1e6).astype(np.float32).astype(float)


def multiplicities(points: Array) -> Array:
    """For each standardised row, with its target, how many rows nearly equal it, itself included.

    Near copies would otherwise pass for evidence that there is no noise.
    """
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    if len(points) <= NEIGHBOUR:
        return np.ones(len(points))
    distances = np.sort(cdist(points[:N_PROBES], points), axis=1)
    radius = NEAR * np.median(distances[:, min(NEIGHBOUR, len(points) // 2)])
    return KDTree(points).query_ball_point(points, radius, return_length=True)
