"""Finding rows that nearly equal each other, which would pass for evidence of no noise."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ogive._util.typing import Array

# Rows are near copies within a distance that would hold CHANCE_NEIGHBOURS by chance, and that is
# at most NEAR times the usual distance to a neighbour of some rank.
CHANCE_NEIGHBOURS, NEAR, RANKS = 0.02, 0.1, (5, 60)
N_PROBES = 32  # rows that measure those distances
MOST_AXES = 16  # more inputs are projected: they would slow the search, and drown the target
TIED_SHARE = 0.03  # of the rows, which must share a target to be searched apart


def near_copies(X: Array, y: Array) -> tuple[Array, Array]:
    """For each standardised row: how many rows nearly equal it, and the first. It counts itself."""
    if (d := X.shape[1]) > MOST_AXES:
        X = X @ np.random.default_rng(0).normal(0, d**-0.5, (d, MOST_AXES))
    counts, firsts = np.ones(len(y), int), np.arange(len(y))
    for rows in _parts(X, y):
        counts[rows], own = _search(np.c_[X[rows], y[rows]])
        firsts[rows] = rows[own]
    return counts, firsts


def _parts(X: Array, y: Array) -> list[Array]:
    """Scattered rows with one target, such as zero, lie closer by chance, so they are set apart."""
    values, counts = np.unique(y, return_counts=True)
    parts, rest = [], np.ones(len(y), bool)
    for value in values[counts > max(TIED_SHARE * len(y), 2 * RANKS[0])]:
        (rows,) = np.nonzero(y == value)
        if X[rows].std(axis=0).max(initial=0) > NEAR:
            parts.append(rows)
            rest[rows] = False
    return [*parts, np.flatnonzero(rest)]


def _search(points: Array) -> tuple[Array, Array]:
    counts, firsts = np.ones(len(points), int), np.arange(len(points))
    rank = int(np.clip(len(points) // 6, *RANKS))
    if len(points) <= 2 * rank:
        return counts, firsts
    distances = np.sort(cdist(points[:N_PROBES], points), axis=1)
    near, far = np.median(distances[:, [rank, 2 * rank]], axis=0) + 1e-300
    # The rows fill a space of dimension 1 / log2(far / near).
    radius = near * min((CHANCE_NEIGHBOURS / rank) ** np.log2(far / near), NEAR)
    tree = KDTree(points)
    counts = tree.query_ball_point(points, radius, return_length=True)
    for row in np.flatnonzero(counts > 1):
        if firsts[row] == row:
            copies = tree.query_ball_point(points[row], radius)
            firsts[copies] = np.minimum(firsts[copies], row)
    return counts, firsts
