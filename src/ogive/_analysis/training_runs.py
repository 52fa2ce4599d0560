"""The rows of a small experiment, which an estimator holds in memory but never saves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive._tables.columns import Column
from ogive._util.typing import Array

MOST_ROWS, MOST_COLUMNS = 400, 40  # beyond which a model's own posterior is the better guide


class Runs(NamedTuple):
    X: Array  # the numeric array
    Y: Array  # rows by targets, with NaN where unknown


def plain_runs(X: Array, Y: Array, weights: Array, columns: Sequence[Column]) -> Runs | None:
    """The rows in use, if they are few, count alike and have no missing numbers."""
    used = weights.any(axis=1)
    if used.sum() > MOST_ROWS or len(columns) > MOST_COLUMNS or np.ptp(weights[weights > 0]):
        return None
    numeric = [column.categories is None for column in columns]
    if np.isnan(X[used][:, numeric]).any():
        return None
    return Runs(X[used], np.where(weights > 0, Y, np.nan)[used])
