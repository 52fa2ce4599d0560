"""A quick kernel ridge regression of many outputs at once, which shows how hard each one is."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ogive._tables.columns import Column
from ogive._util.typing import Array

SQUARED_LENGTHS, RIDGES = (1.0, 4.0, 16.0), 10.0 ** np.arange(-8, 2)


class KernelRidge:
    def __init__(self, X: Array, columns: Sequence[Column]) -> None:
        squares = np.zeros((len(X), len(X)))
        numeric = np.array([column.categories is None for column in columns])
        for codes in np.nan_to_num(X[:, ~numeric], nan=-1).T:
            squares += 2 * (codes[:, None] != codes)
        scores = _standardised(X[:, numeric])
        squares += cdist(scores, scores, "sqeuclidean")
        squares /= squares.mean() or 1.0
        self._kernels = [np.linalg.eigh(1 + np.exp(-squares / own)) for own in SQUARED_LENGTHS]

    def residuals(self, Y: Array) -> Array:
        """Each output's leave-one-out residuals, with the length and ridge that suit it best."""
        Y = Y - Y.mean(axis=0)
        best, least = Y.copy(), np.full(Y.shape[1], np.inf)
        for values, vectors in self._kernels:
            rotated = vectors.T @ Y
            for ridge in RIDGES:
                inverse = vectors / (values + ridge)
                own = inverse @ rotated / np.sum(inverse * vectors, axis=1, keepdims=True)
                better = (errors := np.sum(own**2, axis=0)) < least
                best[:, better], least[better] = own[:, better], errors[better]
        return best


def _standardised(X: Array) -> Array:
    """With zero for a missing value."""
    known = ~np.isnan(X)
    X, counts = np.nan_to_num(X), known.sum(axis=0).clip(1)
    X = X / np.abs(X).max(axis=0).clip(1e-300)
    X = known * (X - X.sum(axis=0) / counts)
    return X / X.std(axis=0).clip(1e-12)
