"""From training rows to a Sample in standard units. Every estimator takes this step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive._network.graph import Graph, chained
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array

from .features import Basis, plain_basis
from .input_scaling import Scaling, centre_and_scale, make_scaling, rounded
from .rows import Rows
from .sample import Sample, Stream, reading

MAX_INPUTS = 5000
N_PROBES = 64  # made-up rows of each of the two sorts in `Units._probes`
LEAST_ROWS = 3  # with fewer, the model is constant


@dataclass(frozen=True)
class Units:
    """How one target's rows are put into standard units."""

    scaling: Scaling
    basis: Basis
    centre: float
    scale: float

    @cached_property
    def graph(self) -> Graph:
        """From the model's numeric array to features."""
        graph, n_features = self.scaling.graph, len(self.basis.kind)
        return chained(graph, self.basis.graph) if n_features else graph

    def standard(self, y: Array) -> Array:
        return rounded((y / 2 - self.centre / 2) / (self.scale / 2 or 1.0))

    def sample(self, rows: Rows, n: int | None = None, threads: int = 1) -> Sample:
        """The first n rows, or all of them, as features and a standardised target."""
        size = 8 * len(rows.y[:n]) * len(self.basis.kind)
        checks.require_room(size, "The table of features", "Use fewer columns or categories")
        inputs = self.scaling(rows.X[:n], threads)
        features, probes = (
            self.basis.graph(X, threads) if self.basis.graph.layers else X
            for X in (inputs, self._probes(inputs))
        )
        own, basis = rows[:n], self.basis
        data = features, self.standard(own.y), own.weight, own.observations, own.groups
        return Sample(*data, basis.column, basis.kind, probes)

    def _probes(self, inputs: Array) -> Array:
        """Made-up rows, on which members are compared with each other.

        The first half lie between two real rows. In the second, each column is from another row.
        """
        rng, origin = np.random.default_rng(0), self.scaling.origin
        first, second = inputs[rng.integers(len(inputs), size=(2, N_PROBES))]
        donors = rng.integers(len(inputs), size=(N_PROBES, len(origin)))
        mixed = inputs[donors[:, np.searchsorted(origin, origin)], np.arange(len(origin))]
        mixed = mixed * (1 + min(3 / len(inputs), 0.15))  # as far past the ends as new rows may lie
        return np.r_[first + rng.random((N_PROBES, 1)) * (second - first), mixed]

    def predict(self, reads: Array, graph: Graph, X: Array, threads: int = 1) -> Array:
        """A member's standardised predictions for rows of the numeric array."""
        return reading(self.graph, reads, graph)(X, threads)[:, 0]

    def stream(self, rows: Rows, crowding: Array) -> Stream:
        data = rows.X, self.standard(rows.y), rows.weight, rows.observations, rows.groups
        return Stream(*data, self.graph, crowding)


def plain_units(rows: Rows, columns: Sequence[Column], unmerged: Rows | None = None) -> Units:
    """Standardised inputs and target. If there is nothing to learn from, there are no inputs."""
    scaling, rows = make_scaling(rows.X, columns), unmerged or rows
    centre, scale = centre_and_scale(rows.y)
    if (d := len(scaling.labels)) > MAX_INPUTS:
        raise ValueError(f"X has {d:,} inputs with its categories, and the limit is {MAX_INPUTS:,}")
    count = max(len(rows.y), rows.observations.sum())
    if not (scale and d and count >= LEAST_ROWS):
        scaling = make_scaling(rows.X[:0], columns)
        centre = float(rows.y @ (rows.weight / rows.weight.sum())) if scale else centre
    return Units(scaling, plain_basis(len(scaling.labels)), centre, scale)
