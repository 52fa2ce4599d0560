"""The best point of a region: random points, then mutations of the best, then gradient steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ogive._util.typing import Array

from .region import Region

# From points to their scores, which should be high, and to margins as points by limits. A margin
# is zero or above where its limit holds. Both should be of about unit size.
Objective = Callable[[Array], tuple[Array, Array]]

STEP = 1e-6  # of a finite difference, as a share of the axis
MANY_VALUES = 20  # an axis with more is first treated as continuous, and then rounded
MOST_FREE = 40  # axes in a descent by finite differences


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
    n_steps: int = 25  # of each descent
    # The score's gradient at one point, in place of finite differences. Only without limits.
    slopes: Callable[[Array], Array] | None = None

    def __call__(self, starts: Array) -> Ranked:
        """`starts` must lie in the region."""
        ranked = self._evolved(self._ranked(starts), self.n_rounds)
        region, parents = self.region, self._apart(ranked, self.n_descents)
        numeric = ~region.categorical & (region.counts > MANY_VALUES)
        for free in numeric, np.isinf(region.counts):
            if free.any():
                parents = region.settled(np.array([self._descended(p, free) for p in parents]))
                ranked = self._ranked(parents[region.holds(parents)], ranked)
            if np.isinf(region.counts[numeric]).all():
                break
        smooth = np.isin(region.counts, (1, np.inf)).all() and not region.conditions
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
            points = points[
                self.region.squared_distances(points, points[:1])[:, 0] > self.spacing**2
            ]
        return np.array(chosen)

    def _evolved(self, ranked: Ranked, rounds: int) -> Ranked:
        for _ in range(rounds):
            parents = self._apart(ranked, self.n_parents)
            ranked = self._ranked(mutated(self.region, parents, self.n_children, self.rng), ranked)
        return ranked

    def _descended(self, start: Array, free: Array) -> Array:
        """A local optimum in the free axes, which may break a constraint that is not smooth."""
        from scipy.optimize import Bounds, minimize

        region, origin = self.region, self.region.to_unit(start[None])
        constrained = self._measure(start[None]).shape[1] > 1
        exact = self.slopes is not None and not (constrained or any(a.log for a in region.axes))
        if not exact and free.sum() > MOST_FREE:
            priority = np.where(free, self.region.relevance + 1e-9 * self.rng.random(len(free)), -1)
            free = np.isin(np.arange(len(free)), np.argsort(-priority)[:MOST_FREE])

        def points_at(shares: Array) -> Array:
            U = origin.repeat(len(shares), axis=0)
            U[:, free] = shares
            return np.where(free, region.from_unit(U), start)

        @lru_cache(maxsize=1)
        def at(key: bytes) -> tuple[Array, Array]:
            """The cost and then each constraint, and their gradients."""
            shares = np.frombuffer(key).clip(0, 1)
            if self.slopes and exact:
                point = points_at(shares[None])
                return self._measure(point)[0], -(self.slopes(point) * region.spans)[None, free]
            steps = np.where(shares > 0.5, -STEP, STEP)
            values = self._measure(points_at(np.vstack([shares, shares + np.diag(steps)])))
            return values[0], (values[1:] - values[0]).T / steps

        def part(rows: Array | int, order: int) -> Callable[[Array], Array]:
            return lambda shares: at(shares.tobytes())[order][rows].copy()

        first = origin[0, free].clip(0, 1)
        rows = 1 + np.flatnonzero(at(first.tobytes())[1][1:].any(axis=1))  # that the axes affect
        equal = rows <= len(self._sides[0])
        constraints = [
            {"type": kind, "fun": part(own, 0), "jac": part(own, 1)}
            for kind, own in (("eq", rows[equal]), ("ineq", rows[~equal]))
            if len(own)
        ]
        lows, highs = (region.to_unit(ends)[0, free] for ends in region.bounds(start[None]))
        shares = minimize(
            part(0, 0),
            first.clip(lows, highs),
            jac=part(0, 1),
            method="SLSQP" if constraints else "L-BFGS-B",
            bounds=Bounds(lows, highs),
            constraints=constraints,
            options={"maxiter": self.n_steps, "ftol": 1e-9}
            | ({} if constraints else {"maxfun": 2 * self.n_steps}),
        ).x
        return points_at(np.where(np.isfinite(shares), shares, first)[None])[0]

    @property
    def _sides(self) -> tuple[Array, Array, Array]:
        """The linear constraints that are equalities, that have a low end, and a high end."""
        if not self.region.tied.any():
            return (np.empty(0, int),) * 3
        low, high = self.region.polytope.low, self.region.polytope.high
        loose = low < high
        return tuple(
            map(np.flatnonzero, (~loose, loose & (low > -np.inf), loose & (high < np.inf)))
        )  # type: ignore[return-value]

    def _measure(self, points: Array, slack: float = 1e-6) -> Array:
        """Points by: the cost, what must be zero, and what must not be negative."""
        region, (scores, margins) = self.region, self.objective(points)
        parts = [-scores]
        if region.tied.any():
            polytope, (equal, above, below) = region.polytope, self._sides
            values = region.tied_part(points) @ polytope.A.T
            parts += [
                (values - polytope.low)[:, np.r_[equal, above]],
                (polytope.high - values)[:, below],
            ]
        parts += [c.margin(points) - slack for c in region.conditions if c.smooth]
        return np.nan_to_num(np.column_stack([*parts, margins - slack]), posinf=1e9, neginf=-1e9)


def mutated(region: Region, best: Array, n: int, rng: np.random.Generator) -> Array:
    """`n` children of the `best` points, most of them of the first, less any that are not allowed.

    A child changes one axis, a few or all, by a step of any size from a thousandth of the range.
    """
    parents, d = best[(len(best) * rng.random(n) ** 2).astype(int)], best.shape[1]
    changed = rng.random((n, d)) < rng.choice([0, 2 / d, 1], (n, 1))
    changed[
        np.arange(n), rng.choice(np.flatnonzero(region.counts >= min(region.counts.max(), 2)), n)
    ] = True
    sizes = np.maximum(10 ** rng.uniform(-2.7, -0.3, (n, 1)), 0.7 / region.counts)
    moved = region.from_unit((region.to_unit(parents) + sizes * rng.normal(size=(n, d))).clip(0, 1))
    # A lone change is often a fresh value, which can jump to another valley of that axis.
    afresh = region.categorical | ((changed.sum(axis=1) == 1) & (rng.random(n) < 0.6))[:, None]
    children = np.where(afresh, region.spread(rng.random((n, d))), moved)
    children = region.settled(np.where(changed, children, parents))
    return children[region.holds(children)]
