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
from ogive._util.text import shown
from ogive._util.typing import Array
from ogive._util.warnings import warn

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
    functions: list[Quantiles] = [column.spread for column in model.columns]
    if X is not None:
        ranked = np.sort(checks.matrix(model.encode(X), len(names)).T)
        functions = [partial(_among, x, np.arange(1, len(x) + 1) / len(x)) for x in ranked]
    for j, column in enumerate(model.columns):
        if column.name in inputs:
            functions[j] = _given(column, inputs[column.name])
            _warn_if_outside(column, functions[j])
    return functions


def _warn_if_outside(column: Column, quantiles: Quantiles) -> None:
    """Tails may pass the training range. A median far past it suggests a wrong unit."""
    (median,) = quantiles(np.array([0.5]))
    slack = 0.1 * (column.high - column.low) + 1e-9 * abs(median)
    if column.categories is None and not column.low - slack <= median <= column.high + slack:
        middle, low, high = (shown(column.decode(x)) for x in (median, column.low, column.high))
        warn(
            f"the input {column.name!r} has its median at {middle}, but the model was fitted from "
            f"{low} to {high}, so the results are extrapolated"
        )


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
    return partial(_inverted, inverse, where)


def _inverted(inverse: Quantiles, where: str, shares: Array) -> Array:
    values = inverse(shares.clip(EDGE, 1 - EDGE))
    if np.shape(values) != shares.shape or not np.isfinite(values).all():
        raise ValueError(f"{where} has no finite quantiles. Check its distribution's parameters")
    return values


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
