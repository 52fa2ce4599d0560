"""The part of the unit cube where low <= A u <= high: drawing from it, and moving into it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive._util.typing import Array

TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Polytope:
    A: Array  # each row's absolute values add up to one, or to zero
    low: Array
    high: Array

    def holds(self, U: Array, slack: float = TOLERANCE) -> Array:
        """Points by constraints."""
        values = U @ self.A.T
        return (values >= self.low - slack) & (values <= self.high + slack)

    def only(self, rows: list[int]) -> "Polytope":
        return Polytope(self.A[rows], self.low[rows], self.high[rows])

    def extreme(self, direction: Array) -> Array | None:
        """The point that is farthest in a direction, or None if there are no points."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        inside = LinearConstraint(self.A, self.low, self.high)
        return milp(-direction, constraints=inside, bounds=Bounds(0, 1)).x

    def conflict(self) -> list[int]:
        """Constraints that cannot all hold, though any fewer could. Empty if there are none."""
        rows, anywhere = list(range(len(self.A))), np.zeros(self.A.shape[1])
        if not rows or self.extreme(anywhere) is not None:
            return []
        for row in rows.copy():
            rest = [other for other in rows if other != row]
            if rest and self.only(rest).extreme(anywhere) is None:
                rows = rest
        return rows

    @cached_property
    def _corners(self) -> Array:
        """Vertices that span it. Each pair lies farthest apart in a direction not yet spanned."""
        d, rng = self.A.shape[1], np.random.default_rng(0)
        corners, settled = [], np.empty((d, 0))
        for _ in range(d):
            direction = np.linalg.qr(np.c_[settled, rng.normal(size=d)]).Q[:, -1]
            ends = np.array([self.extreme(direction), self.extreme(-direction)])
            corners.append(ends)
            chord = ends[0] - ends[1]
            settled = np.c_[settled, chord if chord @ direction > TOLERANCE else direction]
        return np.vstack(corners)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Nearly uniform points, by hit-and-run along the differences between other points.

        Those keep every equality, and suit a thin shape as well as a round one.
        """
        d = self.A.shape[1]
        U = rng.dirichlet(np.full(2 * d, 0.5), max(count, 4 * d)) @ self._corners
        loose = self.high - self.low > TOLERANCE
        A = np.vstack([np.eye(d), self.A[loose]])
        low, high = np.r_[np.zeros(d), self.low[loose]], np.r_[np.ones(d), self.high[loose]]
        for _ in range(20 + 2 * min(d, 20)):
            directions = U[rng.permutation(len(U))] - U[rng.permutation(len(U))]
            values, rates = U @ A.T, directions @ A.T
            moving = np.abs(rates) > TOLERANCE
            ends = (np.array([low - values, high - values])) / np.where(moving, rates, 1)
            first = np.where(moving, ends.min(axis=0), -3).max(axis=1).clip(-3, 0)
            last = np.where(moving, ends.max(axis=0), 3).min(axis=1).clip(0, 3)
            U = U + rng.uniform(first, last)[:, None] * directions
        return U[:count].clip(0, 1)

    def projected(self, U: Array, lows: Array, highs: Array) -> Array:
        """Each point moved a short way into the polytope, within its own bounds, if it can be.

        A constraint that was broken is then held at its edge, and so is a bound that was passed.
        """
        U, free = U.clip(lows, highs), highs > lows
        edges = np.full((len(U), len(self.A)), np.nan)
        for _ in range(min(sum(self.A.shape), 12)):
            values = U @ self.A.T
            nearest = values.clip(self.low, self.high)
            broken = np.abs(nearest - values) > TOLERANCE / 1000
            if not len(rows := np.flatnonzero(broken.any(axis=1) & free.any(axis=1))):
                break
            edges = np.where(broken | (self.low == self.high), nearest, edges)
            active = ~np.isnan(edges[rows])
            B = self.A * active[:, :, None] * free[rows, None, :]
            gram = B @ B.swapaxes(1, 2) + 1e-13 * np.eye(len(self.A))
            misses = np.where(active, edges[rows] - values[rows], 0)
            moved = U[rows] + (B * np.linalg.solve(gram, misses[..., None])).sum(axis=1)
            U[rows] = moved.clip(lows[rows], highs[rows])
            free[rows] &= np.abs(U[rows] - moved) < TOLERANCE
        return U
