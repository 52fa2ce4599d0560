"""A member whose terms are found greedily, and then fitted together by evidence."""

from dataclasses import dataclass, replace

import numpy as np

from ogive._data.features import LINEAR
from ogive._data.sample import Sample
from ogive._greedy.dictionary import COSINE, hinge, shapes_for, sum_graph
from ogive._greedy.path import Greedy
from ogive._greedy.term_count import by_penalty
from ogive._greedy.term_search import QUICK, ProductSearch, RidgeSearch
from ogive._network.graph import Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .architecture import Architecture, Prior
from .protocol import Fit
from .shallow_network import Narrow, State

PENALTY, MAX_TERMS = 0.2, 12  # lenient, since the evidence loop prunes
MAX_PRODUCT_INPUTS = 12  # past which the search for products costs more than it finds
STRENGTHS = 1.0, 0.5  # of the hyperprior on a variance for all weights, and on one for each


@dataclass(frozen=True)
class Terms(Architecture):
    """The architecture that a greedy fit arrived at."""

    graph: Graph | None = None
    label: str = ""

    @property
    def name(self) -> str:
        return self.label

    def build(self, column: Array, kind: Array) -> tuple[Graph, Prior]:
        assert self.graph
        ones = np.ones(len(self.graph.weights))
        groups = np.array([0 * ones, 1 + np.arange(len(ones))], np.int32)
        return self.graph, Prior(ones, ones, groups, np.outer(STRENGTHS, ones))


@dataclass(frozen=True)
class GreedyMember:
    """A candidate."""

    dictionary: str
    rounds: int = 12
    inputs: tuple[int, ...] | None = None  # those it reads, if not all

    def resumed(self, rounds: int) -> "GreedyMember":
        return replace(self, rounds=rounds)

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        """Fit afresh or from `state`. Raises FloatingPointError if that fails."""
        state = state or self._start(sample, rng, control)
        label = f"{len(state.graph.layers[-1].sources) - 1} greedy {self.dictionary} terms"
        terms = Terms(direct=LINEAR, graph=state.graph, label=label)
        return Narrow(terms, self.rounds, inputs=self.inputs).fit(sample, rng, control, state)

    def _start(self, sample: Sample, rng: np.random.Generator, control: Control) -> State:
        features = sample.read(sample.up_to(LINEAR, self.inputs))
        d = features.shape[1]
        search: RidgeSearch | ProductSearch
        if self.dictionary == "ridge":
            search = RidgeSearch(shapes_for("ridge", "auto", 1), QUICK, rng)
        elif d <= MAX_PRODUCT_INPUTS:
            search = ProductSearch([COSINE, hinge(1)], features, d, None)
        else:
            raise UnsuitedError("there are too many inputs")
        weight = sample.weight / sample.weight.mean()
        greedy = Greedy(features, sample.y, weight, search, "refit", None, 1, control.should_stop)
        stage = by_penalty(greedy, sample.count, PENALTY, MAX_TERMS)[-1]
        graph = sum_graph(stage.terms, stage.coefficients, d)
        graph = replace(graph, outputs=graph.outputs[:1])
        return State(graph, np.ones(len(graph.weights)), max(stage.error, 1e-6))
