"""The one description of every network, member and fitted model: a list of layers.

Values are numbered: `ONE` is the constant one, then come the inputs, then each layer's neurons.
A layer reads any earlier values, so a block-sparse layer is several of these.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive import _core
from ogive._util.typing import Array

ONE = 0
WEIGHTLESS = ("sum", "product")
STEP_WEIGHTS = 3  # for each of a tree's steps: its source's position, its start and its steepness


class Layer(NamedTuple):
    """Neurons that read the same sources. csrc/kernels/layer.hpp defines the activations."""

    activation: str
    sources: Sequence[int]  # ascending; a bias is the weight on ONE
    width: int = 1
    shape: float = 0.0

    @property
    def weighs_sources(self) -> bool:
        """Whether a neuron's first weights multiply its sources."""
        return self.activation not in (*WEIGHTLESS, "lookup", "tree")

    @property
    def stride(self) -> int:
        """Weights per neuron: a table, a tree, or one per source and then Box-Cox's lambda."""
        if self.activation == "tree":
            return STEP_WEIGHTS * int(self.shape) + 2 ** int(self.shape)
        if self.activation == "lookup":
            return int(self.shape)
        if self.activation in WEIGHTLESS:
            return 0
        return len(self.sources) + (self.activation == "box_cox")


@dataclass(frozen=True, eq=False)
class Graph:
    """Layers with their weights. Derivatives are those of the first output."""

    n_inputs: int
    layers: Sequence[Layer]
    outputs: Sequence[int]
    weights: Array
    n_frozen: int = 0  # leading layers that are never fitted

    @cached_property
    def core(self) -> _core.Graph:
        return _core.Graph(self.n_inputs, self.layers, self.outputs, self.n_frozen)

    def __call__(self, X: Array, threads: int = 1) -> Array:
        """The outputs, as rows by outputs."""
        return self.core.predict(self.weights, X, threads)[0].T

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "core"}

    def with_weights(self, weights: Array) -> "Graph":
        """The same layers with these as their last weights. It shares the core's checked copy."""
        weights = np.concatenate([self.weights[: len(self.weights) - len(weights)], weights])
        graph = Graph(self.n_inputs, self.layers, self.outputs, weights, self.n_frozen)
        vars(graph)["core"] = self.core
        return graph

    def walk(self) -> Iterator[tuple[Layer, int, Array]]:
        """Each layer, the number of its first value, and its weights as neurons by stride."""
        value, weight = 1 + self.n_inputs, 0
        for layer in self.layers:
            stride = layer.stride
            end = weight + layer.width * stride
            yield layer, value, self.weights[weight:end].reshape(layer.width, stride)
            value, weight = value + layer.width, end


class Builder:
    """Assembles a Graph layer by layer."""

    def __init__(self, n_inputs: int) -> None:
        self.inputs = list(range(1, n_inputs + 1))
        self.layers: list[Layer] = []
        self._weights: list[Array] = [np.empty(0)]
        self._n_values = n_inputs + 1

    def add(
        self, activation: str, sources: Sequence[int], weights: ArrayLike = (), shape: float = 0.0
    ) -> list[int]:
        """Add a neuron for each row of `weights`, and return their values' numbers."""
        rows = np.array(weights, dtype=float, ndmin=2)
        self._weights.append(rows.ravel())
        return self._append(Layer(activation, sources, len(rows), shape))

    def _append(self, layer: Layer) -> list[int]:
        self.layers.append(layer)
        self._n_values += layer.width
        return list(range(self._n_values - layer.width, self._n_values))

    def add_unordered(
        self, activation: str, sources: Sequence[int], weights: ArrayLike = (), shape: float = 0.0
    ) -> list[int]:
        """Like `add`, for sources in any order."""
        if sorted(sources) == sources:
            return self.add(activation, sources, weights, shape)
        order = sorted(range(len(sources)), key=sources.__getitem__)
        rows = np.array(weights, dtype=float, ndmin=2)
        if activation == "tree":
            positions = step_positions(rows, int(shape), len(order))
            rows[:, : STEP_WEIGHTS * int(shape) : STEP_WEIGHTS] = np.argsort(order)[positions]
        elif rows.size:
            rows[:, : len(order)] = rows[:, order]
        return self.add(activation, [sources[i] for i in order], rows, shape)

    def add_lookup(self, source: int, tables: ArrayLike) -> list[int]:
        """Add a neuron for each row of `tables`, whose value is that row's entry number `source`.

        The value is 0 where the source is NaN, or is not the number of an entry.
        """
        return self.add("lookup", [source], tables, np.shape(tables)[-1])

    def graft(self, graph: Graph, inputs: Iterable[int]) -> list[int]:
        """Add a whole graph that reads `inputs`, and return its outputs' numbers."""
        values = [ONE, *inputs]
        if sorted(values) == values:  # then every layer's sources stay in order
            self._weights.append(graph.weights)
            for activation, sources, width, shape in graph.layers:
                values += self._append(
                    Layer(activation, [values[k] for k in sources], width, shape)
                )
        else:
            for layer, _, weights in graph.walk():
                sources = [values[source] for source in layer.sources]
                values += self.add_unordered(layer.activation, sources, weights, layer.shape)
        return [values[output] for output in graph.outputs]

    def build(self, outputs: Sequence[int], n_frozen: int = 0) -> Graph:
        weights = np.concatenate(self._weights)
        return Graph(len(self.inputs), list(self.layers), outputs, weights, n_frozen)


def step_positions(trees: Array, depth: int, n_sources: int) -> Array:
    """For each tree and step, its position among the layer's sources, or 0 if that is invalid."""
    positions = trees[:, : STEP_WEIGHTS * depth : STEP_WEIGHTS]
    return np.where(np.isin(positions, np.arange(n_sources)), positions, 0).astype(int)


def pruned(graph: Graph) -> Graph:
    """The same function, without the neurons and sources that cannot reach an output."""
    layers, kept = list(graph.walk()), []
    needed = {*range(1 + graph.n_inputs), *graph.outputs}
    for layer, first, weights in reversed(layers):
        if not (neurons := [k for k in range(layer.width) if first + k in needed]):
            continue
        sources, weights = (
            layer.sources,
            weights if len(neurons) == layer.width else weights[neurons],
        )
        if layer.weighs_sources and np.count_nonzero(weights) < weights.size:
            used = np.asarray(weights.any(axis=0))
            used[0] |= not used[: len(sources)].any()  # a layer must read something
            used[len(sources) :] = True
            sources, weights = list(compress(sources, used)), weights[:, used]
        needed.update(sources)
        kept.append((layer, sources, weights))
    number, builder = {value: k for k, value in enumerate(sorted(needed))}, Builder(graph.n_inputs)
    for layer, sources, weights in reversed(kept):
        builder.add(layer.activation, [number[k] for k in sources], weights, layer.shape)
    return builder.build([number[k] for k in graph.outputs])


def chained(first: Graph, second: Graph, frozen: bool = False) -> Graph:
    """`second` applied to the outputs of `first`, whose layers are frozen if asked."""
    builder = Builder(first.n_inputs)
    outputs = builder.graft(second, builder.graft(first, builder.inputs))
    return builder.build(outputs, frozen * len(first.layers))


def selected(graph: Graph, outputs: Iterable[int]) -> Graph:
    """The part of a graph that computes some of its outputs, which are given by position."""
    return pruned(replace(graph, outputs=[graph.outputs[i] for i in outputs]))
