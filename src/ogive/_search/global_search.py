"""The best point of a region: random points, then mutations of the best, then gradient steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._util.typing import Array

from .local_search import Descent, Objective, Slopes
from .region import Region

MANY_VALUES = 20  # an axis with more is first treated as continuous, and then rounded


class Ranked(NamedTuple):
    """Points, the best first. Those that meet the limits come before any that do not."""

    points: Array
    scores: Array
    shortfalls: Array


def unlimited(score: Callable[[Array], Array]) -> Objective:
    return lambda points: (score(points), np.empty((len(points), 0)))


@dataclass(frozen=True)
class Climb:
    region: Region
    objective: Objective
    rng: np.random.Generator
    n_parents: int = 6
    spacing: float = 0.15  # between the parents, in the unit cube
    n_children: int = 160  # in each round
    n_rounds: int = 4
    n_descents: int = 2
    n_evaluations: int = 35  # in each descent
    slopes: Slopes | None = None  # in place of finite differences, where nothing constrains

    def __call__(self, starts: Array) -> Ranked:
        """`starts` must lie in the region."""
        ranked = self._evolved(self._ranked(starts), self.n_rounds)
        region, parents = self.region, self._apart(ranked, self.n_descents)
        numeric = ~region.categorical & (region.counts > MANY_VALUES)
        for free in numeric, np.isinf(region.counts):
            if free.any():
                descents = (Descent(region, self.objective, self.slopes, p, free) for p in parents)
                parents = region.settled(
                    np.array([own.end(self.n_evaluations) for own in descents])
                )
                ranked = self._ranked(parents[region.holds(parents)], ranked)
            if np.isinf(region.counts[numeric]).all():
                break
        smooth = np.isin(region.counts, (1, np.inf)).all() and not region.conditions
        # Otherwise a descent may have ended beside better points that it could not step to.
        return ranked if smooth else self._evolved(ranked, self.n_rounds // 2)

    def _ranked(self, points: Array, before: Ranked | None = None) -> Ranked:
        if before and not len(points):
            return before
        scores, margins = self.objective(points)
        parts = [points, np.nan_to_num(scores, nan=-np.inf), (-margins).clip(0).sum(axis=1)]
        if before:
            parts = [np.concatenate(pair) for pair in zip(before, parts, strict=True)]
        order = np.lexsort((-parts[1], parts[2]))[: self.n_parents * self.n_children // 3]
        return Ranked(*(part[order] for part in parts))

    def _apart(self, ranked: Ranked, count: int) -> Array:
        """The best points that are not near a better one."""
        points = ranked.points
        chosen: list[Array] = []
        while len(points) and len(chosen) < count:
            chosen.append(points[0])
            squares = self.region.squared_distances(points, points[:1])[:, 0]
            points = points[squares > self.spacing**2]
        return np.array(chosen)

    def _evolved(self, ranked: Ranked, rounds: int) -> Ranked:
        for _ in range(rounds):
            parents = self._apart(ranked, self.n_parents)
            ranked = self._ranked(mutated(self.region, parents, self.n_children, self.rng), ranked)
        return ranked


def mutated(region: Region, best: Array, n: int, rng: np.random.Generator) -> Array:
    """`n` children of the `best` points, most of them of the first, less any that are not allowed.

    A child changes one axis, a few or all, by a step of any size from a thousandth of the range.
    """
    parents, d = best[(len(best) * rng.random(n) ** 2).astype(int)], best.shape[1]
    changed = rng.random((n, d)) < rng.choice([0, 2 / d, 1], (n, 1))
    varying = np.flatnonzero(region.counts >= min(region.counts.max(), 2))
    changed[np.arange(n), rng.choice(varying, n)] = True
    sizes = np.maximum(10 ** rng.uniform(-2.7, -0.3, (n, 1)), 0.7 / region.counts)
    moved = region.from_unit((region.to_unit(parents) + sizes * rng.normal(size=(n, d))).clip(0, 1))
    # A lone change is often a fresh value, which can jump to another valley of that axis.
    afresh = region.categorical | ((changed.sum(axis=1) == 1) & (rng.random(n) < 0.6))[:, None]
    children = np.where(afresh, region.spread(rng.random((n, d))), moved)
    children = region.settled(np.where(changed, children, parents))
    return children[region.holds(children)]
