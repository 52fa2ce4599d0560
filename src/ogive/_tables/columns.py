"""What a model knows about each of its input columns."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from ogive._util.typing import Array

EPOCH, DAY = datetime(1970, 1, 1), 86_400  # in UTC; in seconds


@dataclass(frozen=True)
class Column:
    """One input of a model.

    Attributes
    ----------
    name : str
    categories : tuple of str or None
        None for numbers. Otherwise a category's code is its position here, the commonest
        first, and anything else counts as a missing value. Empty for text that identifies rows.
    low, typical, high : float
        The least, median and greatest value or code in the data.
    two_valued : bool
        Whether it holds numbers that are all `low` or `high`, as a switch does.
    dated : bool
        Whether its numbers are days since 1970.
    """

    name: str
    categories: tuple[str, ...] | None = None
    low: float = 0.0
    typical: float = 0.0
    high: float = 0.0
    two_valued: bool = False
    dated: bool = False

    @property
    def choices(self) -> Array | None:
        """The only values that it can take in the numeric array, or None for a whole range."""
        if self.categories is not None:
            return np.arange(max(len(self.categories), 1), dtype=float)
        return np.array([self.low, self.high]) if self.two_valued else None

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
            return replace(self, low=low, high=high)
        two_valued = low < high and not np.any((low < known) & (known < high))
        known.partition(middle := len(known) // 2)
        return replace(
            self, low=low, typical=float(known[middle]), high=high, two_valued=two_valued
        )
