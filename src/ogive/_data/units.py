"""From training rows to a Sample in standard units. Every estimator takes this step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ogive._network.graph import Graph, chained
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array

from .features import Basis, plain_basis
from .rows import Rows, observations
from .sample import Sample, Stream, reading
from .scaling import Scaling, centre_and_scale, make_scaling, rounded

MAX_INPUTS = 5000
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
        """The first n rows."""
        size = 8 * len(rows.y[:n]) * len(self.basis.kind)
        checks.require_room(size, "The table of features", "Use fewer columns or categories")
        features = self.scaling(rows.X[:n], threads)
        if self.basis.graph.layers:
            features = self.basis.graph(features, threads)
        y, basis = self.standard(rows.y[:n]), self.basis
        return Sample(features, y, rows.weight[:n], basis.column, basis.kind, rows.counted)

    def predict(self, reads: Array, graph: Graph, X: Array, threads: int = 1) -> Array:
        """A member's standardised predictions for rows of the numeric array."""
        return reading(self.graph, reads, graph)(X, threads)[:, 0]

    def stream(self, rows: Rows, share: float) -> Stream:
        """All of the rows, each with this share of its weight."""
        return Stream(rows.X, self.standard(rows.y), share * rows.weight, self.graph)


def plain_units(rows: Rows, columns: Sequence[Column]) -> Units:
    """Standardised inputs and target. If there is nothing to learn from, there are no inputs."""
    scaling, (centre, scale) = make_scaling(rows.X, columns), centre_and_scale(rows.y)
    if (d := len(scaling.labels)) > MAX_INPUTS:
        raise ValueError(f"X has {d:,} inputs with its categories, and the limit is {MAX_INPUTS:,}")
    count = max(len(rows.y), observations(rows.weight, rows.counted))
    if not (scale and d and count >= LEAST_ROWS):
        scaling = make_scaling(rows.X[:0], columns)
        centre = float(rows.y @ (rows.weight / rows.weight.sum())) if scale else centre
    return Units(scaling, plain_basis(len(scaling.labels)), centre, scale)
