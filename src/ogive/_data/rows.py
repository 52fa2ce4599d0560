"""Training rows in a form that depends on neither their order nor how often they are listed."""

from dataclasses import dataclass

import numpy as np

from ogive._util.typing import Array

# A row of this weight, as a quantile, counts as one observation, and so does any heavier row.
REFERENCE_QUANTILE = 0.8
# In a table of few distinct values, equal rows are no copies but separate observations. That is
# taken to hold when chance alone would give a row this many equals.
CHANCE_EQUALS = 0.1
# It never holds if an input has more values than this, and one for this share of the rows.
FEW_VALUES, CONTINUOUS_SHARE = 30, 0.8
MOST_WEIGHT = 1e6
MOVED_ROWS = 4096


@dataclass(frozen=True)
class Rows:
    """Distinct rows in random order, so that any leading rows are a fair sample."""

    X: Array
    y: Array
    weight: Array  # 1 is one observation
    position: Array  # of each of the user's rows among these, or -1
    counted: bool = False  # whether a heavier row is several observations

    def without(self, dropped: Array) -> "Rows":
        """The other rows. They take over X's memory, so these can no longer be used."""
        if not dropped.any():
            return self
        kept = ~dropped
        position = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.position]
        (sources,) = kept.nonzero()
        for start in range(0, len(sources), MOVED_ROWS):
            part = sources[start : start + MOVED_ROWS]
            self.X[start : start + len(part)] = self.X[part]
        return Rows(self.X[: len(sources)], self.y[kept], self.weight[kept], position, self.counted)


def distinct_rows(X: Array, y: Array, weight: Array | None, rng: np.random.Generator) -> Rows:
    """Drop rows of weight zero, merge equal rows by adding their weights, and shuffle."""
    order = np.argsort(y, kind="stable")
    if weight is not None:
        order = order[weight[order] > 0]
    same = np.r_[False, np.diff(y[order]) == 0]  # as the row before
    (tied,) = np.nonzero(same | np.roll(same, -1))
    if len(tied):
        rows = order[tied]
        order[tied] = rows[np.lexsort([*X[rows].T, y[rows]])]
        (later,) = same.nonzero()
        for column in X.T:
            a, b = column[order[later]], column[order[later - 1]]
            same[later] &= (a == b) | ((a != a) & (b != b))
    place = rng.permutation(len(order) - np.count_nonzero(same))[np.cumsum(~same) - 1]
    position, first = np.full(len(y), -1, np.int32), np.empty(place.max() + 1, int)
    position[order], first[place] = place, order
    X, y, unit = X[first], y[first], 1.0 if weight is None else weight.max()
    sums = np.bincount(place, None if weight is None else weight[order] / unit).astype(float)
    reference, counted = np.quantile(sums, REFERENCE_QUANTILE, method="lower"), _coincide(X, y)
    if counted:
        one = 1.0 if weight is None else _one_observation(weight[order]) / unit
        reference = max(min(reference, one), sums.max() / MOST_WEIGHT)
    # Rounding makes the weights' scale drop out exactly.
    weight = (sums / reference).clip(1e-30, MOST_WEIGHT).astype(np.float32).astype(float)
    return Rows(X, y, weight, position, counted)


def _coincide(X: Array, y: Array) -> bool:
    """Whether distinct rows have so few values that more rows would often equal them."""
    equals = float(len(y))
    for column in y, *X.T:
        counts = np.unique(column, return_counts=True)[1]
        equals *= np.sum((counts / len(y)) ** 2)
        continuous = column is not y and len(counts) > max(FEW_VALUES, CONTINUOUS_SHARE * len(y))
        if equals < CHANCE_EQUALS or continuous:
            return False
    return True


def _one_observation(weight: Array) -> float:
    """In a table of few values, whole weights that differ are counts. Any others are ratios."""
    counts = np.all(weight == np.rint(weight)) and weight.min() < weight.max()
    return 1.0 if counts else float(np.quantile(weight, REFERENCE_QUANTILE, method="lower"))


def observations(weight: Array, counted: bool) -> float:
    """How many independent observations rows of these weights amount to."""
    return float(weight.sum() if counted else np.minimum(weight, 1).sum())
