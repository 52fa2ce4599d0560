"""Numbers such as -999 that loggers and databases write in place of a missing value."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._util import checks
from ogive._util.typing import Array
from ogive._util.warnings import MissingCodeWarning, warn

from .columns import Column

USUAL_CODES = (-999, -9999, -99999, -1e30, 1e30)


def checked_codes(codes: Any) -> Array:
    """The user's list, with each code also as float32 would have stored it."""
    values = np.ravel(checks.numbers(() if codes is None else codes, "missing_codes"))
    checks.require_finite(values, "missing_codes")
    single = checks.numbers(values, "missing_codes", np.float32)
    return np.union1d(values, single[np.isfinite(single)])


def _among(x: Array, codes: Sequence[float] | Array) -> Array:
    return (np.ascontiguousarray(x) == np.reshape(codes, (-1, 1))).any(axis=0)


def codes_for(x: Array, codes: Array) -> tuple[float, ...]:
    """The codes that lie far outside a column's other values, whether or not it holds them.

    Far is over twice as far beyond the end of those values as that end is from their median.
    """
    others = x[~np.isnan(x) & ~_among(x, codes)] / 4
    if not len(others):
        return ()
    low, middle, high, scaled = (
        others.min(),
        np.partition(others, len(others) // 2)[len(others) // 2],
        others.max(),
        codes / 4,
    )
    far = (scaled < low - 2 * (middle - low)) | (scaled > high + 2 * (high - middle))
    return tuple(codes[far].tolist())


def with_missing_codes(
    columns: Sequence[Column], X: Array, used: Array, codes: Array
) -> tuple[list[Column], Array]:
    """Training columns that know their codes, and their values with NaN in place of those."""
    columns = [
        column
        if column.categories is not None
        else replace(column, missing_codes=codes_for(x[used], codes))
        for column, x in zip(columns, X.T, strict=True)
    ]
    return columns, without_codes(X, [c.name for c in columns], [c.missing_codes for c in columns])


def without_codes(X: Array, names: Sequence[str], codes: Sequence[Sequence[float]]) -> Array:
    """X, or a copy of it with NaN for each column's codes, of which the user is warned."""
    cleaned = X
    for j, (name, own) in enumerate(zip(names, codes, strict=True)):
        if own and (found := _among(X[:, j], own)).any():
            listed = " and ".join(f"{code:g}" for code in np.unique(X[found, j]))
            warn(
                f"{listed} in {name!r} is read as a missing value, in {found.sum():,} of "
                f"{len(X):,} rows. If it is a real value, take it out of missing_codes",
                MissingCodeWarning,
            )
            cleaned = X.copy("K") if cleaned is X else cleaned
            cleaned[found, j] = np.nan
    return cleaned
