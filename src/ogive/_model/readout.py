"""The arithmetic of a head, which Python, the C API and the exports all follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive._network.graph import ONE, Builder, Graph
from ogive._util.typing import Array

LINKS = ("identity", "exp", "softmax")  # in the order of csrc/network/model.hpp
LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, eq=False)
class Readout:
    """outputs = clip(link(weights @ [1, targets]) - shift, *bounds)[kept]"""

    weights: Array
    kept: range
    link: str = "identity"
    shift: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, targets: Array, threads: int = 1) -> Array:
        """From rows by targets, to rows by outputs."""
        return self.finish(self.linear(targets, threads))

    def linear(self, targets: Array, threads: int = 1) -> Array:
        """The link's argument. The core sums it, so a row has the same bits alone as in a batch."""
        return self._graph(targets, threads)

    def finish(self, z: Array) -> Array:
        """The outputs, from the link's argument. Both have them along their second axis."""
        values = self._linked(z)[:, self.kept.start : self.kept.stop]
        values = values - self.shift if self.shift else values
        return values.clip(*self.bounds) if np.isfinite(self.bounds).any() else values

    def slopes(self, z: Array) -> Array:
        """d output / dz, for a link that acts on each output alone."""
        values = self._linked(z)
        inside = (values - self.shift >= self.bounds[0]) & (values - self.shift <= self.bounds[1])
        return inside * (values if self.link == "exp" else 1.0)

    def gradient(self, targets: Array, gradients: Array) -> Array:
        """Rows by outputs by columns, from the targets' values and their own gradients."""
        z, changes = self.linear(targets), self.weights[:, 1:] @ gradients
        if self.link != "softmax":
            changes *= self.slopes(z)[:, :, None]
            return changes
        shares = self._linked(z)[:, :, None]
        changes = shares * (changes - np.sum(shares * changes, axis=1, keepdims=True))
        return changes[:, self.kept.start : self.kept.stop]

    def _linked(self, z: Array) -> Array:
        if self.link == "softmax":
            odds = np.exp(z - z.max(axis=1, keepdims=True))
            return odds / odds.cumsum(axis=1)[:, -1:]  # which sums in one order for any rows
        return np.exp(np.minimum(z, LARGEST_EXPONENT)) if self.link == "exp" else z

    @cached_property
    def _graph(self) -> Graph:
        builder = Builder(self.weights.shape[1] - 1)
        return builder.build(builder.add("identity", [ONE, *builder.inputs], self.weights))
