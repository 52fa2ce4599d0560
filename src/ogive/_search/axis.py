"""The values that one column of a run may take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any

import numpy as np

from ogive._tables.columns import DAY, EPOCH, Column
from ogive._util.typing import Array

FORMS = (
    'a range as (low, high) or (low, high, "log"), whole numbers as a range(), a list of '
    "choices, or one fixed value"
)


@dataclass(frozen=True)
class Axis:
    """One column of a space. A point holds a number for it, which for a category is its code."""

    name: str
    low: float
    high: float
    log: bool = False
    step: float = 0.0  # between the values, from `low` up; 0 for any value
    levels: tuple[float, ...] = ()  # the only numbers allowed, ascending
    labels: tuple[Any, ...] = ()  # the categories
    dated: bool = False  # whether the numbers are days since 1970

    @classmethod
    def of_categories(cls, name: str, labels: Any) -> "Axis":
        return cls(name, 0, len(labels) - 1, step=1, labels=tuple(labels))

    @classmethod
    def of_column(cls, column: Column) -> "Axis":
        """The values that a model's column had in the fit."""
        if column.categories is not None:
            return cls.of_categories(column.name, column.categories or [None])
        levels = (column.low, column.high) if column.two_valued else ()
        step = float(column.whole and not levels)
        return cls(column.name, column.low, column.high, False, step, levels, dated=column.dated)

    @property
    def count(self) -> float:
        """How many values it has."""
        if self.levels or self.low == self.high:
            return len(self.levels) or 1
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    def spread(self, shares: Array) -> Array:
        """The values at these shares of the way along it. Each of a few has an equal share."""
        if self.levels:
            return np.take(self.levels, (shares * self.count).astype(int), mode="clip")
        low, high = self.low - self.step / 2, self.high + self.step / 2
        if self.log:
            return self.nearest(low * (high / low) ** shares)
        return self.nearest(low * (1 - shares) + high * shares)

    def nearest(self, x: Array) -> Array:
        if self.levels:
            levels = np.array(self.levels)
            return levels[np.searchsorted(levels[1:] / 2 + levels[:-1] / 2, x)]
        if self.step:
            x = self.low + self.step * np.rint((x - self.low) / self.step)
        return x.clip(self.low, self.high)

    def inward(self, lows: Array, highs: Array) -> tuple[Array, Array]:
        """The least and the greatest of its values within each of some ranges."""
        if self.levels:
            first, last = (
                np.searchsorted(self.levels, lows),
                np.searchsorted(self.levels, highs, "right"),
            )
            return np.take(self.levels, first, mode="clip"), np.take(
                self.levels, last - 1, mode="clip"
            )
        lows = self.nearest(lows + 0.499 * self.step)
        return lows, np.maximum(lows, self.nearest(highs - 0.499 * self.step))

    def decode(self, x: float) -> Any:
        """A point's number as the user would write it."""
        if self.labels:
            return self.labels[int(x)]
        if self.dated:
            return Column(self.name, dated=True).decode(x)
        marks = self.levels or (self.low, self.step)
        whole = self.count < math.inf and all(float(m).is_integer() for m in (x, *marks))
        return int(x) if whole and abs(x) < 2**53 else x

    def encode(self, value: Any) -> float:
        """The number for a user's value, which may lie beyond the range."""
        if self.labels == (None,):  # an identifier
            return 0.0
        if self.labels and value in self.labels:
            return self.labels.index(value)
        if not self.labels and math.isfinite(number := _number(value)):
            return number
        wanted = f"one of {list(self.labels)}" if self.labels else "a finite number"
        raise ValueError(f"column {self.name!r} is {value!r}, but it must be {wanted}")


def parse_axis(name: str, given: Any) -> Axis:
    """An axis from one entry of the mapping that a Space is given."""
    if not isinstance(name, str):
        raise TypeError(f"a column's name must be text, but one is {name!r}")
    if isinstance(given, tuple):
        return _range(name, given)
    if isinstance(given, range) and given:
        low, high = sorted((given[0], given[-1]))
        return Axis(name, low, high, step=abs(given.step))
    if isinstance(given, str | Real | date | np.bool_):
        return _choices(name, [given])
    if isinstance(given, Mapping | set | frozenset) or not hasattr(given, "__len__"):
        raise TypeError(f"column {name!r} is {given!r}, but it must be {FORMS}")
    return _choices(name, given.tolist() if hasattr(given, "tolist") else list(given))


def _range(name: str, given: tuple[Any, ...]) -> Axis:
    ends, log = [_number(end) for end in given[:2]], given[2:] == ("log",)
    if len(given) != 2 + log or not np.isfinite(ends).all():
        raise ValueError(
            f"column {name!r} is {given!r}, but it must be {FORMS}. A range's ends must be "
            "finite numbers"
        )
    if ends[0] > ends[1]:
        raise ValueError(f"column {name!r} runs from {given[0]} down to {given[1]}. Swap the ends")
    if log and ends[0] <= 0:
        raise ValueError(
            f"column {name!r} is logarithmic, so it must start above zero, not at {given[0]}"
        )
    whole_days = all(type(end) is date for end in given[:2])
    return Axis(name, ends[0], ends[1], log, float(whole_days), dated=isinstance(given[0], date))


def _choices(name: str, values: list[Any]) -> Axis:
    if not values:
        raise ValueError(f"column {name!r} has no values, but it needs at least one")
    if repeated := [value for k, value in enumerate(values) if value in values[:k]]:
        raise ValueError(f"column {name!r} lists {repeated[0]!r} twice")
    if any(isinstance(v, bool | np.bool_) or not isinstance(v, Real | date) for v in values):
        return Axis.of_categories(name, values)
    levels = sorted(map(_number, values))
    if not np.isfinite(levels).all():
        raise ValueError(f"column {name!r} is {values!r}, but its numbers must be finite")
    dated = isinstance(values[0], date)
    return Axis(name, levels[0], levels[-1], levels=tuple(levels), dated=dated)


def _number(value: Any) -> float:
    """A number, or a date in days since 1970. Anything else is NaN."""
    if isinstance(value, datetime):
        naive = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return (naive - EPOCH).total_seconds() / DAY
    if isinstance(value, date):
        return (value - EPOCH.date()).days
    return float(value) if isinstance(value, Real | np.bool_) else math.nan
