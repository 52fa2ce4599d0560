"""Where a table has rows, in a form that gives none of them away.

If the columns were independent, the support would be the box of their ranges. Two things are cut
from that, each only where it would then hold several rows but holds none:

- what lies beyond a linear relation, such as a sum that is always one;
- what lies outside some smaller boxes, each of which holds 20 rows or more.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive import _core
from ogive._tables.columns import Column
from ogive._util.typing import Array

SURPRISE = 11.0  # in nats: the rows that an empty place would hold by chance, if it is to be cut
LESSER_SURPRISE = 3.0  # which is enough in a column that has already been cut elsewhere
LEAST_ROWS = 20  # in a box
N_BINS = 64  # along a column's range. A box's sides are rounded outward to these
MOST_ROWS, MOST_RELATED, MOST_BOXED = 1024, 64, 16  # rows, and columns, that are looked at
THIN = 0.04  # the spread of an equality that rounding has blurred, over that of its columns


@dataclass(frozen=True, eq=False)
class Support:
    """Every array has a row for each relation or box.

    Attributes
    ----------
    related, boxed : ndarray of int
        The columns that the relations and the boxes have entries for.
    relations : ndarray
        Coefficients on the related columns, each scaled from 0 to 1, then the sum's two bounds.
    boxes : ndarray of int
        The first bin of each boxed column, and then the last.
    """

    related: Array
    relations: Array
    boxed: Array
    boxes: Array

    @classmethod
    def everywhere(cls) -> "Support":
        return cls(np.empty(0, int), np.empty((0, 2)), np.empty(0, int), np.empty((0, 0), int))


def measure_support(X: Array, used: Array, columns: Sequence[Column], relevance: Array) -> Support:
    """From the `used` rows of the numeric array, in the columns that matter most."""
    order = [j for j in np.argsort(-relevance, kind="stable") if columns[j].low < columns[j].high]
    if not order:
        return Support.everywhere()
    chosen = np.sort(order[:MOST_RELATED])
    # A hash picks distinct rows, whatever their order.
    lows, spans = np.array([(columns[j].low, columns[j].high - columns[j].low) for j in chosen]).T
    keys = np.zeros(len(X))
    for j, low, span in zip(chosen, lows, spans, strict=True):
        keys += np.fmax((X[:, j] - low) / span, 0) * math.sqrt(j + math.pi)
    rows = np.flatnonzero(used)[np.unique(1e5 * keys[used] % 1, return_index=True)[1][:MOST_ROWS]]
    U = (X[np.ix_(rows, chosen)] - lows) / spans
    missing = np.isnan(U)
    numeric = [columns[j].categories is None for j in chosen] & (missing.mean(axis=0) < 0.2)
    relations = _relations(U[:, numeric][~missing[:, numeric].any(axis=1)], spans[numeric])
    boxed = [j in order[:MOST_BOXED] for j in chosen] & ~missing.any(axis=0)
    bins = (U[:, boxed] * N_BINS).clip(0, N_BINS - 1).astype(np.uint8)
    boxes = _core.find_boxes(bins, N_BINS, LEAST_ROWS, SURPRISE, LESSER_SURPRISE)
    return Support(chosen[numeric], relations, chosen[boxed], boxes)


def _relations(U: Array, spans: Array) -> Array:
    """Those among the columns' plain sum and their principal axes that the rows keep to."""
    n, d = U.shape
    if n < 3 or d < 2 or not (stds := U.std(axis=0)).all():
        return np.empty((0, d + 2))
    Z = (U - U.mean(axis=0)) / stds
    total = spans / spans.max() * stds
    directions = [total / np.linalg.norm(total)]
    if n > d + 2:  # or else any rows would obey some equality
        variances, axes = np.linalg.eigh(Z.T @ Z / n)
        directions += list(axes.T[variances < 1])
    shuffled = np.random.default_rng(0).permuted(np.tile(Z, (-(-500 // n), 1)), axis=0)
    found, equalities = [], np.empty((0, d))
    for direction in directions:
        # An axis that is not at right angles to an equality would only repeat a part of it.
        direction = direction - direction @ equalities.T @ equalities
        if (size := math.sqrt(direction @ direction)) < 0.1:
            continue
        direction = np.where(np.abs(direction) > 1e-7, direction / size, 0)
        values, others = np.sort(Z @ direction), shuffled @ direction
        chance = 0.1 ** (9 / max(n - d, 1))  # a spread that few rows might well show by luck
        if math.sqrt(values @ values / n) < min(THIN, chance):
            low, high = min(values[n // 4], 0), max(values[-1 - n // 4], 0)
            low, high = (low, high) if np.ptp(values) > 1e-6 else (0.0, 0.0)
            equalities = np.vstack([equalities, direction])
        else:
            # A principal axis is chosen to be narrow, which uses up some rows for each column.
            beyond = np.array([others < values[0], others > values[-1]]).mean(axis=1)
            cut = -(n - 2 * d) * np.log1p(-beyond) > SURPRISE
            if not cut.any():
                continue
            low, high = np.where(
                cut, values[[0, -1]], np.abs(direction / stds).sum() * np.r_[-1, 1]
            )
        offset = direction / stds @ U.mean(axis=0)
        found.append([*direction / stds, low + offset, high + offset])
    return np.reshape(found, (-1, d + 2))
