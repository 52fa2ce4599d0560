"""The next runs from the runs so far: what Optuna's sampler and `ogive suggest` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive._util.threads import serial_blas
from ogive._util.typing import Array

from .acquisition import Aim, Limit
from .batch import Goal, next_points
from .design import design
from .gaussian_process import STRUCTURES, Process, fit_process
from .goals import Goals, Limits
from .kernel import Structure
from .region import Region

LEAST_RESULTS = 3  # below which the runs only fill the region
MOST_RUNS = 400  # that a process is conditioned on: the best, and others at random
# The power on a run's chance of success. Above one, since nothing corrects the targets' predictions
# where runs fail, and those may promise large gains for ever.
SUCCESS_POWER = 4.0
# Once so many runs are within this share of a valley's depth from the best, most further runs look
# for one that is deeper by a greater share.
N_ON_FLOOR, FLOOR, FAR_SHARE, AMBITION = 3, 3e-4, 2 / 3, 0.05


@dataclass(frozen=True)
class Campaign:
    """Finished runs, and what is wanted of their targets.

    `results` is runs by targets, with NaN where unknown. `failed` marks the runs to keep away
    from, which by default are those with no result at all.
    """

    region: Region
    points: Array
    results: Array
    goals: Goals
    limits: Limits
    failed: Array | None = None

    def next_points(self, n: int, pending: Array, rng: np.random.Generator) -> Array:
        region, taken = self.region, self.points
        complete = ~np.isnan(self.results[:, list(self.goals)]).any(axis=1)
        telling = (
            complete.sum() >= LEAST_RESULTS
            and np.ptp(np.nan_to_num(self.results[complete]), axis=0).any()
        )
        if not telling or (region.counts == 1).all():
            return design(region, n, rng, np.vstack([taken, pending]))
        with serial_blas():
            elsewhere = self._elsewhere(rng)
            n_far = rng.binomial(n, FAR_SHARE) if elsewhere else 0
            parts = [(self._goal(rng), n - n_far)] if n_far < n else []
            parts += [(elsewhere, n_far)] if elsewhere and n_far else []
            for goal, count in parts:
                goal = self._avoiding_failure(goal, rng)
                new = next_points(region, goal, count, taken[complete], pending, taken, rng)
                pending = np.vstack([pending, new])
        return pending[-n:]

    def _elsewhere(self, rng: np.random.Generator) -> Goal | None:
        """If the runs have found the floor of one valley: the goal of finding a much deeper one.

        A warp would magnify that floor, and the search would go on polishing it. So this process
        has none.
        """
        ((k, goal), *others) = self.goals.items()
        if others or self.limits or goal not in ("min", "max"):
            return None
        sign = 1 if goal == "min" else -1
        gaps = sign * self.results[:, k] - np.nanmin(sign * self.results[:, k])
        depth = np.nanquantile(gaps, 0.75)
        if np.sum(gaps < FLOOR * depth) < N_ON_FLOOR:
            return None
        process = self._process(self.results[:, k], goal, rng, [Structure(warped=False)])
        return Goal([Aim(process, sign)], ambition=AMBITION * depth)

    def _goal(self, rng: np.random.Generator) -> Goal:
        known = ~np.isnan(self.results)
        beliefs = {
            k: self._process(self.results[:, k], self.goals.get(k), rng)
            for k in sorted({*self.goals, *self.limits})
            if known[:, k].any()
        }
        return Goal.of(self.goals, self.limits, beliefs)

    def _avoiding_failure(self, goal: Goal, rng: np.random.Generator) -> Goal:
        failed = np.isnan(self.results).all(axis=1) if self.failed is None else self.failed
        if not failed.any():
            return goal
        # Nothing can be learned where a run fails, so doubt there is no reason to go back.
        goal = goal.given(self.points[failed][-MOST_RUNS:])
        failure = self._process(failed.astype(float), None, rng)
        return replace(goal, limits=[*goal.limits, Limit(failure, -np.inf, 0.5, SUCCESS_POWER)])

    def _process(
        self,
        y: Array,
        goal: str | float | None,
        rng: np.random.Generator,
        structures: Sequence[Structure] = STRUCTURES,
    ) -> Process:
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) > MOST_RUNS:
            badness = y if goal == "min" else -y if goal == "max" else np.abs(y - float(goal or 0))
            best, rest = np.split(rows[np.argsort(badness[rows])], [MOST_RUNS // 2])
            rows = np.r_[best, rng.choice(rest, MOST_RUNS // 2, replace=False)]
        return fit_process(self._whole, self.points[rows], y[rows], rng, structures)

    @cached_property
    def _whole(self) -> Region:
        """The axes, widened to hold every run. A column that is now fixed may have varied."""
        ends = zip(self.region.axes, self.points.min(axis=0), self.points.max(axis=0), strict=True)
        return Region(
            [
                replace(
                    a, low=min(a.low, low), high=max(a.high, high), log=a.log and low > 0, levels=()
                )
                for a, low, high in ends
            ]
        )
