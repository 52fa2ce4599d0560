"""Members that are polynomials: a response surface, or a sparse polynomial chaos expansion.

A term is a product of polynomials in single inputs, each orthonormal on the data. It is written as
its degree in each input.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit

SEARCH_ROWS = 1500  # on which the polynomials are made orthonormal, and terms are chosen


class Orthonormal(NamedTuple):
    """One input's polynomials of degree 0, 1, ..., as far as its values tell them apart."""

    to_unit: Array  # the bias and slope that give t, in [-1, 1]
    coefficients: Array  # polynomials by powers of t
    values: Array  # polynomials by rows

    @classmethod
    def of(cls, x: Array, degree: int) -> "Orthonormal":
        to_unit = np.array([-(x.max() + x.min()), 2]) / (np.ptp(x) or 1.0)
        Q, R = np.linalg.qr(np.vander(to_unit[0] + to_unit[1] * x, degree + 1, increasing=True))
        k = int(np.argmin(np.r_[np.abs(np.diag(R)) > 1e-6 * len(x) ** 0.5, False]))
        signs = np.sign(np.diag(R)[:k]) * len(x) ** 0.5
        return cls(to_unit, (np.linalg.inv(R[:k, :k]) * signs).T, (Q[:, :k] * signs).T)


class Expansion(NamedTuple):
    """What a polynomial resumes from."""

    terms: Array  # terms by inputs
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
            rows = sample.head(SEARCH_ROWS)
            bases = [Orthonormal.of(x, self._top_degree(len(reads))) for x in rows.read(reads).T]
            terms, noise = self._terms(bases, rows, control)
            start = State(self._graph(bases, terms), np.sqrt(self._prior(terms).variances), noise)
        else:
            terms, start = state
        prior, resumed, n_chosen = self._prior(terms), state is not None, self._n_searched(terms)
        fit = self.maximise_evidence(
            self.name(terms), reads, prior, start, sample, control, resumed, n_chosen
        )
        return replace(fit, state=Expansion(terms, fit.state))

    def _top_degree(self, n_inputs: int) -> int:
        return max(k for k in range(self.degree + 1) if comb(n_inputs + k, k) <= self.most_terms)

    def _terms(
        self, bases: list[Orthonormal], rows: Sample, control: Control
    ) -> tuple[Array, float]:
        """The terms, with the constant first, and the noise variance to start from."""
        terms = all_terms(bases, self._top_degree(len(bases)))
        if terms.sum(axis=1).max() < self.least_degree:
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

    def _graph(self, bases: list[Orthonormal], terms: Array) -> Graph:
        """Frozen layers that give the terms, and their sum with weights of zero."""
        builder, factors = Builder(len(bases)), []
        for source, basis, top in zip(builder.inputs, bases, terms.max(axis=0), strict=True):
            powers = [
                builder.add("power", [ONE, source], basis.to_unit, k + 1)[0] for k in range(top)
            ]
            mixing = basis.coefficients[1 : top + 1, : top + 1]
            factors.append(builder.add("identity", [ONE, *powers], mixing) if top else [])
        values = [ONE]
        for term in terms[1:].tolist():
            own = [factors[j][k - 1] for j, k in enumerate(term) if k]
            values += builder.add("product", own)
        n_frozen, activation = len(builder.layers), "box_cox" if self.link else "identity"
        return builder.build(
            builder.add(activation, values, np.zeros(len(values) + self.link)), n_frozen
        )


def all_terms(bases: list[Orthonormal], degree: int) -> Array:
    """Those up to a total degree that the inputs' levels allow, from the lowest."""
    d = len(bases)
    picks = np.array([*combinations_with_replacement(range(d + 1), degree)], int)
    terms = (picks[:, :, None] == np.arange(d)).sum(axis=1)
    terms = terms[(terms < [len(basis.values) for basis in bases]).all(axis=1)]
    return terms[np.argsort(terms.sum(axis=1), kind="stable")]
