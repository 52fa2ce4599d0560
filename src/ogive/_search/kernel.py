"""The covariance of a Gaussian process over a few runs, and the search for its parameters.

For points u and v in the unit cube, with D_j = (u_j - v_j)^2, it is a sum of:

    joint       a k(sum_j s_j D_j), where k is the Matern 5/2 or the squared exponential
    additive    sum_j b_j exp(-t_j D_j / 2)
    trend       c (1 + sum_j r_j (u_j - 1/2) (v_j - 1/2))^2, where r is s scaled to a fixed sum
    terms       e sum_m p_m(u) p_m(v), for a few chosen polynomials p
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import Bounds, minimize

from ogive._util.typing import Array

from .warp import bent


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Which parts a covariance has, and the prior on their parameters."""

    smooth: bool = False  # whether the joint part is the squared exponential
    additive: bool = False
    trend: bool = False
    terms: bool = False
    warped: bool = True
    price: float = 0.0  # taken from the logarithm of its evidence
    sharpness: float = 16.0  # the usual sum of the s_j
    spread: float = 1.5  # of their logarithms, whose prior has Student's tails
    n_steps: int = 30


class Parameters(NamedTuple):
    """Logarithms, but for the bend. A part that the structure lacks has none."""

    s: Array
    a: Array
    t: Array
    b: Array
    c: Array
    e: Array
    noise: Array  # a variance
    bend: Array  # of the target's Warp


class Pairs(NamedTuple):
    """What a covariance needs to know of each pair of points. The first axis is the columns."""

    squares: Array  # the D_j
    products: Array  # (u_j - 1/2) (v_j - 1/2)
    terms: Array | float  # the sum over the polynomials


def covariance(structure: Structure, p: Parameters, pairs: Pairs) -> tuple[Array, list[Array]]:
    """The covariance of each pair, and the pieces that its gradient needs."""
    s, a = np.exp(p.s), np.exp(p.a[0])
    distances = s @ pairs.squares
    if structure.smooth:
        joint = a * np.exp(-0.5 * distances)
        slope = -0.5 * joint
    else:
        r = np.sqrt(5 * distances)
        decay = a * np.exp(-r)
        joint, slope = decay * (1 + r + r * r / 3), -5 / 6 * decay * (1 + r)
    K, pieces = joint + 1.0, [joint, slope]
    if structure.additive:
        pieces.append(np.exp(-0.5 * np.exp(p.t)[:, None] * pairs.squares))
        K += np.exp(p.b) @ pieces[-1]
    if structure.trend:
        pieces.append(1 + 12 * s / s.sum() @ pairs.products)
        K += np.exp(p.c) * pieces[-1] ** 2
    if structure.terms:
        K += np.exp(p.e) * pairs.terms
    return K, pieces


def standardised(t: Array, untied: Array, bend: float) -> tuple[Array, float]:
    """The warped target with unit variance, and the logarithm of that map's slopes at `untied`."""
    values, slopes = bent(t, bend)[0], bent(untied, bend)[1]
    values = values - values.sum() / len(t)
    scale = np.sqrt(values @ values / len(t)) or 1.0
    return values / scale, np.log(slopes / scale).sum()


