"""A polynomial of any degree, whose few terms are chosen by forward selection."""

from dataclasses import dataclass
from math import comb

from ogive import _core
from ogive._data.sample import Sample
from ogive._util.runner import UnsuitedError
from ogive._util.typing import Array

from .polynomial import Polynomial, PolynomialTerms


@dataclass(frozen=True, kw_only=True)
class SparsePolynomial(Polynomial):
    """Each step adds the best term in a pool. That term's neighbours then join the pool."""

    degree: int = 14  # in any one input
    most_terms: int = 70
    first_pool: int = 350  # it starts with the highest total degree that has no more terms
    most_pool: int = 1200
    price: float = 0.8  # of a term, in units of the logarithm of the pool's size
    patience: int = 6  # terms that are tried past the best so far
    strengths: tuple[float, float, float] = (1.0, 10.0, 0.3)
    rounds: int = 12

    def _top_degree(self, n_inputs: int) -> int:
        return self.degree

    def _n_searched(self, terms: Array) -> int:
        return len(terms)

    def _terms(
        self, polynomials: _core.Polynomials, n_inputs: int, rows: Sample
    ) -> tuple[PolynomialTerms, float]:
        degree = max(k for k in range(1, 7) if k == 1 or comb(n_inputs + k, k) <= self.first_pool)
        chosen, noise = polynomials.select(
            rows.y,
            rows.weight,
            degree,
            self.most_pool,
            self.most_terms,
            self.price,
            self.patience,
            least_noise=max(rows.pure_error.least, 1e-10),
        )
        if len((terms := PolynomialTerms(*chosen)).degrees) < 2:
            raise UnsuitedError("no term is worth its price")
        return terms, noise
