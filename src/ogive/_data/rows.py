"""Training rows in a form that depends on neither their order nor how often they are listed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ogive._util.typing import Array

# A setting is one combination of the inputs' values. Repeats of a row are usually copies, but they
# count as trials in a table with under FEW_SETTINGS settings that lists each MANY_COPIES times.
FEW_SETTINGS, MANY_COPIES = 10, 5


@dataclass(frozen=True)
class Rows:
    """Distinct rows in random order, so that any leading rows are a fair sample."""

    X: Array
    y: Array
    weight: Array  # a row's precision, where a typical single observation has one
    observations: Array  # how many independent observations a row counts as
    groups: Array | None = None  # labels from zero: rows with one label share some of their noise
    gradients: Array | None = None  # dy / dx along the first columns of X, with NaN where unknown

    def __getitem__(self, rows: Array | slice) -> "Rows":
        return Rows(**{name: own[rows] for name, own in vars(self).items() if own is not None})

    def with_target(self, y: Array) -> "Rows":
        """The same rows with another target, of which the gradients say nothing."""
        return replace(self, y=y, gradients=None)


def distinct_rows(
    X: Array,
    y: Array,
    weight: Array,
    counts: Array | None,
    groups: Array | None,
    rng: np.random.Generator,
) -> tuple[Rows, Array]:
    """Merge equal rows and shuffle. Also gives each row's new position, or -1 if it has no weight.

    If equal inputs always have equal targets, equal rows are copies, which only add their weights.
    Otherwise they are trials, each of which is an observation.
    """
    (used,) = np.nonzero(weight if counts is None else weight * counts)
    keys = [*X.T] if groups is None else [*X.T, groups]
    setting = labels(key[used] for key in keys)
    order = np.argsort(y[used], kind="stable")
    (tied,) = np.nonzero(np.diff(y[used][order]) == 0)
    if len(tied := np.union1d(tied, tied + 1)):  # the inputs decide their order
        own = used[order[tied]]
        order[tied] = order[tied][np.lexsort([*(key[own] for key in keys), y[own]])]
    used, setting = used[order], setting[order]
    new = np.r_[True, (np.diff(y[used]) != 0) | (np.diff(setting) != 0)]
    place = rng.permutation(np.count_nonzero(new))[np.cumsum(new) - 1]
    position, first = np.full(len(y), -1, np.int32), np.empty(place.max() + 1, int)
    position[used], first[place] = place, used

    listed = np.ones(len(used)) if counts is None else counts[used]
    sums, trials = np.bincount(place, listed * weight[used] / weight.max()), np.ones(len(first))
    if setting.max() + 1 < len(first):
        # If every row is listed a multiple of k times, the table was pasted k times: count it once.
        pastes = np.gcd.reduce(np.bincount(place)) if setting.max() >= FEW_SETTINGS - 1 else 1
        trials = np.bincount(place, listed) / pastes
    elif len(first) < FEW_SETTINGS and listed.sum() >= MANY_COPIES * len(first):
        trials = np.bincount(place, listed).astype(float)
    each = relative(sums / trials)
    own_groups = None if groups is None else labels([groups[first]])
    return Rows(X[first], y[first], trials * each, trials * each.clip(max=1), own_groups), position


def known_means(values: Array, label: Array, weight: Array) -> Array:
    """Labels by columns: the weighted mean of the values that are not NaN, or NaN if all are."""
    means = np.full((label.max() + 1, values.shape[1]), np.nan)
    for mean, column in zip(means.T, values.T, strict=True):
        known = ~np.isnan(column)
        own, weights = label[known], weight[known]
        totals = np.bincount(own, weights, len(mean))
        sums = np.bincount(own, column[known] * (weights / totals[own]), len(mean))
        mean[own] = sums[own]
    return means


def relative(weight: Array) -> Array:
    """Weights divided by their 80th percentile, so that a few heavy rows do not shrink the rest.

    Rounding to float32 keeps the weights' overall scale from changing the result's last bits.
    """
    ratios = weight / lower_quantile(weight, 0.8)
    return ratios.clip(1e-30, 1e6).astype(np.float32).astype(float)


def lower_quantile(values: Array, level: float) -> float:
    """numpy's quantile with method="lower", without its overhead of tens of microseconds."""
    rank = int(level * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def labels(columns: Iterable[Array]) -> Array:
    """A number from zero for each row, in order of appearance, which equal rows share."""
    label, tied = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for column in columns:
        if not len(label):
            label, tied = np.zeros(len(column), np.int64), np.arange(len(column))
        # Only the rows that still share a label are split. Each part is labelled by its first row.
        own = np.unique(column[tied], return_inverse=True)[1]
        keys = label[tied] * len(tied) + own
        _, firsts, parts, sizes = np.unique(keys, True, True, True)
        label[tied] = tied[firsts][parts]
        if not len(tied := tied[sizes[parts] > 1]):
            break
    return (np.cumsum(label == np.arange(len(label)), dtype=np.int32) - 1)[label]
