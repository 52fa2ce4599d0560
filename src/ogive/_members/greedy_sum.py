"""A member whose terms are found greedily, and then fitted together by evidence."""

from dataclasses import dataclass, replace

import numpy as np

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._greedy.dictionary import COSINE, hinge, shapes_for, sum_graph
from ogive._greedy.path import Greedy
from ogive._greedy.term_count import by_penalty
from ogive._greedy.term_search import QUICK, ProductSearch, RidgeSearch
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit
from .working_response import as_least_squares


@dataclass(frozen=True, kw_only=True)
class GreedySum(EvidenceCandidate):
    """A short sum from one of Barron's dictionaries."""

    dictionary: str  # "ridge" or "product"
    rounds: int = 12
    penalty: float = 0.2  # for each term; it is lenient, since the evidence loop prunes
    max_terms: int = 12
    max_product_inputs: int = 12  # past which the search for products costs more than it finds
    # Of the hyperprior on a variance for all of the weights, and of that on one for each.
    strengths: tuple[float, float] = (1.0, 0.5)

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        reads = sample.up_to(Kind.WARPED, self.inputs)
        start = state or self._search(sample.read(reads), as_least_squares(sample), rng, control)
        ones = np.ones(len(start.scales))
        groups = np.array([0 * ones, 1 + np.arange(len(ones))], np.int32)
        prior = Prior(ones, groups, np.outer(self.strengths, ones))
        n_terms = len(start.graph.layers[-1].sources) - 1
        name = f"{n_terms} greedy {self.dictionary} terms"
        return self.maximise_evidence(
            name, reads, prior, start, sample, control, resumed=True, n_chosen=n_terms
        )

    def _search(
        self, features: Array, sample: Sample, rng: np.random.Generator, control: Control
    ) -> State:
        d = features.shape[1]
        search: RidgeSearch | ProductSearch
        if self.dictionary == "ridge":
            search = RidgeSearch(shapes_for("ridge", "auto", 1), QUICK, rng)
        elif d <= self.max_product_inputs:
            search = ProductSearch([COSINE, hinge(1)], features, d, None)
        else:
            raise UnsuitedError("there are too many inputs")
        weight = sample.weight / sample.weight.mean()
        greedy = Greedy(features, sample.y, weight, search, "refit", None, 1, control.should_stop)
        stage = by_penalty(greedy, sample.count, self.penalty, self.max_terms)[-1]
        graph = sum_graph(stage.terms, stage.coefficients, d)
        graph = replace(graph, outputs=graph.outputs[:1])
        return State(graph, np.ones(len(graph.weights)), max(stage.error, 1e-6))
