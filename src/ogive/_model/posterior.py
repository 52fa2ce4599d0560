"""The joint distribution of one target at any rows: the source of intervals and draws.

The mean has a Gaussian posterior, whose covariance at some rows is F'F. The rows of F are:

- each member's own uncertainty about its weights, to first order;
- each member's distance from the average;
- the part of the members' predictions that the limits have cut off;
- a smooth random function for what all members miss, which grows to the target's own spread
  beyond the data.

A new observation adds the noise, and takes the shape of the fit's own errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive._util.typing import Array

from .target import Target

CHUNK_ROWS = 2048  # the rows whose features and factors are in memory at a time


def factors(target: Target, X: Array, threads: int) -> tuple[Array, Array]:
    """The members' average at some rows, and F in units of half the distance between the limits."""
    limits, features = target.limits, target.basis(X, threads).T
    weights, ratio = np.array([m.weight for m in target.members]), target.scale / (limits.half or 1)
    reads, distance = [features[m.reads].T for m in target.members], features[-1]
    pairs = list(zip(target.members, reads, strict=True))
    outputs = np.array([member.graph(own, threads)[:, 0] for member, own in pairs])
    wider, *limited = target.limiter(np.vstack([distance, outputs]).T).T
    mean = _column_sums(weights[:, None] * limited)

    parts = []
    for member, own in pairs:
        changes = np.nan_to_num(ratio * member.changes(own, threads)).clip(-1e100, 1e100)
        # A first-order change means nothing once it is larger than the limits.
        size = np.sqrt(_column_sums(changes**2))
        parts.append(changes * (member.weight**0.5 / np.maximum(size / wider, 1)))
    parts.append(target.disagreement * np.sqrt(weights)[:, None] * (limited - mean))
    if limits.widening:  # fixed limits are true bounds, so what they cut off is no uncertainty
        unlimited = (target.centre - limits.middle) / (limits.half or 1) + ratio * outputs
        cut = np.nan_to_num(unlimited - limited).clip(-10 * wider, 10 * wider)
        parts.append(_column_sums(weights[:, None] * cut)[None])
    unknown = ratio * np.hypot(target.misfit, -np.expm1(-distance))
    parts.append(unknown * target.waves(features.T, threads).T)
    return limits.middle + limits.half * mean, np.concatenate(parts)


def _column_sums(values: Array) -> Array:
    """Summed in order, so that a row gets the same bits alone as in a batch."""
    return sum(values, np.zeros(values.shape[1]))


@dataclass(frozen=True)
class Posterior:
    """The conditional mean at some rows or, if `noisy`, new observations there."""

    target: Target
    X: Array
    mean: Array
    from_missing: Array  # a standard deviation for each row, from inputs that were not given
    noisy: bool
    threads: int

    @cached_property
    def std(self) -> Array:
        if rare := self.noisy and self.target.noise.rare:
            return np.hypot(self._usual_std, rare.std(self._rare_shares))
        return self._usual_std

    def covariance(self) -> Array:
        F = np.hstack([own for _, own in self._factors()])
        covariance = F.T @ F * np.float64(self._unit) ** 2
        np.fill_diagonal(covariance, self.std**2)
        return covariance

    def quantile(self, score: float) -> Array:
        """Each row's quantile at the level where the normal distribution's is `score`."""
        return self._values(np.full(len(self.X), score))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Rows by draws. For a given `rng`, a draw of the mean is one function at any rows."""
        normals, smooth = None, np.empty((count, len(self.X)))
        for rows, F in self._factors():
            normals = rng.normal(size=(count, len(F))) if normals is None else normals
            smooth[:, rows] = normals @ F
        errors = self._unit * smooth + self._independent * rng.normal(size=smooth.shape)
        return self._values(errors / np.where(self._usual_std > 0, self._usual_std, 1), rng).T

    def _values(self, scores: Array, rng: np.random.Generator | None = None) -> Array:
        """The target's values at standard normal scores.

        With `rng`, rare outcomes occur at random. Without, they are the most extreme scores.
        """
        noise = self.target.noise
        if not self.noisy:
            return self.mean + self._usual_std * scores
        excess: Array | float = 0.0
        if noise.rare and rng:
            excess = noise.rare.split(rng.normal(size=scores.shape), self._rare_shares)[1]
        elif noise.rare:
            scores, excess = noise.rare.split(scores, self._rare_shares)
        return self.mean - self._excess + self._usual_std * noise.errors(scores) + excess

    @property
    def _unit(self) -> float:
        return self.target.limits.half

    def _chunks(self) -> Iterator[slice]:
        return (
            slice(first, first + CHUNK_ROWS) for first in range(0, max(len(self.X), 1), CHUNK_ROWS)
        )

    def _factors(self) -> Iterator[tuple[slice, Array]]:
        """F, for a few rows at a time.

        For the mean it includes the tail's F. An observation has the rare outcomes' own spread.
        """
        for rows in self._chunks():
            F = factors(self.target, self.X[rows], self.threads)[1]
            if (tail := self.target.tail) and not self.noisy:
                more = factors(tail, self.X[rows], self.threads)[1]
                F = np.vstack([F, more * (tail.limits.half / (self._unit or 1))])
            yield rows, F

    @cached_property
    def _excess(self) -> Array:
        """What rare outcomes add to the mean."""
        if not (tail := self.target.tail):
            return np.zeros(len(self.X))
        return np.concatenate([factors(tail, self.X[r], self.threads)[0] for r in self._chunks()])

    @cached_property
    def _rare_shares(self) -> Array:
        assert self.target.noise.rare
        return self.target.noise.rare.shares_at(self._excess)

    @cached_property
    def _independent(self) -> Array:
        """The standard deviation of the errors that are independent from row to row."""
        if not self.noisy:
            return self.from_missing
        return np.hypot(self.from_missing, self.target.noise.at(self.mean - self._excess))

    @cached_property
    def _usual_std(self) -> Array:
        """Each row's standard deviation, leaving out the rare outcomes."""
        variances = np.concatenate([_column_sums(F * F) for _, F in self._factors()])
        return np.hypot(self._unit * np.sqrt(variances), self._independent)
