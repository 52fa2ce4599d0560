"""What a candidate is given to run with, what it returns, and its Laplace step."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ogive import _core
from ogive._data.rows import observations
from ogive._data.sample import Sample
from ogive._network.graph import Graph, chained, selected
from ogive._util.typing import Array

LEAST_NOISE = 1e-8
# Rounding can leave a very sharp posterior short of positive definite. It is then loosened.
LOOSENINGS = 1e-3 ** np.arange(6)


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

    def scored_on(self, sample: Sample, threads: int) -> "Fit":
        """The same, with the likelihood of all the later rows added to its evidence and score."""
        later, fit = slice(len(self.fitted), None), self.on(sample)
        fitted = fit.fitted[later]
        if stream := sample.stream:
            whole = chained(selected(stream.basis, self.reads), self.graph)
            fitted = whole(stream.X[later], threads)[:, 0]
        y, weight = sample.whole.y[later], sample.whole.weight[later]
        count = observations(weight, sample.counted)
        cost = 0.5 * (weight @ (y - fitted) ** 2 / self.noise + count * np.log(self.noise))
        return replace(fit, evidence=self.evidence - cost, score=self.score - cost)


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
        directions, leverages = laplace(graph, sample.features, sample.y, precisions, scales, draws)
        return directions[:, n_frozen:], leverages

    return Fit(name, np.arange(graph.n_inputs), graph, fitted, draw, noise=noise)


def laplace(
    graph: Graph, X: Array, y: Array, precisions: Array, scales: Array, draws: Draws
) -> tuple[Array, Array]:
    """Draws from the Gaussian posterior around the graph's weights, and the rows' leverages."""
    normals = draws.rng.normal(size=(draws.number, len(scales) + len(X)))
    for loosening in LOOSENINGS:
        with suppress(FloatingPointError):
            data = graph.core, X, y, loosening * precisions, scales
            return _core.Problem(*data, threads=draws.threads).laplace(graph.weights, normals)
    raise FloatingPointError("the posterior is singular")
