"""What members are fitted to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive._network.graph import Graph, selected
from ogive._util.typing import Array

from .rows import observations


@dataclass(frozen=True)
class Stream:
    """All of a table's rows, too many to hold as features. The core computes those tile by tile."""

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

    def head(self, n: int) -> "Sample":
        return replace(self, features=self.features[:n], y=self.y[:n], weight=self.weight[:n])
