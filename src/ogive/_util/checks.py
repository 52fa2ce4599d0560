"""Checks on what users pass. Each error names the argument, what was found and what would work."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .typing import Array, RandomState

# No single result or working matrix may be larger than this.
MAX_BYTES = 8 * 2**30


def numbers(values: ArrayLike, name: str, dtype: DTypeLike = np.float64) -> Array:
    """`values` as a real array of `dtype`, without a copy if it is one. Times count in days."""
    if type(values) is np.ndarray and values.dtype == dtype:
        return values
    if hasattr(values, "tocsr"):
        raise TypeError(f"{name} is sparse, but dense data is required: use {name}.toarray()")
    try:
        array = np.ma.filled(values.astype(dtype), np.nan) if np.ma.isMA(values) else values
        if (array := np.asarray(array)).dtype.kind in "mM":
            array = _days(array)
        if not np.iscomplexobj(array):
            with np.errstate(over="ignore"):  # it becomes an infinity, which is reported
                return array.astype(dtype, copy=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold only numbers: {error}") from None
    raise ValueError(f"Complex data not supported: {name} must hold real numbers")


def _days(times: Array) -> Array:
    """Durations in days, or dates as days since 1970."""
    if np.datetime_data(times.dtype)[0] in ("Y", "M"):  # which numpy will not divide by a day
        times = times.astype(f"{times.dtype.kind}8[s]")
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "D")


def matrix(X: ArrayLike, n_columns: int, dtype: DTypeLike = np.float64) -> Array:
    """`X` with at least one row and `n_columns` columns."""
    X = numbers(X, "X", dtype)
    if X.ndim != 2 or X.shape[1] != n_columns:
        raise ValueError(f"X has shape {X.shape}, but it must be rows by {n_columns} columns")
    if not len(X):
        raise ValueError("X has no rows, but at least one is needed")
    return X


def vector(values: ArrayLike, name: str, size: int, dtype: DTypeLike = np.float64) -> Array:
    """`values` as `size` finite numbers."""
    array = numbers(values, name, dtype)
    if array.shape != (size,):
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape ({size},)")
    require_finite(array, name)
    return array


def row_weights(sample_weight: ArrayLike, n_rows: int) -> Array:
    """Sample weights that are not negative and not all zero."""
    weights = vector(sample_weight, "sample_weight", n_rows)
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"sample_weight is {weights[row]} at row {row}, but must not be negative")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row, but at least one must be positive")
    return weights


def require_finite(array: Array, name: str, allow_nan: bool = False) -> None:
    """Raise if there is an infinity, or a NaN that is not allowed, and say where."""
    if not array.size or (math.isfinite(array.min()) and math.isfinite(array.max())):
        return
    bad = np.isinf(array) if allow_nan else ~np.isfinite(array)
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        found = "NaN" if np.isnan(array[index]) else "infinity"
        place = f"row {index[0]}, column {index[1]}" if array.ndim == 2 else f"index {index[0]}"
        raise ValueError(f"{name} contains {found} at {place}, but needs a finite {array.dtype}")


def require_room(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse an allocation above MAX_BYTES before it is tried."""
    if n_bytes > MAX_BYTES:
        raise MemoryError(
            f"{what} is too large: it needs {n_bytes / 2**30:.1f} GiB of memory, "
            f"and the limit is {MAX_BYTES >> 30} GiB. {remedy}"
        )


def integer(value: Any, name: str, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} is {value!r}, but it must be an integer of at least {least}")
    if int(value) > most:
        raise ValueError(f"{name} is {value}, and the limit is {most}")
    return int(value)


def positive(value: Any, name: str, allow_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        kind = "a finite number, zero or above" if allow_zero else "a finite number above zero"
        raise ValueError(f"{name} is {value!r}, but it must be {kind}")
    return number


def one_of(value: Any, name: str, options: Collection[Any]) -> Any:
    if value not in list(options):
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} is {value!r}, but it must be one of {listed}")
    return value


def generator(random_state: RandomState) -> np.random.Generator:
    """A generator for `random_state`. None draws fresh entropy, not from the global generator."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if isinstance(random_state, np.random.Generator):
        if random_state.bit_generator.seed_seq is None:  # as with a key, so it cannot spawn others
            return np.random.default_rng(random_state.integers(2**63, size=2))
    elif random_state is not None:
        integer(random_state, "random_state", 0)
    return np.random.default_rng(random_state)
