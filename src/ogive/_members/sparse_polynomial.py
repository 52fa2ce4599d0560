"""A polynomial of any degree, whose few terms are chosen by forward selection."""

from dataclasses import dataclass
from math import comb

import numpy as np

from ogive._data.sample import Sample
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .polynomial import Orthonormal, Polynomial, all_terms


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
        self, bases: list[Orthonormal], rows: Sample, control: Control
    ) -> tuple[Array, float]:
        n, d, roots = len(rows.y), len(bases), np.sqrt(rows.weight)
        degree = max(k for k in range(1, 7) if k == 1 or comb(d + k, k) <= self.first_pool)
        pool = _Pool(bases, roots, self.most_pool)
        pool.add(np.r_[all_terms(bases, degree), *(k * np.eye(d, dtype=int) for k in range(3, 7))])
        residual, chosen, errors, criteria = roots * rows.y, [], [], []
        least = max(rows.pure_error.least, 1e-10)
        for k in range(min(self.most_terms, int(0.8 * n))):
            best = pool.best(residual) if k else 0
            if best is None or control.should_stop():
                break
            direction = pool.take(best)
            residual = residual - (direction @ residual) * direction
            chosen.append(pool.terms[best].copy())
            errors.append(max(residual @ residual / (n - k - 1), least))
            # The extended Bayesian information criterion, in nats.
            criteria.append(n / 2 * np.log(errors[-1]) + self.price * k * np.log(pool.size))
            if k - np.argmin(criteria) >= self.patience + k // 4 or errors[-1] == least:
                break
            steps = np.eye(d, dtype=int)
            pool.add(chosen[-1] + np.r_[steps, 2 * steps, -steps])
        if not criteria or not (last := int(np.argmin(criteria))):
            raise UnsuitedError("no term is worth its price")
        return np.array(chosen[: last + 1]), errors[last]


class _Pool:
    """Terms that may be chosen, with the part of each that the chosen ones do not span."""

    def __init__(self, bases: list[Orthonormal], roots: Array, capacity: int) -> None:
        self._bases, self._roots, self._seen = bases, roots, set[bytes]()
        self._levels = [len(basis.values) for basis in bases]
        self.terms, self.size = np.zeros((capacity, len(bases)), int), 0
        self._values = np.empty((capacity, len(roots)))
        self._squares, self._left = np.empty((2, capacity))
        self._spanned = np.empty((0, len(roots)))  # orthonormal

    def add(self, terms: Array) -> None:
        first = self.size
        for term in terms[((terms >= 0) & (terms < self._levels)).all(axis=1)]:
            if self.size < len(self.terms) and (key := term.tobytes()) not in self._seen:
                self._seen.add(key)
                self.terms[self.size], self.size = term, self.size + 1
        new = slice(first, self.size)
        values, terms = self._values[new], self.terms[new]
        values[:] = self._roots
        for basis, degrees in zip(self._bases, terms.T, strict=True):
            (own,) = degrees.nonzero()
            values[own] *= basis.values[degrees[own]]
        self._squares[new] = np.einsum("ij,ij->i", values, values)
        self._left[new] = self._squares[new] - np.sum((values @ self._spanned.T) ** 2, axis=1)

    def best(self, residual: Array) -> int | None:
        """The term that would lower the squared error most. Of two that tie, the lower degree."""
        left, degrees = self._left[: self.size], self.terms[: self.size].sum(axis=1)
        gains = (self._values[: self.size] @ residual) ** 2 / np.maximum(left, 1e-300)
        gains *= (left > 1e-9 * self._squares[: self.size]) * 0.98**degrees
        return int(gains.argmax()) if gains.max() > 0 else None

    def take(self, index: int) -> Array:
        """Add a term to the span. Returns the direction that it adds."""
        direction = self._values[index]
        for _ in range(2):  # the second removes what rounding left
            direction = direction - self._spanned @ direction @ self._spanned
        direction /= np.linalg.norm(direction)
        self._spanned = np.vstack([self._spanned, direction])
        self._left[: self.size] -= (self._values[: self.size] @ direction) ** 2
        return direction
