"""The joint distribution of one target at any rows: the source of intervals and draws.

The mean has a Gaussian posterior, whose covariance at some rows is F'F. The rows of F are:

- each member's own uncertainty about its weights, to first order;
- each member's distance from the average;
- the part of the members' predictions that the limits have cut off;
- a smooth random function for what all members miss, which grows to the target's own spread
  beyond the data.

With a link, that holds on the link's inner scale. With an interpolant, it is conditioned on the
runs. A new observation adds the noise, and takes the shape of the fit's own errors or its Family.
Draws and intervals stop at the target's bounds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ogive._network.graph import Graph
from ogive._util.typing import Array

from .target import Member, Target

CHUNK_ROWS = 2048  # the rows whose features and factors are in memory at a time
FEW_ROWS = 32
_WIDENED: WeakKeyDictionary[Member, Graph | None] = WeakKeyDictionary()
_AT_RUNS: WeakKeyDictionary[Target, Array] = WeakKeyDictionary()


def factors(target: Target, X: Array, threads: int) -> tuple[Array, Array]:
    """The members' average at some rows, and F in units of half the distance between the limits."""
    if not (interpolant := target.interpolant):
        return _factors(target, X, threads)

    def with_residuals(X: Array) -> tuple[Array, Array]:
        mean, F = _factors(target, X, threads)
        return mean, np.vstack([F, interpolant.waves(X, threads).T / target.limits.half])

    # Matheron's rule: a draw less its own interpolant is a draw that is zero at the runs.
    if target not in _AT_RUNS:
        _AT_RUNS[target] = interpolant.solve(with_residuals(interpolant.runs)[1].T)
    mean, F = with_residuals(X)
    return mean, F - (interpolant.kernels(X, threads) @ _AT_RUNS[target]).T


def _factors(target: Target, X: Array, threads: int) -> tuple[Array, Array]:
    limits, features = target.limits, target.basis(X, threads).T
    weights, ratio = np.array([m.weight for m in target.members]), target.scale / (limits.half or 1)
    outputs, changes, distance = [], [], features[-1]
    for member in target.members:
        output, change = _output_and_changes(member, features[member.reads].T, threads)
        outputs.append(output)
        changes.append(change)
    wider, *limited = target.limiter(np.array([distance, *outputs]).T).T
    mean = _column_sums(weights[:, None] * limited)

    for weight, change in zip(weights, changes, strict=True):
        change *= ratio
        _confine(change, 1e100)
        # A first-order change means nothing once it is larger than the limits.
        change *= weight**0.5 / np.maximum(np.sqrt(_column_sums(change * change)) / wider, 1)
    parts = [*changes, target.disagreement * np.sqrt(weights)[:, None] * (limited - mean)]
    if limits.widening:  # fixed limits are true bounds, so what they cut off is no uncertainty
        unlimited = (target.centre - limits.middle) / (limits.half or 1) + ratio * np.array(outputs)
        _confine(cut := unlimited - limited, 10 * wider)
        parts.append(_column_sums(weights[:, None] * cut)[None])
    unknown = ratio * np.hypot(target.misfit, -np.expm1(-distance))
    parts.append(unknown * target.fourier_features(features.T, threads).T)
    average = limits.middle + limits.half * mean
    if target.monotone:  # where the rows disagree with a constraint, either may be wrong
        free, average = average, target.monotone(features[:-1].T, threads)[:, 0]
        _confine(apart := (free - average) / (limits.half or 1), 10 * wider)
        parts.append(apart[None])
    return average, np.concatenate(parts)


def _output_and_changes(member: Member, features: Array, threads: int) -> tuple[Array, Array]:
    """A member's output at some rows, and its `changes` there."""
    if member not in _WIDENED:
        _WIDENED[member] = _widened(member)
    if graph := _WIDENED[member]:
        values = graph(features, threads).T
        return values[0], values[1:]
    return member.graph(features, threads)[:, 0], member.changes(features, threads)


def _widened(member: Member) -> Graph | None:
    """The graph of the output and the changes, if only a last linear neuron is uncertain.

    That holds for Gaussian processes, polynomials and trees. Each change is then the same neuron
    with a row of the factor as its weights, so one forward pass gives them all.
    """
    graph, (rank, n_uncertain) = member.graph, member.factor.shape
    last, output, weights = [*graph.walk()][-1]
    linear = last.activation == "identity" and weights.shape == (1, n_uncertain)
    if not linear or graph.outputs[0] != output:
        return None
    layers = [*graph.layers[:-1], last._replace(width=1 + rank)]
    outputs = list(range(output, output + 1 + rank))
    return Graph(graph.n_inputs, layers, outputs, np.append(graph.weights, member.factor))


def _confine(values: Array, size: Array | float) -> None:
    """Clip to this size in place, with 0 for NaN. Both come from overflow far beyond the data."""
    values.clip(-size, size, out=values)
    values[np.isnan(values)] = 0


