"""What members are fitted to, how the fits are run, and what they return."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from ._graph import Graph
from ._typing import Array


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
    stream: Stream | None = None  # if set, these rows are its first

    @property
    def count(self) -> float:
        return observations(self.weight)

    @property
    def n_inputs(self) -> int:
        return int(self.column.max(initial=-1)) + 1

    def up_to(self, last_kind: int, inputs: tuple[int, ...] | None = None) -> Array:
        """The features up to a kind, of some inputs or all."""
        wanted = self.kind <= last_kind
        return np.flatnonzero(wanted if inputs is None else wanted & np.isin(self.column, inputs))

    def read(self, reads: Array) -> Array:
        return self.features.T[reads].T

    def head(self, n: int) -> "Sample":
        return replace(self, features=self.features[:n], y=self.y[:n], weight=self.weight[:n])


def observations(weight: Array) -> float:
    """How many independent observations rows of these weights amount to."""
    return float(np.minimum(weight, 1).sum())


@dataclass(frozen=True)
class Control:
    """How to run a fit, as opposed to what to fit."""

    solver: str = "lm"
    threads: int = 1
    should_stop: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Fit:
    """A member fitted to a Sample."""

    name: str
    reads: Array  # the features that are its graph's inputs
    graph: Graph
    fitted: Array
    # Given a generator and a number of draws: posterior directions, and the rows' leverages.
    laplace: Callable[[np.random.Generator, int], tuple[Array, Array]]
    evidence: float = 0.0
    score: float = 0.0  # the evidence, corrected for what its approximation misses
    noise: float = 0.0  # a variance
    n_determined: float = 0.0  # weights that the data determine
    state: Any = None  # from which its candidate can resume


def laplace(
    graph: Graph,
    X: Array,
    y: Array,
    precisions: Array,
    scales: Array,
    rng: np.random.Generator,
    n_draws: int,
) -> tuple[Array, Array]:
    """Draws from the Gaussian posterior around the graph's weights, and the rows' leverages."""
    problem = _core.Problem(graph.core, X, y, precisions, scales)
    return problem.laplace(graph.weights, rng.normal(size=(n_draws, len(scales) + len(X))))
