"""Rows at one setting of the inputs, merged into a single observation of their mean.

The mean of m replicates has variance t^2 + s^2 / m. Here s^2 is the pure error, which is seen
within settings, and t^2 is whatever a setting's rows share: lack of fit, or the noise of a row
that was copied.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import chdtri
from scipy.stats import rankdata

from ogive._util.typing import Array

from .rows import FEW_SETTINGS, Rows, known_means, labels, lower_quantile, relative

# Settings are told apart on grids with this many cells along each input's range.
GRIDS = (8, 32, 128, 512, 2048, 8192)
# The most degrees of freedom that the pure error gets as an estimate of the noise. However well it
# is known, the noise also includes t^2, which it does not measure.
MOST_FREEDOM = 8


class PureError(NamedTuple):
    """What replicates say of the noise's variance, as in csrc/fit/evidence.hpp."""

    variance: float = 0.0
    freedom: float = 0.0
    least: float = 0.0


@dataclass(frozen=True)
class Replicates:
    rows: Rows
    setting: Array  # each row's setting; they are numbered in the order in which they are fitted
    pure_error: float  # s^2, as a share of the square of `unit`
    degrees_of_freedom: float  # of that estimate
    unit: float
    crowding: Array  # for each setting: see `_crowding`
    shared: float = 0.0  # t^2, in the same units as s^2

    @property
    def counts(self) -> Array:
        """m, for each setting."""
        return np.bincount(self.setting, self.rows.observations).clip(1)

    @property
    def weights(self) -> Array:
        """The sum of its rows' weights, for each setting."""
        return np.bincount(self.setting, self.rows.weight)

    @property
    def _efficiencies(self) -> Array:
        """For each setting, (t^2 + s^2) / (m t^2 + s^2): what each of its rows is worth."""
        total = self.shared + self.pure_error
        return 1 / (1 + (self.counts - 1) * (self.shared / total if total else 1))

    def influences(self, variances: Array) -> Array:
        """A row's leverage over its setting's, given the variances of the first settings' means."""
        within = self.pure_error * (1 - 1 / self.counts[: len(variances)])
        return 1 - within / (within + variances + 1e-300)

    @property
    def is_crowded(self) -> bool:
        return bool(self.crowding.max() > 1)

    def in_units_of(self, unit: float) -> "Replicates":
        ratio = (self.unit / unit) ** 2 if unit else 0.0
        return replace(
            self, unit=unit, pure_error=ratio * self.pure_error, shared=ratio * self.shared
        )

    def merged(self) -> Rows:
        """One row for each setting."""
        rows, setting = self.rows, self.setting
        if np.array_equal(setting, np.arange(len(setting))) and rows.observations.max() <= 1:
            return rows
        merged, weight = rows[np.unique(setting, return_index=True)[1]], rows.weight
        sums = np.bincount(setting, weight)

        def mean(values: Array, first: Array) -> Array:
            return first + np.bincount(setting, weight * (values - first[setting])) / sums

        X = np.transpose([mean(*pair) for pair in zip(rows.X.T, merged.X.T, strict=True)])
        observations = np.bincount(setting, rows.observations).clip(max=1)
        y, precisions = mean(rows.y, merged.y), relative(sums * self._efficiencies)
        if rows.gradients is not None:
            merged = replace(merged, gradients=known_means(rows.gradients, setting, weight))
        return replace(merged, X=X, y=y, weight=precisions, observations=observations)

    def known_noise(self, merged: Rows) -> PureError:
        """What the replicates say of the noise of a merged row whose weight is one."""
        if (freedom := self.degrees_of_freedom) < 1:
            return PureError()
        ratios = merged.weight / self.weights
        variance = self.pure_error * float(np.exp(np.log(ratios).mean()))
        # A setting whose targets are all equal may only have been copied, if there are many.
        repeated = self.counts > 1
        varies = np.bincount(self.setting, self.rows.y != merged.y[self.setting])[repeated] > 0
        trusted = freedom * (varies.mean() if len(repeated) >= FEW_SETTINGS else 1)
        least = variance * freedom / chdtri(freedom, 0.1)
        return PureError(variance, min(trusted, MOST_FREEDOM), least)


