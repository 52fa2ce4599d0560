"""Sobol indices of a fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array, RandomState

from .surrogate import Surrogate


@dataclass(frozen=True)
class SobolIndices:
    """Shares of the prediction's variance, of shape (n_columns,) or (n_targets, n_columns).

    Attributes
    ----------
    names : list of str
    first_order : ndarray
        What each column explains alone.
    total_order : ndarray
        What it explains with all of its interactions.
    """

    names: list[str]
    first_order: Array
    total_order: Array


def sobol_indices(
    model: Surrogate, X: Any, n_samples: int, random_state: RandomState
) -> SobolIndices:
    from scipy import stats  # slow to import, and a Model may never need it

    n, d = checks.integer(n_samples, "n_samples", 2), len(model.columns)
    if n & (n - 1):
        raise ValueError(f"n_samples is {n}, but it must be a power of two, such as 4096")
    checks.require_room(64 * n * d * len(model.targets), "n_samples", "Use fewer")
    points = stats.qmc.Sobol(2 * d, rng=checks.generator(random_state)).random(n)
    shares = points.T.reshape(2, d, n).swapaxes(0, 1)
    if X is None:
        values = [column.spread(u) for column, u in zip(model.columns, shares, strict=True)]
    else:
        ranked = np.sort(checks.matrix(model.encode(X), d).T)
        values = [x[(u * len(x)).astype(int)] for x, u in zip(ranked, shares, strict=True)]
    A, B = np.array(values).swapaxes(0, 1)
    centres, scales = np.array([(t.centre, t.scale or 1.0) for t in model.targets]).T

    def predict(columns: Array) -> Array:
        return ((model.predict(columns.T).reshape(n, -1) - centres) / scales).T

    f_A, f_B, changes = predict(A), predict(B), np.empty((d, len(centres), n))
    for j in range(d):
        own, A[j] = A[j].copy(), B[j]
        changes[j] = predict(A) - f_A
        A[j] = own
    # Saltelli's estimator and Jansen's. scipy has them, but fails on one column.
    both = np.c_[f_A, f_B]
    products = changes * (f_B - both.mean(axis=1, keepdims=True)), changes**2 / 2
    indices = (np.mean(products, axis=-1) / (both.var(axis=1) + 1e-300)).clip(0, 1)
    first, total = indices[..., 0] if model.flat else indices.swapaxes(1, 2)
    return SobolIndices([column.name for column in model.columns], first, total)
