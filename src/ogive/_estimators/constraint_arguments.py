"""Checking what the user says of a target: its kind, bounds, noise and monotonic inputs."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ogive._ensemble.likelihood_choice import MOST_COUNT
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array


def checked_bounds(bounds: Any) -> tuple[float, float]:
    """The least and greatest value, which may be infinite."""
    ends = (None, None) if bounds is None else bounds
    is_pair = isinstance(ends, Sequence | np.ndarray) and len(ends) == 2
    if is_pair and all(end is None or isinstance(end, Real) for end in ends):
        low = -math.inf if ends[0] is None else float(ends[0])
        high = math.inf if ends[1] is None else float(ends[1])
        if low < high:
            return low, high
    raise ValueError(
        f"target_bounds is {bounds!r}, but must be (low, high) with low below high. "
        "Either may be None"
    )


def check_target(name: str, y: Array, used: Array, kind: Any, bounds: tuple[float, float]) -> None:
    """Refuse a target that is not what it was said to be. Only the `used` rows count."""

    def require(holds: Array, otherwise: str) -> None:
        if (bad := used & ~holds).any():
            raise ValueError(
                f"{name} is {y[bad.argmax()]:g} at row {bad.argmax()}, but {otherwise}"
            )

    low, high = bounds
    require((y >= low) & (y <= high), f"target_bounds allows only {low:g} to {high:g}")
    needs = f"likelihood={kind!r} needs"
    if kind in ("binary", "count", "positive", "share") and y[used].min() == y[used].max():
        raise ValueError(f"{name} is always {y[used][0]:g}, but {needs} rows that differ")
    if kind == "count":
        require(y >= 0, "a count cannot be negative")
        require((y == np.rint(y)) & (y <= MOST_COUNT), f"{needs} whole numbers to {MOST_COUNT:g}")
    elif kind == "positive" and math.isinf(low):
        require(y >= 0, f"{needs} values of zero or more, or a lower end in target_bounds")
    elif kind == "share" and math.isinf(high - low):
        require((y >= 0) & (y <= 1), f"{needs} values from 0 to 1, or both ends in target_bounds")
    elif kind == "binary":
        least, most = y[used].min(), y[used].max()
        require((y == least) | (y == most), f"{needs} only two values, as {least:g} and {most:g}")


def checked_signs(constraints: Any, columns: Sequence[Column]) -> Array | None:
    """For each column, 1 if the prediction may only rise with it, -1 for the reverse, or 0."""
    if constraints is None:
        return None
    names = [column.name for column in columns]
    if isinstance(constraints, Mapping):
        for name in constraints:
            checks.one_of(name, "a column in monotonic_cst", names)
        signs = [constraints.get(name, 0) for name in names]
    elif np.ndim(constraints) != 1 or len(signs := list(constraints)) != len(names):
        raise ValueError(
            f"monotonic_cst is {constraints!r}, but must map columns' names to -1, 0 or 1, or "
            f"have one of those for each of the {len(names)} columns"
        )
    for sign, column in zip(signs, columns, strict=True):
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst is {sign!r} for {column.name}, but must be -1, 0 or 1")
        if sign and column.categories is not None:
            raise ValueError(
                f"monotonic_cst is {sign} for {column.name}, but its categories have no order. "
                "Give that column as numbers"
            )
    return np.array(signs, int) if any(signs) else None
