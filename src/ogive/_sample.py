"""What members are fitted to, how the fits are run, and what they return."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._graph import Graph, selected
from ._rows import observations
from ._typing import Array

LEAST_NOISE = 1e-8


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


@dataclass(frozen=True)
class Control:
    """How to run a fit, as opposed to what to fit."""

    solver: str = "lm"
    threads: int = 1
    should_stop: Callable[[], bool] = lambda: False


class Draws(NamedTuple):
    """A request for draws from a member's posterior."""

    rng: np.random.Generator
    number: int
    threads: int


@dataclass(frozen=True)
class Fit:
    """A member fitted to a Sample."""

    name: str
    reads: Array  # the features that are its graph's inputs
    graph: Graph
    fitted: Array
    laplace: Callable[[Draws], tuple[Array, Array]]  # posterior directions, and rows' leverages
    evidence: float = 0.0
    score: float = 0.0  # the evidence, corrected for what its approximation misses
    noise: float = 0.0  # a variance
    n_determined: float = 0.0  # weights that the data determine
    leverage: float = 0.0  # the mean influence of a row on its own fitted value
    unevenness: float = 0.0  # the variance over the rows of the logarithm of the noise
    state: Any = None  # from which its candidate can resume

    def on(self, sample: Sample) -> "Fit":
        """The same fit, on a sample that may have more rows after those that it was fitted to."""
        if not (n_more := len(sample.y) - len(self.fitted)):
            return self

        def draw(draws: Draws) -> tuple[Array, Array]:
            directions, leverages = self.laplace(draws)
            return directions, np.pad(leverages, (0, n_more))

        return replace(self, fitted=self.graph(sample.read(self.reads))[:, 0], laplace=draw)


def unevenness(precisions: Array, sample: Sample) -> float:
    return float(np.log(precisions / sample.weight).var())


def fixed_fit(
    name: str, graph: Graph, sample: Sample, noise: float, n_rows: int | None = None
) -> Fit:
    """A graph that was fitted without a prior to the first `n_rows`, on all of the features.

    For its uncertainty, the prior is taken to be as wide as the weights that were found.
    """
    fitted = graph(sample.features)[:, 0]
    precisions = sample.weight / max(noise, LEAST_NOISE)
    precisions[n_rows or len(fitted) :] = 0
    n_frozen = sum(layer.width * layer.stride for layer in graph.layers[: graph.n_frozen])
    scales = np.maximum(np.abs(graph.weights), 1.0) * (np.arange(len(graph.weights)) >= n_frozen)

    def draw(draws: Draws) -> tuple[Array, Array]:
        # Rounding can leave a very sharp posterior short of positive definite.
        for loosening in 1e-3 ** np.arange(6):
            with suppress(FloatingPointError):
                data = graph, sample.features, sample.y, precisions * loosening, scales
                directions, leverages = laplace(*data, draws)
                return directions[:, n_frozen:], leverages
        raise FloatingPointError("the posterior is singular")

    return Fit(name, np.arange(graph.n_inputs), graph, fitted, draw, noise=noise)


def laplace(
    graph: Graph, X: Array, y: Array, precisions: Array, scales: Array, draws: Draws
) -> tuple[Array, Array]:
    """Draws from the Gaussian posterior around the graph's weights, and the rows' leverages."""
    problem = _core.Problem(graph.core, X, y, precisions, scales, threads=draws.threads)
    normals = draws.rng.normal(size=(draws.number, len(scales) + len(X)))
    return problem.laplace(graph.weights, normals)