class Evidence:
    """The search for the Parameters, which scipy sees as one vector.

    `pairs` are those of the upper triangle, and `t` is the target scaled from 0 to 1.
    """

    def __init__(self, structure: Structure, pairs: Pairs, t: Array) -> None:
        self.structure, self.pairs, self.t = structure, pairs, t
        n, d = len(t), len(pairs.squares)
        rows, columns = np.triu_indices(n)
        self._cells, self._diagonal = rows * n + columns, np.flatnonzero(rows == columns)
        self._halves = np.where(rows == columns, 0.5, 1.0)
        # A warp could gain any evidence by stretching the scale at an end where values are tied.
        self._untied = t.copy()
        for end in 0, 1:
            if 1 < np.sum(t == end) < n:
                self._untied[t == end] = (end + t[t != end][np.abs(t[t != end] - end).argmin()]) / 2
        alone = not (structure.additive or structure.terms)
        # Each parameter's count, its prior's centre and width, and its bounds.
        table = {
            "s": (d, np.log(structure.sharpness / d), structure.spread, -12, 8),
            "a": (1, 0 if alone else -2, 2, -20, 9),
            "t": (d * structure.additive, 2.7, 1.0, -3, 8),
            "b": (d * structure.additive, -np.log(d), 1.5, -20, 12),
            "c": (int(structure.trend), -2, 3, -20, 9),
            "e": (int(structure.terms), -2, 2, -9, 5),
            "noise": (1, -8, 4, -21, 0.5),
            "bend": (1, 0, 1.5, -7 * structure.warped, 10 * structure.warped),
        }
        sizes, *rest = zip(*(table[name] for name in Parameters._fields), strict=True)
        self.centres, self.widths, *ends = (np.repeat(own, sizes).astype(float) for own in rest)
        self._bounds = Bounds(*ends)
        self._slices = [slice(*own) for own in pairwise(np.cumsum([0, *sizes]))]

    def parts(self, vector: Array) -> Parameters:
        return Parameters(*[vector[own] for own in self._slices])

    def maximised(self) -> tuple[Parameters, float]:
        """The most probable parameters, and the logarithm of their evidence times their prior."""
        start = self.centres.copy()
        self.parts(start).noise[:] = -10 if self.structure.terms else -5
        options = {"maxfun": self.structure.n_steps, "ftol": 1e-4, "maxcor": 20}
        found = minimize(
            self.cost, start, jac=True, method="L-BFGS-B", bounds=self._bounds, options=options
        )
        return self.parts(found.x), -found.fun - self.structure.price

    def cost(self, vector: Array, freedom: float = 3.0) -> tuple[float, Array]:
        """The negative logarithm of the evidence times the prior, and its gradient."""
        structure, pairs, p, n = self.structure, self.pairs, self.parts(vector), len(self.t)
        scores = (vector - self.centres) / self.widths
        total = (freedom + 1) / 2 * np.log1p(scores**2 / freedom).sum()
        gradient = (freedom + 1) * scores / (freedom + scores**2) / self.widths
        values, pieces = covariance(structure, p, pairs)
        values[self._diagonal] += np.exp(p.noise) + jitter(values[0])
        K = np.zeros((n, n))
        K.ravel()[self._cells] = values
        factor, failed = lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)
        if failed:  # a large finite cost lets the line search back off
            return 1e6, gradient
        y, log_jacobian = standardised(self.t, self._untied, p.bend[0])
        weights = lapack.dpotrs(factor, y, lower=True)[0]
        total += y @ weights / 2 + np.log(factor.diagonal()).sum() - log_jacobian

        # The cost's derivative by K is (K^-1 - weights weights') / 2.
        inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
        W = (inverse - weights[:, None] * weights).take(self._cells) * self._halves
        by, s = self.parts(gradient), np.exp(p.s)
        by.a[:] += W @ pieces[0]
        by.s[:] += s * (pairs.squares @ (W * pieces[1]))
        if structure.additive:
            by.b[:] += np.exp(p.b) * (pieces[2] @ W)
            by.t[:] -= np.exp(p.b + p.t) / 2 * ((pieces[2] * pairs.squares) @ W)
        if structure.trend:
            pulls, shares = np.exp(p.c) * W * pieces[-1], s / s.sum()
            by_share = 24 * pairs.products @ pulls
            by.c[:] += pulls @ pieces[-1]
            by.s[:] += shares * (by_share - shares @ by_share)
        if structure.terms:
            by.e[:] += np.exp(p.e) * (W @ pairs.terms)
        by.noise[:] += np.exp(p.noise) * W[self._diagonal].sum()
        further, its_jacobian = standardised(self.t, self._untied, p.bend[0] + 1e-7)
        by.bend[:] += (weights @ (further - y) - (its_jacobian - log_jacobian)) / 1e-7
        return total, gradient


def jitter(variance: Array) -> Array:
    """What is added to the noise, so that rounding leaves the covariance positive definite."""
    return 1e-12 * variance
