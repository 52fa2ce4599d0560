"""What a model knows about each of its input columns."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from ogive._util.typing import Array

EPOCH, DAY = datetime(1970, 1, 1), 86_400  # in UTC; in seconds
UNSEEN = -1.0  # the code of a category that the fit did not see


@dataclass(frozen=True)
class Column:
    """One input of a model.

    Attributes
    ----------
    name : str
    categories : tuple of str or None
        None for numbers. Otherwise a category's code is its position here. Empty for text that
        identifies rows.
    low, typical, high : float
        The least, median and greatest value in the data, or the least, commonest and greatest code.
    two_valued : bool
        Whether it holds numbers that are all `low` or `high`, as a switch does.
    dated : bool
        Whether its numbers are days since 1970.
    duration : bool
        Whether its numbers are durations or times of day, in days.
    notation : str or None
        How its text was read: a decimal mark, or an order of day, month and year such as "dmy".
        Later text that could be read in two ways is read in this one.
    pooled : bool
        Whether the fit took rare categories as missing values, so that an unseen one is too.
        Otherwise an unseen one has the code -1, and the effect of an average category.
    missing_codes : tuple of float
        Numbers such as -999 that are read as a missing value in this column.
    whole : bool
        Whether it holds only whole numbers. Levels coded as -1 to 1, or -2 to 2, do not count.
    """

    name: str
    categories: tuple[str, ...] | None = None
    low: float = 0.0
    typical: float = 0.0
    high: float = 0.0
    two_valued: bool = False
    dated: bool = False
    duration: bool = False
    notation: str | None = None
    pooled: bool = False
    missing_codes: tuple[float, ...] = ()
    whole: bool = False

    @property
    def has_range(self) -> bool:
        """Before a fit, only a column whose extreme values must not be kept has one."""
        return self.low < self.high

    @property
    def unit(self) -> str | None:
        """What its numbers count, if they stand for dates or times."""
        return "days since 1970-01-01" if self.dated else "days" if self.duration else None

    @property
    def choices(self) -> Array | None:
        """The only values that it can take in the numeric array, or None for a whole range."""
        if self.categories is not None:
            return np.arange(max(len(self.categories), 1), dtype=float)
        return np.array([self.low, self.high]) if self.two_valued else None

    def unseen(self, x: Array) -> Array:
        """Where the numeric array has a code that belongs to none of its categories."""
        if not self.categories:
            return np.zeros(len(x), bool)
        return np.isfinite(x) & (x != np.rint(x).clip(0, len(self.categories) - 1))

    def spread(self, shares: Array) -> Array:
        """Values at these shares of the way through the range, or through the choices."""
        if (choices := self.choices) is None:
            return self.low * (1 - shares) + self.high * shares
        return choices.take((shares * len(choices)).astype(int), mode="clip")

    def decode(self, value: float) -> float | str | datetime | None:
        """A value of the numeric array as the data would have it. An identifier has none."""
        if self.categories is not None:
            return self.categories[int(value)] if self.categories else None
        return EPOCH + timedelta(seconds=round(value * DAY)) if self.dated else value

    def measured(self, x: Array) -> "Column":
        """The same column, with the range of these values."""
        known = x[~np.isnan(x)]
        if not len(known):
            return self
        low, high = float(known.min()), float(known.max())
        if self.categories is not None:
            codes, counts = np.unique(known, return_counts=True)
            return replace(self, low=low, typical=float(codes[counts.argmax()]), high=high)
        two_valued = low < high and not np.any((low < known) & (known < high))
        coded = -low == high <= 2
        whole = not coded and low.is_integer() and bool(np.all(known == np.rint(known)))
        known.partition(middle := len(known) // 2)
        return replace(
            self,
            low=low,
            typical=float(known[middle]),
            high=high,
            two_valued=two_valued,
            whole=whole,
        )