def _column_sums(values: Array) -> Array:
    """Summed in order, so that a row gets the same bits alone as in a batch."""
    if len(values) and values.shape[1] <= FEW_ROWS:  # the same sums, in one slower call
        return values.cumsum(axis=0)[-1]
    return sum(values, np.zeros(values.shape[1]))


def _reach(target: Target) -> Array:
    """The least and greatest average that the limits allow."""
    limits = target.limits
    is_free = limits.widening or target.monotone
    reach = np.inf if is_free else limits.half * (1 + limits.margin) * (1 - 1e-15)
    own = limits.middle + np.array([-reach, reach])
    return own + _reach(target.tail) if target.tail else own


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
        return self._with_rare_outcomes(self._usual_std)

    def covariance(self) -> Array:
        F = np.hstack([own for _, own in self._factors()])
        std = self._with_rare_outcomes(self._usual_std_of(F))
        F *= self._unit
        covariance = F.T @ F
        np.fill_diagonal(covariance, std**2)
        return covariance

    def quantile(self, score: float) -> Array:
        """Each row's quantile at the level where the normal distribution's is `score`."""
        return self._values(np.full(len(self.X), score), self._usual_std)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Rows by draws. For a given `rng`, a draw of the mean is one function at any rows."""
        normals, scores, std = None, np.empty((count, len(self.X))), np.empty(len(self.X))
        for rows, F in self._factors():
            normals = rng.normal(size=(count, len(F))) if normals is None else normals
            scores[:, rows], std[rows] = normals @ F, self._usual_std_of(F, rows)
        divisor = np.where(std > 0, std, 1)
        scores *= self._unit / divisor
        if self._independent.any():
            scores += self._independent / divisor * rng.standard_normal(scores.shape)
        return self._values(scores, std, rng).T

    def _values(
        self, scores: Array, usual_std: Array, rng: np.random.Generator | None = None
    ) -> Array:
        """The target's values at standard normal scores.

        With `rng`, rare outcomes occur at random. Without, they are the most extreme scores.
        """
        return self._unbounded(scores, usual_std, rng).clip(*self.target.bounds)

    def _unbounded(self, scores: Array, usual_std: Array, rng: np.random.Generator | None) -> Array:
        noise, link = self.target.noise, self.target.link
        if link and not self.noisy:
            average, secant = self._inside_link
            # The spread from missing inputs is known only as one of the mean, so it is capped.
            stds = np.minimum(usual_std / secant, 2 * self._unit)
            reach = _reach(replace(self.target, tail=None))
            return link((average + stds * scores).clip(*reach)) + self._excess
        if not self.noisy:
            return (self.mean + usual_std * scores).clip(*_reach(self.target))
        excess: Array | float = 0.0
        if noise.rare and rng:
            excess = noise.rare.split(rng.normal(size=scores.shape), self._rare_shares)[1]
        elif noise.rare:
            scores, excess = noise.rare.split(scores, self._rare_shares)
        if link and noise.family:
            from scipy.special import ndtr

            mean = (self.mean - self._excess - link.low) / link.span
            usual = noise.family.quantile(mean, (usual_std / link.span) ** 2, ndtr(scores))
            return link.low + link.span * usual + excess
        return self.mean - self._excess + usual_std * noise.errors(scores) + excess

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
            F = self._own_factors(rows)[2]
            if (tail := self.target.tail) and not self.noisy:
                more = factors(tail, self.X[rows], self.threads)[1]
                F = np.vstack([F, more * (tail.limits.half / (self._unit or 1))])
            yield rows, F

    def _own_factors(self, rows: slice) -> tuple[Array, Array | float, Array]:
        """The average, the slope of any link over its standard deviation, and F times that."""
        average, F = factors(self.target, self.X[rows], self.threads)
        if not (link := self.target.link):
            return average, 1.0, F
        secant = link.secant(average, self._unit * np.sqrt(_column_sums(F * F)))
        return average, secant, F * secant

    @cached_property
    def _inside_link(self) -> Array:
        return np.hstack([np.array(self._own_factors(rows)[:2]) for rows in self._chunks()])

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
        noise = self.target.noise_at(self.X, self.mean - self._excess, self.threads)
        return np.hypot(self.from_missing, noise)

    @cached_property
    def _usual_std(self) -> Array:
        """Each row's standard deviation, leaving out the rare outcomes."""
        return np.concatenate([self._usual_std_of(F, rows) for rows, F in self._factors()])

    def _usual_std_of(self, F: Array, rows: slice = slice(None)) -> Array:
        return np.hypot(self._unit * np.sqrt(_column_sums(F * F)), self._independent[rows])

    def _with_rare_outcomes(self, usual_std: Array) -> Array:
        if rare := self.noisy and self.target.noise.rare:
            return np.hypot(usual_std, rare.std(self._rare_shares))
        if (link := self.target.link) and link.activation == "logistic":
            share = ((self.mean - link.low) / link.span).clip(0, 1)  # which bounds its variance
            return np.minimum(usual_std, link.span * np.sqrt(share * (1 - share)))
        return usual_std
