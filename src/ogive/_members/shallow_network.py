"""Fitting a narrow member by evidence, with any solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ogive import _core
from ogive._data.sample import Sample
from ogive._network.graph import Graph, Layer, chained, selected
from ogive._network.solvers import Squares
from ogive._util.runner import Control
from ogive._util.typing import Array

from .architecture import Architecture, Prior
from .protocol import Draws, Fit, laplace, unevenness

# MacKay's noise estimate takes one row for each determined weight, which overfits small samples.
ROWS_PER_WEIGHT = 1.5
STEPS = {"lm": 2, "trf": 3, "trust-krylov": 3, "BFGS": 15, "L-BFGS-B": 30}  # between updates
# A round is the last if it moves the evidence by less than this, for each row up to a limit.
SETTLED_NATS_PER_ROW, SETTLED_ROWS = 2e-4, 5000
# Laplace's evidence treats the learned variances as known, and sees only one of the many
# equivalent minima. These nats correct it, for each variance in use and each determined weight.
# The credit levels off, since members with very many weights overfit in ways that it also misses.
VARIANCE_PRICE, WEIGHT_CREDIT, CREDITED_WEIGHTS = 0.7, 1.1, 50
# The curvature is measured on at most this many rows for each weight, which bounds a step's cost.
CURVATURE_ROWS_PER_WEIGHT, LEAST_CURVATURE_ROWS = 12, 3000
NEW_VOICE = 0.03  # a new neuron's weights into old ones start at this share of their prior


class State(NamedTuple):
    graph: Graph
    scales: Array
    noise: float

    def walk(self) -> Iterator[tuple[Layer, int, Array, Array]]:
        """As Graph.walk, with each layer's scales after its weights."""
        scales = replace(self.graph, weights=self.scales).walk()
        return ((*own, S) for own, (*_, S) in zip(self.graph.walk(), scales, strict=True))


