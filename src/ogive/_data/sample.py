"""What members are fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ogive import _core
from ogive._likelihoods.base import Likelihood, Terms
from ogive._likelihoods.gaussian import Gaussian
from ogive._network.graph import Graph, chained, selected
from ogive._util.typing import Array

from .features import Kind
from .replicates import PureError


@dataclass(frozen=True)
class Stream:
    """All of a table's rows. The core computes their features tile by tile, to save memory."""

    X: Array
    y: Array
    weight: Array
    observations: Array
    groups: Array | None
    basis: Graph  # X to features
    crowding: Array  # for each stored row: how much commoner its region is in the whole table


@dataclass(frozen=True)
class Sample:
    """Distinct rows in random order, as features and a standardised target. See Rows.

    These are the stored rows, whose features are in memory. For a larger table they are the first
    rows of `stream`, which has the whole table.
    """

    features: Array  # rows by features, in Fortran order
    y: Array
    weight: Array
    observations: Array
    groups: Array | None
    column: Array  # each feature's input
    kind: Array
    probes: Array  # features of made-up rows between and among the real ones: see Units
    likelihood: Likelihood = field(default_factory=Gaussian)
    # What is added to a member's output before the likelihood sees it, for each row of the table.
    offset: Array | None = None
    group_ratio: float = 0.0  # the variance that a group's rows share, over that of each one's own
    pure_error: PureError = field(default_factory=PureError)
    stream: Stream | None = None  # if set, these stored rows are its first

    @property
    def whole(self) -> "Sample | Stream":
        """All of the rows: the stream's if there is one."""
        return self.stream or self

    @cached_property
    def count(self) -> float:
        """The number of observations in the whole table."""
        return float(self.whole.observations.sum())

    @cached_property
    def multiplicity(self) -> Array | float:
        """How many rows of the whole table each stored row stands for."""
        if not (stream := self.stream):
            return 1.0
        return (stream.crowding * len(stream.y) / stream.crowding.sum()).clip(1)

    @cached_property
    def n_inputs(self) -> int:
        return int(self.column.max(initial=-1)) + 1

    def up_to(self, last_kind: int, inputs: tuple[int, ...] | None = None) -> Array:
        """The features up to a kind, of some inputs or all."""
        wanted = self.kind <= last_kind
        return (wanted if inputs is None else wanted & np.isin(self.column, inputs)).nonzero()[0]

    def unwarped(self, inputs: tuple[int, ...] | None = None) -> Array:
        """For some inputs or all, the feature that is the input itself."""
        reads = self.up_to(Kind.LINEAR, inputs)
        column = np.append(self.column[reads], -1)
        return reads[column[:-1] != column[1:]]

    def read(self, reads: Array) -> Array:
        return self.features.T[reads].T

    def reader(self, reads: Array) -> Callable[[Array], tuple[Array, Array, Array]]:
        """A function from positions in the whole table to their features, targets and weights."""
        stream, whole = self.stream, self.whole
        X = stream.X if stream else np.ascontiguousarray(self.read(reads), np.float32)
        basis = selected(stream.basis, reads) if stream else np.asarray
        return lambda rows: (basis(X.take(rows, axis=0)), whole.y[rows], whole.weight[rows])

    def fold(self, index: int, n_folds: int, size: float) -> Array:
        """Positions of about `size` rows to hold out, in whole groups, and in no other fold."""
        groups = np.arange(len(self.y)) if self.groups is None else self.groups
        # The folds start from the last rows, since members choose their structure on the first.
        _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
        ranks = (-firsts).argsort().argsort()[inverse]
        share = min(size / len(self.y), 1 / max(n_folds, 2))
        return np.flatnonzero(ranks // max(int(share * len(firsts)), 1) == index)

    def predict(self, reads: Array, graph: Graph, rows: slice, threads: int = 1) -> Array:
        """A member's outputs for a slice of the whole table."""
        if self.stream:
            return reading(self.stream.basis, reads, graph)(self.stream.X[rows], threads)[:, 0]
        return graph(self.read(reads)[rows], threads)[:, 0]

    def terms(self, rows: Array | slice, fitted: Array, noise: float = 1.0) -> Terms:
        """The likelihood's terms for some rows of the whole table, given a member's outputs."""
        whole, f = self.whole, fitted if self.offset is None else fitted + self.offset[rows]
        return self.likelihood.terms(whole.y[rows], f, whole.weight[rows] / noise)

    def residuals(self, fitted: Array) -> Array:
        """The stored rows' residuals, scaled to be independent and alike if the fit is right."""
        terms = self.terms(slice(len(fitted)), fitted)
        roots = np.sqrt(terms.weights)
        if self.groups is None:
            return -terms.slopes / roots
        return _core.whiten(-terms.slopes / roots, roots, self.groups, self.group_ratio)[0]

    def log_likelihood(self, rows: slice, fitted: Array, noise: float) -> float:
        """For a slice of the whole table, taken as independent, given the noise's variance."""
        whole, noise = self.whole, noise * (1 + self.group_ratio)
        costs = self.terms(rows, fitted, noise).costs
        return float(-costs.sum() - 0.5 * whole.observations[rows].sum() * np.log(noise))

    def head(self, n: int) -> "Sample":
        """The first n rows alone."""
        return replace(
            self,
            features=self.features[:n],
            y=self.y[:n],
            weight=self.weight[:n],
            observations=self.observations[:n],
            groups=None if self.groups is None else self.groups[:n],
            offset=None if self.offset is None else self.offset[:n],
            stream=None,
        )


def reading(basis: Graph, reads: Array, graph: Graph, frozen: bool = False) -> Graph:
    """A member's graph, preceded by the layers for its features, which are frozen if asked."""
    whole = chained(selected(basis, reads), graph, frozen)
    return replace(whole, n_frozen=whole.n_frozen + graph.n_frozen) if frozen else whole
