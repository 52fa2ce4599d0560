"""Members that are polynomials: a response surface, or a sparse polynomial chaos expansion.

A term is a product of polynomials in single inputs, each orthonormal on the data. It is written as
its degree in each input.
"""

from dataclasses import dataclass, replace
from math import comb
from typing import Any, NamedTuple

import numpy as np

from ogive import _core
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Graph, Layer
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit
from .working_response import as_least_squares

SEARCH_ROWS = 1500  # on which the polynomials are made orthonormal, and terms are chosen


class PolynomialTerms(NamedTuple):
    """As the core gives them. csrc/members/polynomial.hpp has the details."""

    degrees: Array  # terms by inputs, with the constant first
    layers: list[Any]  # whose last values are the other terms
    weights: Array
    last_value: int


class Expansion(NamedTuple):
    """What a polynomial resumes from."""

    degrees: Array
    prior: Prior
    state: State


@dataclass(frozen=True, kw_only=True)
class Polynomial(EvidenceCandidate):
    """All of the terms up to a degree, with prior variances learned for each degree and input."""

    degree: int = 12  # or the highest for which there are not too many terms
    most_terms: int = 160
    least_degree: int = 2  # below which it would only repeat another member
    warped: bool = False  # whether it reads a skewed input on a logarithmic scale
    link: bool = False  # whether its output goes through a Box-Cox link
    # Strengths of the hyperprior on a variance for each type of term, such as the products of two
    # inputs; for the terms that start or end with each input; and for each term alone.
    strengths: tuple[float, float, float] = (0.3, 1.0, 2.0)
    rows_per_weight: float = 1.0
    warm_up: int = 1
    initial_noise: float = 0.03

    def name(self, terms: Array) -> str:
        degree = terms.sum(axis=1).max()
        whole = "quadratic" if self.degree == 2 else f"polynomial of degree {degree}"
        whole = "sparse " * (self.strengths[-1] < 1) + whole
        return f"link({whole})" if self.link else whole

    def n_weights(self, sample: Sample) -> float:
        return self.most_terms

    def fit(
        self,
        sample: Sample,
        rng: np.random.Generator,
        control: Control,
        state: Expansion | None = None,
    ) -> Fit:
        reads = (
            sample.up_to(Kind.WARPED, self.inputs) if self.warped else sample.unwarped(self.inputs)
        )
        if state is None:
            rows = as_least_squares(sample.head(SEARCH_ROWS))
            polynomials = _core.Polynomials(rows.read(reads).T, self._top_degree(len(reads)))
            terms, noise = self._terms(polynomials, len(reads), rows)
            degrees, prior = terms.degrees, self._prior(terms.degrees)
            start = State(self._graph(terms), np.sqrt(prior.variances), noise)
        else:
            degrees, prior, start = state
        resumed, n_chosen = state is not None, self._n_searched(degrees)
        fit = self.maximise_evidence(
            self.name(degrees), reads, prior, start, sample, control, resumed, n_chosen
        )
        return replace(fit, state=Expansion(degrees, prior, fit.state))

    def _top_degree(self, n_inputs: int) -> int:
        return max(k for k in range(self.degree + 1) if comb(n_inputs + k, k) <= self.most_terms)

    def _terms(
        self, polynomials: _core.Polynomials, n_inputs: int, rows: Sample
    ) -> tuple[PolynomialTerms, float]:
        """The terms, and the noise variance to start from."""
        terms = PolynomialTerms(*polynomials.up_to(self._top_degree(n_inputs)))
        if terms.degrees[-1].sum() < self.least_degree:
            raise UnsuitedError("there are too many inputs, or too few levels")
        return terms, self.initial_noise

    def _n_searched(self, terms: Array) -> int:
        return 0

    def _prior(self, terms: Array) -> Prior:
        (p, d), degrees, involved = terms.shape, terms.sum(axis=1), terms > 0
        variances = 0.4 ** (degrees - 1.0) / np.bincount(degrees)[degrees] ** 0.8
        first, last = involved.argmax(axis=1), involved[:, ::-1].argmax(axis=1)
        types = degrees * 3 + involved.sum(axis=1).clip(1, 3)
        groups = np.array([types, first, last, np.arange(p)], np.int32)
        groups += np.cumsum([0, types.max() + 1, d, d], dtype=np.int32)[:, None]
        groups[:, 0], variances[0] = -1, 10.0
        by_type, by_input, by_term = self.strengths
        strengths = np.outer([by_type, by_input, by_input, by_term], np.ones(p))
        if not self.link:
            return Prior(variances, groups, strengths)
        return Prior(
            np.r_[variances, 1.0], np.c_[groups, groups[:, 0]], np.c_[strengths, strengths[:, 0]]
        )

    def _graph(self, terms: PolynomialTerms) -> Graph:
        """Frozen layers that give the terms, and their sum with weights of zero."""
        (p, d), end = terms.degrees.shape, terms.last_value + 1
        top = Layer("box_cox" if self.link else "identity", [ONE, *range(end - p + 1, end)])
        weights = np.concatenate([terms.weights, np.zeros(top.stride)])
        return Graph(d, [*map(Layer._make, terms.layers), top], [end], weights, len(terms.layers))
