"""The next runs from the runs so far: what Optuna's sampler and `ogive suggest` share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive._util.threads import serial_blas
from ogive._util.typing import Array

from .acquisition import Limit
from .batch import Goal, next_points
from .design import design
from .goals import Goals, Limits
from .process import Process, fit_process
from .region import Region

LEAST_RESULTS = 3  # below which the runs only fill the region
MOST_RUNS = 400  # that a process is conditioned on: the best, and others at random
# The power on a run's chance of success. Above one, since nothing corrects the targets' predictions
# where runs fail, and those may promise large gains for ever.
FEAR_OF_FAILURE = 4.0


@dataclass(frozen=True)
class Campaign:
    """Finished runs, and what is wanted of their targets.

    `results` is runs by targets, with NaN where unknown. A run with no result at all has failed.
    """

    region: Region
    points: Array
    results: Array
    goals: Goals
    limits: Limits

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
            goal, rivals = self._goal(rng), taken[complete]
            return next_points(region, goal, n, rivals, pending, taken, rng)

    def _goal(self, rng: np.random.Generator) -> Goal:
        known = ~np.isnan(self.results)
        beliefs = {
            k: self._process(self.results[:, k], self.goals.get(k), rng)
            for k in sorted({*self.goals, *self.limits})
            if known[:, k].any()
        }
        goal = Goal.of(self.goals, self.limits, beliefs)
        if not (failed := ~known.any(axis=1)).any():
            return goal
        # Nothing can be learned where a run fails, so doubt there is no reason to go back.
        goal = goal.given(self.points[failed][-MOST_RUNS:])
        failure = self._process(failed.astype(float), None, rng)
        return replace(goal, limits=[*goal.limits, Limit(failure, -np.inf, 0.5, FEAR_OF_FAILURE)])

    def _process(self, y: Array, goal: str | float | None, rng: np.random.Generator) -> Process:
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) > MOST_RUNS:
            badness = y if goal == "min" else -y if goal == "max" else np.abs(y - float(goal or 0))
            best, rest = np.split(rows[np.argsort(badness[rows])], [MOST_RUNS // 2])
            rows = np.r_[best, rng.choice(rest, MOST_RUNS // 2, replace=False)]
        return fit_process(self._whole, self.points[rows], y[rows], rng)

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
