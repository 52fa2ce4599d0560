"""Moments and samples of curves whose rows have weights."""

import numpy as np

from ogive._util.typing import Array


def capped(weights: Array, n_full: int) -> Array:
    """Weights of at most one, which the heaviest `n_full` share, so that no row sets a shape."""
    return np.asarray(weights / np.sort(weights)[-n_full:][0]).clip(max=1)


def effective_count(weights: Array) -> float:
    """The number of equal rows whose mean would be as precise, by Kish's formula."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def sampled(weights: Array, most: int) -> tuple[Array, Array]:
    """The positions of up to `most` rows, and weights with which they stand for all of the rows.

    The sample is systematic, with chances in proportion to the weights.
    """
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    step = weights.sum() / most
    passed = np.floor(0.5 + np.cumsum(np.minimum(weights / step, 1)))
    rows = np.flatnonzero(np.diff(passed, prepend=0))
    own = np.maximum(weights[rows], step)
    return rows, own / own.max()


def spreads(Y: Array, weights: Array | None = None) -> Array:
    """Each column's standard deviation, which does not overflow."""
    sizes = np.abs(Y).max(axis=0).clip(1e-300)
    centred = Y / sizes - np.average(Y / sizes, axis=0, weights=weights)
    return sizes * np.sqrt(np.average(centred**2, axis=0, weights=weights))


def root_mean_squares(A: Array, weights: Array) -> Array:
    """Of each column. Its two largest terms count as the third, so that no row shows."""
    sizes = np.abs(A).max(axis=0).clip(1e-300)
    squares = weights[:, None] * (A / sizes) ** 2
    third = np.partition(squares, -3, axis=0)[-3]
    return sizes * np.sqrt(np.minimum(squares, third).sum(axis=0) / weights.sum())
