"""What a model knows about one target: members on a shared basis, limits and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ogive._network.graph import ONE, Builder, Graph, pruned
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .noise import Noise

CHUNK_ROWS = 4096  # whose features are held at a time, for variances


@dataclass(frozen=True, eq=False)
class Member:
    """One network in a model's average.

    Attributes
    ----------
    name : str
        Its architecture.
    weight : float
        Its share of the average.
    evidence : float or None
        The logarithm of its marginal likelihood, for the standardised target. It is None for a
        member that was not fitted by evidence.
    """

    name: str
    weight: float
    evidence: float | None
    reads: Array = field(repr=False)  # the features that are its graph's inputs
    graph: Graph = field(repr=False)  # to the standardised target
    # F, where F'F is the posterior covariance of its weights after the frozen layers.
    factor: Array = field(repr=False)

    def variance(self, features: Array, threads: int) -> Array:
        """The Laplace approximation to the variance of its output."""
        graph = self.graph
        directions = np.zeros((len(self.factor), len(graph.weights)))
        directions[:, len(graph.weights) - self.factor.shape[1] :] = self.factor
        changes = graph.core.jacobian_times(graph.weights, features, threads, directions)[0]
        return sum(change * change for change in changes)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False)
class Target:
    """The prediction is centre + scale * sum of weight * limit(member).

    Attributes
    ----------
    name : str
    members : sequence of Member
        The heaviest first.
    limits : tuple of float
        Between these a member's prediction is left as it is.
    margin : float
        Past them it levels off smoothly, within this share of half their distance.
    noise : Noise
    relevance : ndarray
        Each column's share of the squared changes when it takes another training row's value.
    """

    name: str
    basis: Graph = field(repr=False)  # the model's numeric array to features
    members: Sequence[Member]
    centre: float
    scale: float
    limits: tuple[float, float]
    margin: float
    noise: Noise = field(repr=False)
    relevance: Array = field(repr=False)

    @cached_property
    def _band(self) -> tuple[float, float]:
        """The middle of the limits and half their distance."""
        low, high = self.limits
        return low / 2 + high / 2, high / 2 - low / 2

    def _limited(self, builder: Builder, value: list[int]) -> list[int]:
        """A member's output, on a scale where the limits are -1 and 1."""
        middle, half = self._band
        weights = np.array([self.centre - middle, self.scale]) / (half or 1)
        return builder.add("limit", [ONE, *value], weights, self.margin)

    def graph(self, columns: Sequence[Column]) -> Graph:
        """The whole prediction as one graph, which Python, the C API and the exports share."""
        builder = Builder(len(columns))
        features = builder.graft(self.basis, builder.inputs)
        values = []
        for member in self.members:
            output = builder.graft(member.graph, [features[i] for i in member.reads])
            values += self._limited(builder, output)
        members = pruned(builder.build(values))

        builder = Builder(len(columns))
        values = builder.graft(members, builder.inputs)
        middle, half = self._band
        weights = [middle, *(half * member.weight for member in self.members)]
        # A missing value or a category must give a NaN derivative, even in an unused column.
        for source, column in zip(builder.inputs, columns, strict=True):
            values += builder.add("fill" if column.categories is None else "match", [source], 0.0)
            weights.append(0.0)
        return builder.build(builder.add("identity", [ONE, *values], weights))

    def saw_missing(self, column: int) -> bool:
        """Whether the fit learned from missing values in this column."""
        return any(
            layer.activation == "is_missing" and column + 1 in layer.sources
            for layer in self.basis.layers
        )

    def uncertainty(self, X: Array, predictions: Array, threads: int) -> Array:
        """The standard deviation of the mean: within each member, and between them."""
        (middle, half), builder = self._band, Builder(1)
        limit = builder.build(self._limited(builder, builder.inputs))
        variances = np.zeros(len(X))  # in units of half
        for start in range(0, len(X) if half else 0, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            features, mean = self.basis(X[rows], threads), (predictions[rows] - middle) / half
            for member in self.members:
                own = features.T[member.reads].T
                with np.errstate(over="ignore"):
                    within = member.variance(own, threads) * (self.scale / half) ** 2
                between = (limit(member.graph(own, threads))[:, 0] - mean) ** 2
                variances[rows] += member.weight * (np.fmin(within, 1) + between)
        return half * np.sqrt(variances)
