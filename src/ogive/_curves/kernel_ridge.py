"""A quick kernel ridge regression of many outputs at once, which shows how hard each one is."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ogive._tables.columns import Column
from ogive._util.typing import Array

from .row_weights import spreads

SQUARED_LENGTHS, RIDGES = (1.0, 4.0, 16.0), 10.0 ** np.arange(-8, 2)


class KernelRidge:
    def __init__(self, X: Array, weights: Array, columns: Sequence[Column]) -> None:
        squares = np.zeros((len(X), len(X)))
        numeric = np.array([column.categories is None for column in columns])
        for codes in np.nan_to_num(X[:, ~numeric], nan=-1).T:
            squares += 2 * (codes[:, None] != codes)
        scores = _standardised(X[:, numeric], weights)
        squares += cdist(scores, scores, "sqeuclidean")
        squares /= weights @ squares @ weights / weights.sum() ** 2 or 1.0
        self._weights, self.roots = weights, np.sqrt(weights)[:, None]
        kernels = (1 + np.exp(-squares / own) for own in SQUARED_LENGTHS)
        self._kernels = [np.linalg.eigh(self.roots * K * self.roots.T) for K in kernels]

    def errors(self, Y: Array) -> Array:
        """Each output's root mean square of `residuals`."""
        return np.sqrt(np.average(self.residuals(Y) ** 2, axis=0, weights=self._weights))

    def residuals(self, Y: Array) -> Array:
        """Each output's leave-one-out residuals, with the length and ridge that suit it best."""
        Y = self.roots * (Y - np.average(Y, axis=0, weights=self._weights))
        best, least = Y.copy(), np.full(Y.shape[1], np.inf)
        for values, vectors in self._kernels:
            rotated = vectors.T @ Y
            for ridge in RIDGES:
                inverse = vectors / (values + ridge)
                own = inverse @ rotated / np.sum(inverse * vectors, axis=1, keepdims=True)
                better = (errors := np.sum(own**2, axis=0)) < least
                best[:, better], least[better] = own[:, better], errors[better]
        return best / self.roots


def _standardised(X: Array, weights: Array) -> Array:
    """With zero for a missing value."""
    known = ~np.isnan(X)
    X, counts = np.nan_to_num(X), (weights @ known).clip(1e-300)
    X = X / np.abs(X).max(axis=0).clip(1e-300)
    X = known * (X - weights @ X / counts)
    return X / spreads(X, weights).clip(1e-12)
