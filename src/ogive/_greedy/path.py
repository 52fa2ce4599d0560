"""Barron's greedy approximation: the sequence of fits, one term longer each time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ogive._network.solvers import Squares
from ogive._util.typing import Array

from .dictionary import Product, normalised, sum_graph, term_values, with_weights
from .term_search import ProductSearch, RidgeSearch, TermProblem

UPDATES = ("relaxed", "correlation", "forward", "refit")
EXACT = 1e-15  # a standardised squared error that leaves nothing to fit
# The joint refit has a weak prior, without which terms cancel each other with huge coefficients.
REFIT_SCALE = 3.0
# Levenberg-Marquardt's cost is quadratic in the weights, so past this many L-BFGS-B takes over.
MAX_LM_WEIGHTS = 400
LM_STEPS, LBFGS_STEPS = 4, 60
ROWS_PER_WEIGHT, LEAST_ROWS = 3, 512  # the rows on which Levenberg-Marquardt measures curvature
REFIT_TOLERANCE = 1e-4


class Stage(NamedTuple):
    terms: Sequence[Product]
    coefficients: Array  # the intercept, then one for each term
    error: float  # the mean squared training error
    n_parameters: int


@dataclass(frozen=True)
class Greedy:
    """One greedy problem, in standardised units."""

    features: Array
    y: Array
    weight: Array  # with a mean of one
    search: RidgeSearch | ProductSearch
    update: str
    l1_bound: float | None
    threads: int
    should_stop: Callable[[], bool] = lambda: False

    def path(self) -> Iterator[Stage]:
        """The constant fit, then each further one, until the error is nil or no term helps."""
        values = np.empty((0, len(self.y)))  # of the stage's terms
        stage = self._solved([], values, None)
        yield stage
        while stage.error > EXACT and self.features.shape[1] and not self.should_stop():
            found = self.search.best(self._problem(stage, values), stage.terms)
            if not found.gain > 0:
                return
            term, own = self._normalised([found.term], term_values([found.term], self.features))
            values, relaxed = (
                np.concatenate([values, own]),
                self.update in ("relaxed", "correlation"),
            )
            stage = self._solved([*stage.terms, *term], values, stage if relaxed else None)
            stage, values = self._moved(stage, 1) or (stage, values)
            yield stage

    def refitted(self, stage: Stage, effort: int) -> Stage:
        """With the "refit" update, all of the terms moved together, if that lowers the error."""
        return moved[0] if (moved := self._moved(stage, effort)) else stage

    def _moved(self, stage: Stage, effort: int) -> tuple[Stage, Array] | None:
        """The better stage that a refit finds, if any, and its terms' values."""
        if self.update != "refit" or not stage.terms or stage.error <= EXACT:
            return None
        graph = sum_graph(stage.terms, stage.coefficients, self.features.shape[1])
        p, precisions = len(graph.weights), self.weight / stage.error
        scales = REFIT_SCALE * np.maximum(np.abs(graph.weights), 1)
        data = graph.core, self.features, self.y, precisions, scales
        rows = max(ROWS_PER_WEIGHT * p * effort, LEAST_ROWS, len(self.y) // 16)
        problem = Squares(*data, 1.0, np.array([p]), self.threads, curvature_rows=rows)
        method, steps = ("lm", LM_STEPS) if p <= MAX_LM_WEIGHTS else ("L-BFGS-B", LBFGS_STEPS)
        tolerance = REFIT_TOLERANCE / effort**2
        weights = problem.minimise(graph.weights, method, effort * steps, tolerance).x
        values = graph.with_weights(weights)(self.features).T[1:]
        terms, values = self._normalised(with_weights(stage.terms, weights), values)
        moved = self._solved(terms, values, None)
        return (moved, values) if moved.error < stage.error else None

    def _normalised(self, terms: Sequence[Product], values: Array) -> tuple[list[Product], Array]:
        norms = np.sqrt(values**2 @ self.weight / len(self.y))
        scaled = list(map(normalised, terms, norms.tolist()))
        changed = [new is not old for new, old in zip(scaled, terms, strict=True)]
        return scaled, values / np.where(changed, norms, 1)[:, None]

    def _problem(self, stage: Stage, values: Array) -> TermProblem:
        """The residual, and the span of what the update can adjust, which a term must add to."""
        roots = np.sqrt(self.weight)
        fitted = stage.coefficients[0] + stage.coefficients[1:] @ values
        bound_holds = self.l1_bound and np.abs(stage.coefficients[1:]).sum() > 0.999 * self.l1_bound
        if self.update == "correlation" or bound_holds or not stage.terms:
            free = values[:0]
        else:
            free = fitted[None] if self.update == "relaxed" else values
        spanned = _orthonormal(np.vstack([roots, free * roots]))
        return TermProblem(self.features, roots, roots * (self.y - fitted), spanned, self.threads)

    def _solved(self, terms: Sequence[Product], values: Array, old: Stage | None) -> Stage:
        """The best coefficients. Those of an `old` stage can only be rescaled together."""
        mixing = np.eye(len(terms))
        if old and old.terms:
            variation = np.abs(old.coefficients[1:]).sum() or 1.0
            mixing = np.array([[*old.coefficients[1:] / variation, 0], mixing[-1]])
        rows = np.vstack([mixing @ values, self.y])
        means = rows @ self.weight / len(self.y)
        rows = (rows - means[:, None]) * np.sqrt(self.weight)
        solution = _least_squares(rows, self.l1_bound)
        residuals = rows[-1] - solution @ rows[:-1]
        error = float(residuals @ residuals) / len(residuals)
        coefficients = np.append(means[-1] - solution @ means[:-1], solution @ mixing)
        return Stage(terms, coefficients, error, sum(map(self.search.n_parameters, terms)))


def _orthonormal(rows: Array) -> Array:
    """An orthonormal basis of the rows' span, leaving out what is within rounding of the rest."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = values > 1e-11 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ rows


def _least_squares(rows: Array, l1_bound: float | None) -> Array:
    """Regress the last row on the others, with the coefficients' L1 norm within the bound."""
    triangle = np.asarray(np.linalg.qr(rows.T, mode="r"))
    A, b = triangle[:, :-1], triangle[:, -1]
    solution = np.linalg.lstsq(A, b, rcond=1e-9)[0]
    if l1_bound is None or np.abs(solution).sum() <= l1_bound:
        return solution
    # The nearest point of the convex hull of +-bound * term. The distance is homogeneous in the
    # shares, so asking only that their sum be near one, and then rescaling, is exact.
    corners = (l1_bound * np.c_[A, -A] - b[:, None]) / np.linalg.norm(b)
    ones = np.ones(corners.shape[1])
    shares = nnls(np.vstack([corners, ones]), np.append(0 * b, 1), maxiter=100 * len(ones))[0]
    plus, minus = np.split(l1_bound * shares / shares.sum(), 2)
    return plus - minus
