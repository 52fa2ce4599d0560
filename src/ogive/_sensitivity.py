"""Sobol indices of a fitted model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from . import _checks
from ._typing import Array, RandomState

if TYPE_CHECKING:
    from ._model import Model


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
    model: "Model", X: Any, n_samples: int, random_state: RandomState
) -> SobolIndices:
    n, d = _checks.integer(n_samples, "n_samples", 2), len(model.columns)
    if n & (n - 1):
        raise ValueError(f"n_samples is {n}, but it must be a power of two, such as 4096")
    _checks.require_room(64 * n * d * len(model.targets), "n_samples", "Use fewer")
    points = stats.qmc.Sobol(2 * d, rng=_checks.generator(random_state)).random(n)
    shares = points.T.reshape(2, d, n).swapaxes(0, 1)
    if X is None:
        values = [column.spread(u) for column, u in zip(model.columns, shares, strict=True)]
    else:
        ranked = np.sort(_checks.matrix(model.encode(X), d).T)
        values = [x[(u * len(x)).astype(int)] for x, u in zip(ranked, shares, strict=True)]
    A, B = np.array(values).swapaxes(0, 1)
    centres, scales = np.array([(t.centre, t.scale or 1.0) for t in model.targets]).T

    def predict(columns: Array) -> Array:
        return ((model.predict(columns.T).reshape(n, -1) - centres) / scales).T

    f_A, f_B, f_AB = predict(A), predict(B), []
    for j in range(d):
        own, A[j] = A[j].copy(), B[j]
        f_AB.append(predict(A))
        A[j] = own
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant model has no variance
        result = stats.sobol_indices(func={"f_A": f_A, "f_B": f_B, "f_AB": np.array(f_AB)}, n=n)
    shape = (d,) if model.flat else (len(model.targets), d)
    first, total = (
        np.nan_to_num(s).clip(0, 1).reshape(shape) for s in (result.first_order, result.total_order)
    )
    return SobolIndices([column.name for column in model.columns], first, total)
