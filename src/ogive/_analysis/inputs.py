"""Uncertain inputs: for each of a model's columns, a map from uniform numbers to its values."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ogive._search.axis import Axis
from ogive._tables import labels
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array

from .surrogate import Surrogate

Quantiles = Callable[[Array], Array]
EDGE = 1e-15  # keeps a share from 0 and 1, where a distribution may be infinite


def quantile_functions(
    model: Surrogate, inputs: Mapping[str, Any] | None, X: Any
) -> list[Quantiles]:
    """A column that `inputs` omits varies as it does in X, or else uniformly over its range."""
    names, inputs = [column.name for column in model.columns], {} if inputs is None else inputs
    if not isinstance(inputs, Mapping):
        raise TypeError(f"inputs is {inputs!r}, but it must be a dict of distributions by column")
    if unknown := [name for name in inputs if name not in names]:
        raise ValueError(f"inputs has {unknown[0]!r}, but the model's columns are {names}")
    usual: list[Quantiles] = [column.spread for column in model.columns]
    if X is not None:
        ranked = np.sort(checks.matrix(model.encode(X), len(names)).T)
        usual = [partial(_among, x, np.arange(1, len(x) + 1) / len(x)) for x in ranked]
    pairs = zip(model.columns, usual, strict=True)
    return [_given(c, inputs[c.name]) if c.name in inputs else own for c, own in pairs]


def rows_at(functions: list[Quantiles], shares: Array) -> Array:
    """Rows of the numeric array, from uniform numbers of the same shape."""
    return np.column_stack([own(u) for own, u in zip(functions, shares.T, strict=True)])


def _among(values: Array, cumulative: Array, shares: Array) -> Array:
    return values.take(np.searchsorted(cumulative, shares, "right"), mode="clip")


def _given(column: Column, given: Any) -> Quantiles:
    where = f"the input {column.name!r}"
    if isinstance(given, str | Real | date):
        given = {given: 1.0}
    if isinstance(given, Mapping):
        chances = checks.numbers(list(given.values()), f"the chances of {where}")
        if not ((chances >= 0).all() and abs(chances.sum() - 1) < 1e-6):
            raise ValueError(f"the chances of {where} are {chances}, but they must add up to one")
        return partial(_among, _numbers(column, list(given)), np.cumsum(chances))
    inverse = getattr(given, "icdf", None) or getattr(given, "ppf", None)
    if not inverse or column.categories is not None:
        kinds = "a distribution from scipy.stats, " * (column.categories is None)
        raise TypeError(
            f"{where} is {given!r}, but it must be {kinds}a dict of chances or one value"
        )

    def quantiles(shares: Array) -> Array:
        values = inverse(shares.clip(EDGE, 1 - EDGE))
        if np.shape(values) != shares.shape or not np.isfinite(values).all():
            raise ValueError(
                f"{where} has no finite quantiles. Check its distribution's parameters"
            )
        return values

    return quantiles


def _numbers(column: Column, values: list[Any]) -> Array:
    if column.categories is None:
        return np.array([Axis.of_column(column).encode(value) for value in values])
    codes, unseen = labels.to_codes(labels.labels(values), column)
    if unseen:
        known = list(column.categories[:20])
        raise ValueError(
            f"the input {column.name!r} has {unseen[0]!r}, but the model knows {known}"
        )
    return codes
