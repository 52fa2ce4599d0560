"""Choosing runs one after another, each as if those before it had come out as predicted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._util.typing import Array

from .acquisition import Aim, Belief, Improvement, Limit, log_chance_between
from .global_search import Climb, mutated, unlimited
from .goals import Goals, Limits
from .region import Region

Score = Callable[[Array], Array]
LARGEST_BATCH = 1000
N_RANDOM, N_NEARBY = 512, 256  # starting points: anywhere, and near the best runs
N_BEST = 5  # of those runs, for each aim
# The distance within which a run repels others of its batch. Many runs may all hit a value, so
# they are kept farther apart.
SPACING, HIT_SPACING = 0.01, 0.3
REPEAT = 1e-5  # the distance within which a run repeats another


@dataclass(frozen=True)
class Goal:
    """What the runs are for: to improve the `aims`, or else to `hit` a value, within limits."""

    aims: Sequence[Aim] = ()
    hit: tuple[Belief, float] | None = None
    limits: Sequence[Limit] = ()
    ambition: float = 0.0  # the least improvement that counts

    @classmethod
    def of(cls, goals: Goals, limits: Limits, beliefs: Mapping[int, Belief]) -> "Goal":
        signs: dict[str | float, int] = {"min": 1, "max": -1}
        hits = [(beliefs[k], goal) for k, goal in goals.items() if not isinstance(goal, str)]
        return cls(
            [Aim(beliefs[k], signs[goal]) for k, goal in goals.items() if goal in signs],
            hits[0] if hits else None,
            [Limit(beliefs[k], *ends) for k, ends in limits.items() if k in beliefs],
        )

    def given(self, pending: Array) -> "Goal":
        if not len(pending):
            return self
        return replace(
            self,
            aims=[aim._replace(belief=aim.belief.given(pending)) for aim in self.aims],
            limits=[limit._replace(belief=limit.belief.given(pending)) for limit in self.limits],
        )

    def log_chance(self, points: Array) -> Array:
        """That all of the limits hold."""
        return sum((limit.log_chance(points) for limit in self.limits), np.zeros(len(points)))

    def predicted(self, points: Array) -> Array:
        """Points by aims, each times its sign, so that less is better."""
        if self.hit:
            belief, value = self.hit
            return np.abs(belief.warp.inverse(belief.at(points)[0]) - value)[:, None]
        return np.transpose([sign * b.warp.inverse(b.at(points)[0]) for b, sign in self.aims])

    def score(self, results: Array) -> Score:
        """The worth of a run, beside the `results` of those that meet the limits."""
        if self.hit:
            belief, value = self.hit
            centre = float(belief.warp(value))
            width = max(belief.noise, 0.01)

            def gain(points: Array) -> Array:
                return log_chance_between(*belief.at(points), centre - width, centre + width)

        elif len(results):
            gain = Improvement(self.aims, results - self.ambition)
        else:  # the first task is to meet the limits
            return self.log_chance
        return lambda points: gain(points) + self.log_chance(points)


def next_points(
    region: Region,
    goal: Goal,
    n: int,
    rivals: Array,
    pending: Array,
    taken: Array,
    rng: np.random.Generator,
    floor: Array | float = -np.inf,
) -> Array:
    """`n` points that differ from each other, from those `pending` and from those `taken`.

    They try to improve on the `rivals`, none of whose results counts as better than `floor`.
    """
    pool = region.draws(N_RANDOM, rng)
    for _ in range(n):
        now, known = goal.given(pending), np.vstack([rivals, pending])
        results = now.predicted(known)
        results[: len(rivals)] = np.maximum(results[: len(rivals)], floor)
        allowed = region.contains(known) & (now.log_chance(known) > np.log(0.5))
        to_beat = results[allowed]
        if not allowed.any():  # so the runs must beat what a few random ones would give
            to_beat = now.predicted(pool[:N_BEST])[now.log_chance(pool[:N_BEST]) > np.log(0.5)]
        spacing = HIT_SPACING if goal.hit else SPACING
        score = _repelled(now.score(to_beat), region, pending, spacing)
        ranks = results.argsort(axis=0).argsort(axis=0).min(axis=1) + len(known) * ~allowed
        best = known[np.argsort(ranks)[: N_BEST * results.shape[1]]]
        nearby = mutated(region, best, N_NEARBY, rng)
        if goal.ambition:  # a climb would end in the corners, where the doubt is greatest
            found = pool[np.argsort(-score(pool))]
        else:
            found = Climb(region, unlimited(score), rng)(np.vstack([pool, nearby])).points
        new = _newest(region, np.vstack([found, pool]), np.vstack([taken, pending]))
        pending = np.vstack([pending, new])
    return pending[-n:]


def _repelled(score: Score, region: Region, others: Array, spacing: float) -> Score:
    def repelled(points: Array) -> Array:
        gaps = region.squared_distances(points, others) / spacing**2
        return score(points) + np.log(1e-300 - np.expm1(-gaps)).sum(axis=1)

    return repelled if len(others) else score


def _newest(region: Region, points: Array, known: Array) -> Array:
    """The first point that repeats no known one or, failing that, the fewest."""
    repeats = []
    for point in points:
        repeats.append(np.sum(region.squared_distances(known, point[None]) < REPEAT**2))
        if not repeats[-1]:
            break
    return points[np.argmin(repeats)]
