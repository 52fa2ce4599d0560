"""What members are fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive._network.graph import Graph, chained, selected
from ogive._util.typing import Array

from .rows import observations


@dataclass(frozen=True)
class Stream:
    """All of a table's rows. The core computes their features tile by tile, to save memory."""

    X: Array
    y: Array
    weight: Array
    basis: Graph  # X to features


@dataclass(frozen=True)
class Sample:
    """Distinct rows in random order, as features and a standardised target."""

    features: Array  # rows by features, in Fortran order
    y: Array
    weight: Array  # 1 is one observation
    column: Array  # each feature's input
    kind: Array
    counted: bool = False  # as in Rows
    clusters: Array | None = None  # rows with one label are near copies, and are held out together
    stream: Stream | None = None  # if set, these rows are its first

    @property
    def whole(self) -> "Sample | Stream":
        """All of the rows: the stream's if there is one."""
        return self.stream or self

    @property
    def count(self) -> float:
        """Independent observations among all of the rows."""
        return observations(self.whole.weight, self.counted)

    @property
    def multiplicity(self) -> float:
        """How many of all of the rows each stored row stands for."""
        return len(self.whole.y) / len(self.y)

    @property
    def n_inputs(self) -> int:
        return int(self.column.max(initial=-1)) + 1

    def up_to(self, last_kind: int, inputs: tuple[int, ...] | None = None) -> Array:
        """The features up to a kind, of some inputs or all."""
        wanted = self.kind <= last_kind
        return np.flatnonzero(wanted if inputs is None else wanted & np.isin(self.column, inputs))

    def read(self, reads: Array) -> Array:
        return self.features.T[reads].T

    def reader(self, reads: Array) -> Callable[[Array], tuple[Array, Array, Array]]:
        """From positions among all of the rows to their features, targets and weights."""
        stream, whole = self.stream, self.whole
        X = stream.X if stream else np.ascontiguousarray(self.read(reads), np.float32)
        basis = selected(stream.basis, reads) if stream else np.asarray
        return lambda rows: (basis(X.take(rows, axis=0)), whole.y[rows], whole.weight[rows])

    def fold(self, index: int, n_folds: int, size: float) -> Array:
        """Positions of about `size` rows to hold out, in whole clusters, and in no other fold.

        The folds start from the last row, since members choose their structure on the first rows.
        """
        clusters = np.arange(len(self.y)) if self.clusters is None else self.clusters
        labels, ranks = np.unique(clusters, return_inverse=True)
        share = min(size / len(self.y), 1 / max(n_folds, 2))
        return np.flatnonzero(
            (len(labels) - 1 - ranks) // max(int(share * len(labels)), 1) == index
        )

    def predict(self, reads: Array, graph: Graph, rows: slice, threads: int = 1) -> Array:
        """A member's predictions for some of all of the rows."""
        if self.stream:
            return reading(self.stream.basis, reads, graph)(self.stream.X[rows], threads)[:, 0]
        return graph(self.read(reads)[rows], threads)[:, 0]

    def log_likelihood(self, rows: slice, fitted: Array, noise: float) -> float:
        """That of some of all of the rows, given their fitted values and the noise's variance."""
        y, weight = self.whole.y[rows], self.whole.weight[rows]
        count = observations(weight, self.counted)
        return float(-0.5 * (weight @ (y - fitted) ** 2 / noise + count * np.log(noise)))

    def head(self, n: int) -> "Sample":
        """The first n rows alone."""
        features, y, weight = self.features[:n], self.y[:n], self.weight[:n]
        clusters = None if self.clusters is None else self.clusters[:n]
        return replace(self, features=features, y=y, weight=weight, clusters=clusters, stream=None)


def reading(basis: Graph, reads: Array, graph: Graph, frozen: bool = False) -> Graph:
    """A member's graph behind the features that it reads, which are frozen if asked."""
    return chained(selected(basis, reads), graph, frozen)
