"""The entries of a saved model's header that point into its numbers: arrays and graphs."""

import math
from typing import Any

import numpy as np

from ogive._network.graph import Graph, Layer
from ogive._util.typing import Array

DTYPES = ("<f8", "<f4", "<i4")


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def typed(value: Any, kind: type) -> Any:
    require(isinstance(value, kind), f"expected {kind.__name__}, but found {value!r:.40}")
    return value


def number(value: Any) -> float:
    require(isinstance(value, int | float) and math.isfinite(value), f"bad number {value!r:.40}")
    return float(value)


class Writer:
    """Collects the numbers, and gives the entries that point to them."""

    def __init__(self) -> None:
        self.numbers = bytearray()

    def array(self, values: Any, dtype: str = "<f8") -> dict[str, Any]:
        values, offset = np.asarray(values, dtype), len(self.numbers)
        self.numbers.extend(values.tobytes())
        return {"dtype": dtype, "shape": values.shape, "offset": offset}

    def graph(self, g: Graph) -> dict[str, Any]:
        return {"n_inputs": g.n_inputs, "n_frozen": g.n_frozen, "layers": g.layers} | {
            "outputs": g.outputs,
            "weights": self.array(g.weights),
        }


class Reader:
    """Follows entries into the numbers, checking everything that evaluating them relies on."""

    def __init__(self, numbers: bytes) -> None:
        self.numbers, self.used = numbers, 0

    def array(self, entry: dict[str, Any] | Array, ndim: int = 1) -> Array:
        if isinstance(entry, np.ndarray):  # a migration has already read and changed it
            return entry
        shape = entry["shape"]
        require(entry["dtype"] in DTYPES and len(shape) == ndim and min(shape) >= 0, "bad array")
        values = np.frombuffer(self.numbers, entry["dtype"], math.prod(shape), entry["offset"])
        self.used += values.nbytes
        require(self.used <= len(self.numbers), "arrays overlap")
        require(np.isfinite(values).all(), "an array holds a value that is not finite")
        return values.reshape(shape).copy()

    def graph(self, entry: dict[str, Any], n_inputs: int) -> Graph:
        layers = [Layer(*layer) for layer in entry["layers"]]
        whole = [entry["n_inputs"], entry["n_frozen"], *entry["outputs"]]
        whole += [size for layer in layers for size in (layer.width, *layer.sources)]
        require({*map(type, whole)} == {int}, "a graph's sizes must be integers")
        weights = self.array(entry["weights"]).astype(float)
        graph = Graph(entry["n_inputs"], layers, entry["outputs"], weights, entry["n_frozen"])
        require(graph.n_inputs == n_inputs, "a graph has the wrong number of inputs")
        require(graph.core.n_weights == len(weights), "a graph has the wrong number of weights")
        return graph
