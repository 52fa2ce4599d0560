"""An exact Gaussian process for the results of a few runs, with a structure drawn by evidence.

A saved Model must not give its rows away, and a search needs the opposite: a posterior that
passes through each run, and is sure of the target just there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack

from ogive._util.typing import Array

from .kernel import Evidence, Pairs, Parameters, Structure, covariance, jitter
from .polynomial_trend import chosen_terms, term_values
from .region import Region
from .warp import Warp, bent

STRUCTURES = (
    Structure(),
    Structure(smooth=True, additive=True, trend=True, price=2.0),
    Structure(terms=True, price=2.0),
)
TEMPERATURE = 2.0  # by which the evidence is divided, since no structure is true
MOST_SEARCHED = 120  # runs on which the parameters are chosen
MOST_PAIRS = 50_000  # of points, times the axes, at a time: so that they stay in the cache
CATEGORY_GAP = 0.3  # the squared distance between two categories, where a range's ends have 1


@dataclass(frozen=True, eq=False)
class Process:
    """A Belief about one target, given standardised values `z` at some points."""

    region: Region
    structure: Structure
    parameters: Parameters
    terms: Array
    warp: Warp
    points: Array
    z: Array

    @property
    def noise(self) -> float:
        return float(np.exp(self.parameters.noise[0] / 2))

    def at(self, points: Array) -> tuple[Array, Array]:
        if len(points) > 1 and len(points) * self.points.size > MOST_PAIRS:
            means, stds = zip(*map(self.at, np.array_split(points, 2)), strict=True)
            return np.concatenate(means), np.concatenate(stds)
        own, (whiten, weights) = _Places(self.region, points, self.terms), self._solved
        K = self._covariance(own.against(self._places)).reshape(len(points), -1)
        prior, explained = self._covariance(own.with_itself()), K @ whiten.T
        variances = prior - np.einsum("ij,ij->i", explained, explained)
        return K @ weights, np.sqrt(np.maximum(variances, jitter(prior)))

    def given(self, pending: Array) -> "Process":
        z = np.r_[self.z, self.at(pending)[0]]
        return replace(self, points=np.vstack([self.points, pending]), z=z)

    def _covariance(self, pairs: Pairs) -> Array:
        return covariance(self.structure, self.parameters, pairs)[0]

    @cached_property
    def _places(self) -> "_Places":
        return _Places(self.region, self.points, self.terms)

    @cached_property
    def _solved(self) -> tuple[Array, Array]:
        """The inverse of the covariance's Cholesky factor, and the weight on each point."""
        n = len(self.z)
        K = self._covariance(self._places.against(self._places)).reshape(n, n)
        K.flat[:: n + 1] += self.noise**2 + jitter(K.diagonal().max()) * max(n / 50, 1)
        whiten = lapack.dtrtri(cholesky(K, lower=True), lower=True)[0]
        return whiten, whiten.T @ (whiten @ self.z)


class _Places:
    """Points in the unit cube of the axes that vary."""

    def __init__(self, region: Region, points: Array, terms: Array) -> None:
        varies = region.counts > 1
        self.categorical = region.categorical[varies]
        self.U = np.ascontiguousarray(region.to_unit(points).T[varies]) - 0.5
        self.values = np.empty((len(points), 0))
        if len(terms):
            self.values = term_values(self.numeric, terms)

    @property
    def numeric(self) -> Array:
        return self.U[~self.categorical].T + 0.5

    def against(self, other: "_Places") -> Pairs:
        return self._pairs(self.U[:, :, None], other.U[:, None], self.values @ other.values.T)

    def with_itself(self) -> Pairs:
        return self._pairs(self.U, self.U, np.sum(self.values**2, axis=1))

    def triangle(self) -> Pairs:
        i, j = np.triu_indices(self.U.shape[1])
        return self._pairs(
            self.U.take(i, 1), self.U.take(j, 1), (self.values @ self.values.T)[i, j]
        )

    def _pairs(self, U: Array, V: Array, terms: Array) -> Pairs:
        squares, products = ((U - V) ** 2).reshape(len(U), -1), (U * V).reshape(len(U), -1)
        if self.categorical.any():
            differ = squares[self.categorical] > 0
            squares[self.categorical], products[self.categorical] = (
                CATEGORY_GAP * differ,
                ~differ / 12,
            )
        return Pairs(squares, products, terms.ravel())


def fit_process(
    region: Region,
    points: Array,
    y: Array,
    rng: np.random.Generator,
    structures: Sequence[Structure] = STRUCTURES,
) -> Process:
    """Fit each structure, and draw one with a chance that follows its evidence.

    So the suggestions vary between the structures for as long as the runs cannot tell them apart.
    """
    low, span = y.min(), np.ptp(y) or 1.0
    t, rows = (y - low) / span, np.sort(rng.permutation(len(y))[:MOST_SEARCHED])
    fits = []
    for structure in structures:
        terms, price = np.empty(0, int), 0.0
        if structure.terms:
            numeric = _Places(region, points[rows], terms).numeric
            if not (numeric.size and np.ptp(t[rows]) and len(rows) > 5):
                continue
            terms, price = chosen_terms(numeric, t[rows])
        pairs = _Places(region, points[rows], terms).triangle()
        parameters, evidence = Evidence(structure, pairs, t[rows]).maximised()
        fits.append(((evidence - price) / TEMPERATURE + rng.gumbel(), structure, parameters, terms))
    _, structure, parameters, terms = max(fits, key=lambda fit: fit[0])
    values = bent(t[rows], bend := float(parameters.bend[0]))[0]
    warp = Warp(low, span, bend, values.mean(), values.std() or 1.0)
    return Process(region, structure, parameters, terms, warp, points, warp(y))