@dataclass(frozen=True)
class Narrow:
    """A candidate: an architecture, and how to fit it."""

    architecture: Architecture
    rounds: int = 25  # of updating the prior and the noise, then descending
    warm_up: int = 2  # descents before the first update
    noise: float = 0.1  # the variance to start from
    tails: float = 0.0  # Student's degrees of freedom, or 0 for Gaussian noise
    credit: float = 0.0  # nats of prior preference
    inputs: tuple[int, ...] | None = None  # those it reads, if not all

    def reads(self, sample: Sample) -> Array:
        return sample.up_to(self.architecture.last_kind, self.inputs)

    def n_weights(self, sample: Sample) -> int:
        return self.architecture.n_weights(sample.kind[self.reads(sample)])

    def resumed(self, rounds: int) -> "Narrow":
        return replace(self, rounds=rounds)

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        """Fit from a random start or from `state`. Raises FloatingPointError if that fails."""
        reads = self.reads(sample)
        graph, prior = self.architecture.build(sample.column[reads], sample.kind[reads])
        resumed = state is not None
        n, p = len(sample.y), len(graph.weights)
        normals = prior.starts * rng.normal(size=p)
        if state is None:
            scales = np.sqrt(prior.variances)
            state = State(replace(graph, weights=scales * normals), scales, self.noise)
        elif len(state.scales) < p:
            state = _widened(state, replace(graph, weights=normals))
        graph = state.graph

        if stream := sample.stream:
            basis = selected(stream.basis, reads)
            data = chained(basis, graph, frozen=True), stream.X, stream.y, stream.weight
        else:
            data = graph, sample.read(reads), sample.y, sample.weight
        out = self._run(*data, sample.count, prior, state, resumed, control)
        if not np.isfinite(out["evidence"]):
            raise FloatingPointError("the fit left the range of floating point")

        weights, scales, gamma = (out[key][-p:] for key in ("weights", "scales", "gamma"))
        graph, share = replace(graph, weights=weights), len(out["fitted"]) / n
        in_use = np.minimum(np.bincount(prior.groups.max(axis=0) + 1, gamma)[1:], 1).sum()
        credited = gamma.sum() / (1 + gamma.sum() / CREDITED_WEIGHTS)
        correction = self.credit - VARIANCE_PRICE * in_use + WEIGHT_CREDIT * credited
        precisions = out["precisions"][:n] * share

        def draw(draws: Draws) -> tuple[Array, Array]:
            features = sample.read(reads)
            directions, leverages = laplace(graph, features, sample.y, precisions, scales, draws)
            return directions, leverages / share

        return Fit(
            self.architecture.name,
            reads,
            graph,
            out["fitted"][:n].copy(),
            draw,
            evidence=out["evidence"],
            score=out["evidence"] + correction,
            noise=out["noise"],
            n_determined=gamma.sum(),
            leverage=gamma.sum() / sample.count,
            unevenness=unevenness(precisions, sample),
            state=State(graph, scales, out["noise"]),
        )

    def _run(
        self,
        graph: Graph,
        X: Array,
        y: Array,
        weight: Array,
        count: float,
        prior: Prior,
        state: State,
        resumed: bool,
        control: Control,
    ) -> dict[str, Any]:
        """The evidence loop, on a graph whose last weights are the member's."""
        n_frozen = len(graph.weights) - len(state.scales)

        def padded(values: Array, fill: int) -> Array:
            lead = np.full((*values.shape[:-1], n_frozen), fill, values.dtype)
            return np.concatenate([lead, values], axis=-1)

        rows = max(CURVATURE_ROWS_PER_WEIGHT * len(state.scales), LEAST_CURVATURE_ROWS)
        data = graph.core, X, y, weight, padded(state.scales, 0)
        problem = _core.Problem(*data, 1.0, rows, control.threads, control.should_stop)
        return problem.fit_by_evidence(
            graph.weights,
            padded(prior.variances, 1),
            padded(prior.groups, -1),
            padded(prior.strengths, 1),
            rounds=self.rounds,
            warm_up=1 if resumed else self.warm_up,
            steps=STEPS["lm"],
            noise=state.noise,
            damping=1.0,
            count=count,
            tails=self.tails,
            tolerance=SETTLED_NATS_PER_ROW * min(count, SETTLED_ROWS),
            rows_per_weight=ROWS_PER_WEIGHT,
            settled=resumed,
            descend=None if control.solver == "lm" else _descent(graph, X, y, control),
        )


def _widened(old: State, normals: Graph) -> State:
    """Nearly the same function on a graph with wider layers, whose weights are standard normal.

    New neurons take the old ones' learned scales, so they start on the inputs that matter.
    """
    weights = normals.weights.copy()
    new = State(replace(normals, weights=weights), np.empty_like(weights), old.noise)
    place = list(range(1 + normals.n_inputs))  # of each old value among the new
    new_layers = new.walk()
    for before, _, W, S in old.walk():
        # Only new products have layers of their own, which are passed over.
        after, first, new_W, new_S = next(
            n for n in new_layers if n[0].activation == before.activation
        )
        if before.stride:
            kept = np.searchsorted(after.sources, [place[source] for source in before.sources])
            kept = np.r_[kept, len(after.sources) : after.stride]
            typical = np.sqrt(np.mean(S**2, axis=0))
            new_S[:] = typical[len(before.sources) - 1]
            new_S[:, kept] = typical
            new_W *= new_S
            new_W[: len(W)] *= NEW_VOICE
            new_W[: len(W), kept], new_S[: len(W), kept] = W, S
        place += range(first, first + before.width)
    return new


def _descent(graph: Graph, X: Array, y: Array, control: Control) -> Callable[..., Array]:
    """One of scipy's methods, as the evidence loop's way down. Each layer is a block."""
    blocks = np.array([layer.width * layer.stride for layer in graph.layers])

    def descend(weights: Array, precisions: Array, scales: Array) -> Array:
        data = graph.core, X, y, precisions, scales
        problem = Squares(*data, 1.0, blocks, control.threads, control.should_stop)
        return problem.minimise(weights, control.solver, STEPS[control.solver], 1e-9).x

    return descend
