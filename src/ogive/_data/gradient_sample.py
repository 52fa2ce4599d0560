"""Runs with their gradients, in standard units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ogive import _core
from ogive._util.typing import Array

from .rows import Rows, lower_quantile
from .sample import Sample
from .units import Units

VALUE = -1  # in place of an input, for an observation that is not a slope
STEEPEST = 1e30  # which keeps sums of squares finite


class Observations(NamedTuple):
    """Single numbers that are known of a function: values and slopes, in the order of the runs."""

    run: Array
    along: Array  # the input of a slope, or VALUE
    y: Array
    weight: Array

    @property
    def is_value(self) -> Array:
        return np.asarray(self.along == VALUE)

    def only(self, kept: Array) -> "Observations":
        return Observations(*(part[kept] for part in self))

    def joined(self, other: "Observations") -> "Observations":
        """Those in either, once each."""
        both = Observations(*map(np.concatenate, zip(self, other, strict=True)))
        return both.only(np.unique(np.c_[both.run, both.along], True, axis=0)[1])


@dataclass(frozen=True)
class SlopedSample:
    """A Sample whose rows are runs, for some of which the target's slopes are known."""

    values: Sample
    slopes: Array  # runs by inputs, with NaN where unknown
    feature_slopes: Array  # runs by features: each one's derivative by its own input
    guesses: Array  # runs by inputs: the slopes of a fit to the values alone
    guess_error: float = 1.0  # that fit's mean squared error on rows that are left out

    @classmethod
    def of(cls, rows: Rows, units: Units, values: Sample) -> Self:
        """`values` is the Sample of these rows. The guesses start at zero."""
        assert rows.gradients is not None
        scaling, basis = units.scaling, units.basis.graph
        # A numeric column's first input is the column itself. Any second says if it is missing.
        columns, inputs = np.unique(scaling.origin, return_index=True)
        given = columns < rows.gradients.shape[1]
        columns, inputs = columns[given], inputs[given]
        slopes = np.full((len(rows.y), len(scaling.origin)), np.nan)
        with np.errstate(over="ignore"):
            scaled = rows.gradients[:, columns] * (scaling.scales[inputs] / units.scale)
        # Rounding makes a change of units give the same fit.
        slopes[:, inputs] = scaled.clip(-STEEPEST, STEEPEST).astype(np.float32)
        X = scaling(rows.X)
        along_all = np.c_[X, np.ones(X.shape), np.zeros(len(X))]
        feature_slopes = _core.observe(basis.core, basis.weights, along_all, 1).T
        return cls(values, slopes, feature_slopes, np.zeros(X.shape))

    @cached_property
    def known(self) -> Array:
        return ~np.isnan(self.slopes)

    @cached_property
    def trust(self) -> Array:
        """For each run, from 0 to 1. It is below 1 if its slopes are far steeper than those of
        most runs, as when a solver diverged, so that one run cannot decide a sum of squares."""
        sizes = np.abs(np.nan_to_num(self.slopes)).max(axis=1)
        if not sizes.any():
            return np.ones(len(sizes))
        most = 5 * lower_quantile(sizes[sizes > 0], 0.8)
        return np.asarray((most / np.maximum(sizes, most)) ** 4).clip(1e-70)

    @cached_property
    def completed(self) -> Array:
        """The slopes, with guesses for the unknown ones, and cut down where they lack trust."""
        return np.where(self.known, self.slopes * self.trust[:, None] ** 0.25, self.guesses)

    @cached_property
    def mean_squares(self) -> Array:
        """Of each input's slopes."""
        return self._means(self.completed**2)

    @cached_property
    def variances(self) -> Array:
        """Of each input's slopes. They are zero where the function is linear."""
        return self._means((self.completed - self._means(self.completed)) ** 2)

    @cached_property
    def likely_variances(self) -> Array:
        """Those, as more runs might show them. A few runs span only a few directions, and what
        the last of those hold is a guide to the others."""
        n, d = int(self.known.any(axis=1).sum()), len(self.variances)
        unseen = np.sort(self.variances)[::-1][n // 3 :].sum() / (d + n)
        return self.variances + unseen + 1e-6 * self.error_sizes

    @cached_property
    def error_sizes(self) -> Array:
        """For each input, the variance that its slopes' errors are taken to be a share of."""
        return self.mean_squares + 0.1 / min(len(self.mean_squares), 100)

    def _means(self, table: Array) -> Array:
        """Over the known slopes, or over the guesses for an input with under three."""
        counted = self.known | (self.known.sum(axis=0) < 3)
        return np.asarray(np.sum(table * counted, axis=0) / counted.sum(axis=0))

    def times(self, factors: Array) -> Self:
        """With each input's slopes multiplied by a factor. NaN leaves them out."""
        return replace(self, slopes=self.slopes * factors)

    def first_runs(self, n_slopes: int) -> Array:
        """The positions of the first runs with slopes that have about so many between them."""
        counts = self.known.sum(axis=1)
        (runs,) = np.nonzero(counts)
        return runs[: max(np.searchsorted(np.cumsum(counts[runs]), n_slopes, "right"), 3)]

    def observations(self, n_values: int, runs: Array, inputs: Array) -> Observations:
        """The first values, and some runs' values and slopes along some inputs."""
        wanted = np.zeros((len(self.slopes), 1 + self.slopes.shape[1]), bool)
        wanted[:n_values, 0] = wanted[runs, 0] = True
        wanted[runs[:, None], 1 + inputs] = self.known[runs[:, None], inputs]
        run, position = np.nonzero(wanted)
        y = np.where(position > 0, self.slopes[run, position - 1], self.values.y[run])
        return Observations(run, position - 1, y, self.values.weight[run])

    def rows(self, observations: Observations, reads: Array) -> Array:
        """The observations of a graph that reads these features, as the core takes them."""
        run, along, n = observations.run, observations.along, len(reads)
        rows = np.empty((2 * n + 1, len(run)))
        rows[:n] = self.values.features.T[reads][:, run]
        moves = self.values.column[reads][:, None] == along
        np.multiply(self.feature_slopes.T[reads][:, run], moves, out=rows[n:-1])
        rows[-1] = observations.is_value
        return rows.T
