"""From the members' average to a mean that has a natural range, as a rate or a probability has."""

from typing import NamedTuple

import numpy as np

from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array


class Link(NamedTuple):
    """mean = low + span * activation(average)."""

    activation: str
    low: float = 0.0
    span: float = 1.0

    def add(self, builder: Builder, average: int) -> list[int]:
        """Add it as layers, and give the mean's value."""
        value = builder.add(self.activation, [average], 1.0)
        return builder.add("identity", [ONE, *value], [self.low, self.span])

    def __call__(self, average: Array) -> Array:
        builder = Builder(1)
        graph = builder.build(self.add(builder, 1))
        return graph(np.reshape(average, (-1, 1))).reshape(np.shape(average))

    def secant(self, average: Array, step: Array) -> Array:
        """Its mean slope within `step` of each average."""
        step = np.maximum(step, 1e-4)
        unit = self._replace(low=0.0)
        return np.maximum((unit(average + step) - unit(average - step)) / (2 * step), 1e-300)