def find_replicates(rows: Rows, unit: float, rng: np.random.Generator) -> Replicates:
    """`unit` is the scale of the target. Rows in groups are not merged."""
    n, y = len(rows.y), rows.y / (unit or 1.0)
    if rows.groups is not None:
        return Replicates(rows, np.arange(n), 0.0, 0.0, unit, np.ones(n))
    coarse = _cells(rows.X, GRIDS[0])
    setting = _settings(rows.X, y, coarse)
    first = np.unique(setting, return_index=True)[1]
    # Settings keep the rows' random order, except that those in a crowded region come later.
    crowding = _crowding(coarse[first])
    order = np.argsort(first * crowding + rng.random(len(first)) * (crowding - 1), kind="stable")
    setting = np.argsort(order)[setting]
    freedom = np.sum((np.bincount(setting, rows.observations) - 1).clip(0))
    squares = rows.weight @ _deviations(y, setting, rows.weight) ** 2
    return Replicates(rows, setting, squares / max(freedom, 1), freedom, unit, crowding[order])


def _deviations(y: Array, label: Array, weight: Array) -> Array:
    """Each target less the mean of those with its label."""
    return y - (np.bincount(label, weight * y) / np.bincount(label, weight))[label]


def _cells(X: Array, n_cells: int, shift: float = 0.0) -> Array:
    """Each row's cell on a grid, which has a cell centred on each input's median."""

    def along(x: Array) -> Array:
        known = x[~np.isnan(x)] / 4
        known = known if len(known) else np.zeros(1)
        # The odd factor keeps the cells' edges off the levels of a design.
        width = (known.max() - known.min()) / (0.987 * n_cells) or 1.0
        return np.rint((x / 4 - lower_quantile(known, 0.5)) / width + shift)

    return labels(map(along, X.T))


def _clusters(X: Array, n_cells: int, levels: Array) -> Array:
    """A label for each row's cluster: its cell on a grid, among the rows with the same `levels`.

    A second grid, shifted by half a cell, joins any cluster that an edge of the first has cut.
    """
    first, second = (labels([levels, _cells(X, n_cells, shift)]) for shift in (0, 0.5))
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(X)), (first, size - 1 - second)), (size, size))
    return connected_components(links, directed=False)[1][first]


def _settings(X: Array, y: Array, cells: Array) -> Array:
    """Labels for rows whose inputs are equal, or equal but for jitter.

    Jitter shows as tight clusters: a finer grid finds hardly any more occupied cells, though there
    are many more rows, and the target does not follow the inputs within a cluster.
    """
    if cells.max() + 1 == len(y):
        return cells
    exact = labels(X.T)
    # Jitter makes nearly every value differ. Other columns hold levels, which are kept apart.
    if not (jittered := np.array([len(np.unique(x)) > exact.max() / 2 for x in X.T])).any():
        return exact
    levels = labels([np.zeros(len(y)), *X.T[~jittered]])
    for n_cells in GRIDS[1:]:
        coarser, cells = cells.max() + 1, _clusters(X, n_cells, levels)
        if (count := cells.max() + 1) > 0.8 * (exact.max() + 1):
            break
        if FEW_SETTINGS <= count <= 1.3 * coarser and not _varies_within(X, y, cells):
            return cells
    return exact


def _varies_within(X: Array, y: Array, cells: Array) -> bool:
    """Whether the target follows the inputs inside the cells, however small those are.

    If it does, a row and its nearest neighbour deviate alike from their cells' means.
    """
    rows = np.flatnonzero(np.bincount(cells)[cells] > 1)[:1000]
    deviations, ranks = (
        _deviations(y, cells, np.ones(len(y)))[rows],
        rankdata(np.nan_to_num(X[rows]), axis=0),
    )
    distances = cdist(ranks, ranks, "sqeuclidean")
    nearest = np.where(distances > 0, distances, np.inf).argmin(axis=1)
    least_correlation = min(4 / len(rows) ** 0.5, 0.3)
    return bool(
        deviations @ deviations[nearest] > least_correlation * deviations @ deviations + 1e-12
    )


def _crowding(cells: Array) -> Array:
    """By how much each setting's region is oversampled: 1, unless it holds a crowd.

    A crowd is a quarter of the settings or more, where other regions hold far fewer. A setting's
    chance of coming early is divided by its crowding, so the first rows show all that varies.
    """
    counts = np.bincount(cells)
    enough = max(10 * lower_quantile(counts, 0.5), 30)
    crowded = (counts > len(cells) / 4) & (counts > 5 * enough)
    return np.where(crowded, counts / enough, 1.0)[cells]
