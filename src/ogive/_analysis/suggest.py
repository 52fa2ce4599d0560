"""The next runs to make, from a fitted model's posterior or from its few rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive._search.acquisition import is_undominated
from ogive._search.batch import LARGEST_BATCH, Goal, next_points
from ogive._search.campaign import Campaign
from ogive._search.global_search import Climb
from ogive._search.goals import GivenLimits, parse_goals, parse_limits
from ogive._search.warp import Warp
from ogive._util import checks
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState
from ogive._util.warnings import collecting

from .domain import Domain
from .surrogate import Surrogate
from .training_runs import Runs

N_DRAWS = 128  # of the posterior, which stand for its covariance
TAPER = 0.12  # the length over which its correlations fade, as a share of the ranges
N_POINTS = 1500  # that stand for the whole region


def suggest(
    model: Surrogate,
    runs: Runs | None,
    n: int = 1,
    goal: Any = "max",
    *,
    target: int | str = 0,
    space: Any = None,
    constraints: Any = (),
    limits: GivenLimits = None,
    pending: Any = None,
    random_state: RandomState = 0,
) -> list[dict[str, Any]]:
    """See `Model.suggest`. If the model's `runs` are at hand, an optimum is sought from them."""
    n, rng = checks.integer(n, "n", 1, LARGEST_BATCH), checks.generator(random_state)
    names, domain = (
        [output.name for output in model.outputs],
        Domain(model, space, constraints, boxed=False),
    )
    goals = parse_goals(goal, target, names, ("max", "min", "explore"))
    bounds, region = parse_limits(limits, names), domain.region
    waiting = domain.points([] if pending is None else pending, "pending")
    taken = domain.points_at(runs.X) if runs else waiting[:0]
    # A loop that keeps one seed would otherwise try the same random points at every step.
    rng = np.random.default_rng([int(rng.integers(2**63)), len(taken)])
    if runs and "explore" not in goals.values():
        campaign = Campaign(region, taken, runs.Y, goals, bounds)
        return domain.runs(campaign.next_points(n, waiting, rng))
    # A category that is new to the model is a run worth suggesting, and no cause for a warning.
    with serial_blas(), collecting():
        pool, seed = region.draws(max(N_POINTS, 3 * n), rng), int(rng.integers(2**63))
        beliefs = {
            k: _Belief(model.single(k), domain, seed, waiting[:0]) for k in {*goals, *bounds}
        }
        wanted = Goal.of(goals, bounds, beliefs)
        if "explore" in goals.values():
            (k,) = goals
            settled = np.vstack([taken[region.contains(taken)], waiting])
            return domain.runs(_most_telling(beliefs[k], wanted, pool, n, settled))
        # With no rows, the best that the model is sure of stands for the best run so far.
        best, floor = _surest(wanted, domain, pool, rng), np.full(len(goals), -np.inf)
        if wanted.aims and model.reached:
            ends = np.array([model.reached[k] for k in goals])
            floor = np.min(ends.T * [aim.sign for aim in wanted.aims], axis=0)
        return domain.runs(next_points(region, wanted, n, best, waiting, taken, rng, floor))


@dataclass(frozen=True, eq=False)
class _Belief:
    """A model's posterior, as it will be once the `pending` runs are in.

    The posterior has a low rank, so a few runs would seem to settle it everywhere. Its covariance
    is therefore tapered with distance, as in an ensemble Kalman filter.
    """

    model: Surrogate
    domain: Domain
    seed: int
    pending: Array

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.model.outputs[0].centre, self.model.outputs[0].scale or 1.0)

    @property
    def noise(self) -> float:
        return max(self.model.outputs[0].noise_std / self.warp.span, 1e-6)

    @cached_property
    def relevance(self) -> Array:
        varies = self.domain.region.counts > 1
        weights = varies * np.sqrt(self.model.outputs[0].relevance + 0.01 / len(varies))
        return weights / (weights.sum() or 1)

    def given(self, pending: Array) -> "_Belief":
        return replace(self, pending=np.vstack([self.pending, pending]))

    def at(self, points: Array) -> tuple[Array, Array]:
        mean, F = self.factor(points)
        variances = np.sum(F**2, axis=1)
        if len(self.pending):
            others, whiten = self._solved
            explained = (F @ others.T * self.taper(points, self.pending)) @ whiten.T
            variances = variances - np.sum(explained**2, axis=1)
        return mean, np.sqrt(variances.clip(1e-18))

    def factor(self, points: Array) -> tuple[Array, Array]:
        """The standardised mean, and F as points by draws, where F F' is its covariance."""
        X = self.domain.rows(points)
        mean = self.model.predict(X)
        draws = self.model.sample_y(X, N_DRAWS, self.seed, kind="mean")
        return self.warp(mean), (draws - mean[:, None]) / (self.warp.span * N_DRAWS**0.5)

    def taper(self, points: Array, others: Array) -> Array:
        """A Matern correlation."""
        squares = self.domain.region.squared_distances(points, others, self.relevance)
        r = np.sqrt(squares) / TAPER
        return (1 + r) * np.exp(-r)

    @cached_property
    def _solved(self) -> tuple[Array, Array]:
        """The pending runs' factor, and the inverse of their covariance's Cholesky factor."""
        F = self.factor(self.pending)[1]
        K = F @ F.T * self.taper(self.pending, self.pending)
        K += np.diag(self.noise**2 + 1e-9 * K.diagonal())
        return F, np.linalg.inv(np.linalg.cholesky(K))


def _surest(goal: Goal, domain: Domain, pool: Array, rng: np.random.Generator) -> Array:
    """The points whose pessimistic results are best, among those likely to meet the limits."""

    def pessimistic(points: Array) -> Array:
        moments = [(sign, *belief.at(points)) for belief, sign in goal.aims]
        return np.transpose([sign * mean + 2 * std for sign, mean, std in moments])

    def objective(points: Array) -> tuple[Array, Array]:
        margins = goal.log_chance(points) - np.log(0.8)
        return -pessimistic(points)[:, 0], margins[:, None][:, : len(goal.limits)]

    if goal.hit:
        return pool[np.argsort(goal.predicted(pool)[:, 0])[:20]]
    if len(goal.aims) == 1:
        return Climb(domain.region, objective, rng)(pool).points[:1]
    chances = goal.log_chance(pool)
    pool = pool[chances >= min(np.log(0.8), chances.max())]
    return pool[is_undominated(pessimistic(pool))]


def _most_telling(belief: _Belief, goal: Goal, pool: Array, n: int, pending: Array) -> Array:
    """Each next point takes the most from the posterior's variance, summed over the pool.

    With limits, a point counts in proportion to its chance of meeting them.
    """
    points = np.vstack([pending, np.unique(pool, axis=0)])
    F, chances = belief.factor(points)[1], goal.log_chance(points)
    taper = belief.taper(points, points)
    C, chances = F @ F.T * taper, np.exp(chances - chances.max()) + 1e-12
    C += 1e-12 * taper  # so that a model with no doubts fills the space
    noise = belief.noise**2 + 1e-6 * C.diagonal()
    uses, chosen = np.zeros(len(points)), []
    for step in range(len(pending) + n):
        k = step
        if step >= len(pending):
            gains = chances * np.einsum("i,ij,ij->j", chances, C, C) / (C.diagonal() + noise)
            chosen.append(k := int(np.where(uses == uses.min(), gains, -1).argmax()))
        uses[(points == points[k]).all(axis=1)] += 1
        C -= np.outer(C[k], C[k] / (C[k, k] + noise[k]))
    return points[chosen]
