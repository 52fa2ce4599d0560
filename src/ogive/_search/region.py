"""The points that a search may visit."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ogive._util.typing import Array

from .axis import Axis
from .constraints import Condition, Linear
from .polytope import Polytope

MOST_TRIES = 200_000  # random points, before a region is taken to be empty


class InfeasibleError(ValueError):
    """No run meets all of the constraints and limits."""

    __module__ = "ogive"


class Region:
    """Axes with their constraints. Points are rows, with a number for each axis.

    `bounds`, if given, maps points to the least and greatest values that each may take.
    `relevance` says which axes a search should refine, if there are too many to refine all.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        constraints: Sequence[Linear | Condition] = (),
        bounds: Callable[[Array], tuple[Array, Array]] | None = None,
        relevance: Array | float = 0.0,
    ) -> None:
        self.axes, self._bounds, self.relevance = axes, bounds, relevance
        self.linear = [c for c in constraints if isinstance(c, Linear)]
        self.conditions = [c for c in constraints if isinstance(c, Condition)]
        self.lows, self.highs = np.array([(axis.low, axis.high) for axis in axes], float).T
        self.spans = np.where(self.highs > self.lows, self.highs - self.lows, 1.0)
        self.counts = np.array([axis.count for axis in axes], float)
        self.categorical = np.array([bool(axis.labels) for axis in axes])
        self._is_log = np.array([axis.log and axis.count > 1 for axis in axes])
        self._log = np.flatnonzero(self._is_log)
        self._log_spans = np.log(self.highs[self._log] / self.lows[self._log])
        self._discrete = [j for j, axis in enumerate(axes) if 1 < axis.count < np.inf]
        A = np.reshape([c.coefficients for c in self.linear], (-1, len(axes)))
        self.tied = (A != 0).any(axis=0) & (self.counts > 1)  # by the linear constraints

    def to_unit(self, points: Array) -> Array:
        """Each axis from 0 to 1, on its own scale."""
        U, log = (points - self.lows) / self.spans, self._log
        if len(log):
            U[:, log] = np.log((points[:, log] / self.lows[log]).clip(1e-30)) / self._log_spans
        return U

    def from_unit(self, U: Array) -> Array:
        points, log = self.lows + U * (self.highs - self.lows), self._log
        if len(log):
            points[:, log] = self.lows[log] * np.exp(U[:, log] * self._log_spans)
        return points

    def spread(self, shares: Array) -> Array:
        """From uniform numbers to points that are uniform along each axis."""
        points = self.from_unit(shares)
        for j in self._discrete:
            points[:, j] = self.axes[j].spread(shares[:, j])
        return points

    def squared_distances(
        self, points: Array, others: Array, weights: Array | float = 1.0
    ) -> Array:
        """Points by others. Two categories are as far apart as the ends of a range."""
        U, V = self.to_unit(points), self.to_unit(others)
        weights = weights * np.ones(len(self.axes))
        numeric = weights * ~self.categorical
        total = (U**2 @ numeric)[:, None] + V**2 @ numeric - 2 * U @ (V * numeric).T
        for j in np.flatnonzero(self.categorical):
            total += weights[j] * (U[:, j, None] != V[:, j])
        return total.clip(0)

    def bounds(self, points: Array) -> tuple[Array, Array]:
        if self._bounds:
            return self._bounds(points)
        return np.broadcast_to(self.lows, points.shape), np.broadcast_to(self.highs, points.shape)

    @cached_property
    def polytope(self) -> Polytope:
        """The linear constraints, on the tied axes scaled from 0 to 1."""
        A = np.array([c.coefficients for c in self.linear])
        ends = np.array([(c.low, c.high) for c in self.linear]).T - A @ self.lows
        A = (A * self.spans)[:, self.tied] if self.tied.any() else np.zeros((len(A), 1))
        sizes = np.abs(A).sum(axis=1)
        sizes[sizes == 0] = 1
        return Polytope(A / sizes[:, None], *(ends / sizes))

    def tied_part(self, points: Array) -> Array:
        return (points - self.lows)[:, self.tied] / self.spans[self.tied]

    def holds(self, points: Array) -> Array:
        """Whether each point obeys the constraints."""
        good = np.ones(len(points), bool)
        if self.tied.any():
            good = np.asarray(self.polytope.holds(self.tied_part(points)).all(axis=1))
        return self._meeting_conditions(points, good)

    def contains(self, points: Array, slack: float = 0.01) -> Array:
        """Whether each of some runs that were made is within the ranges and the conditions.

        A run's values are often rounded, so the ranges and linear constraints have some slack.
        """
        reach = slack * (self.highs - self.lows) + 1e-9 * np.abs(self.highs)
        good = ((points >= self.lows - reach) & (points <= self.highs + reach)).all(axis=1)
        if self.tied.any():
            good &= self.polytope.holds(self.tied_part(points), slack).all(axis=1)
        return self._meeting_conditions(points, good)

    def _meeting_conditions(self, points: Array, good: Array) -> Array:
        for condition in self.conditions:
            good[good] = condition.margin(points[good]) >= 0
        return good

    def settled(self, points: Array) -> Array:
        """The points moved onto the axes' values and, if they can be, the linear constraints."""
        lows, highs = self._pinned(points, *self.bounds(points))
        points, tied = points.clip(lows, highs), self.tied
        if tied.any():
            U, least, most = map(self.tied_part, (points, lows, highs))
            U = self.polytope.projected(U, least, most)
            # One axis is rounded at a time, so that the rest can make up for it.
            for j in sorted((j for j in self._discrete if tied[j]), key=self.counts.__getitem__):
                k, low, span = np.count_nonzero(tied[:j]), self.lows[j], self.spans[j]
                least[:, k] = most[:, k] = (self.axes[j].nearest(low + span * U[:, k]) - low) / span
                U = self.polytope.projected(U, least, most)
            points[:, tied] = self.lows[tied] + U * self.spans[tied]
            points = points.clip(lows, highs)  # so that a pin is met exactly
        for j in self._discrete:
            points[:, j] = self.axes[j].nearest(points[:, j])
        # A value that rounding has left a hair from an end of its range goes to that end.
        points = np.where(
            points < self.lows + 1e-12 * self.spans * ~self._is_log, self.lows, points
        )
        return np.where(points > self.highs - 1e-12 * self.spans, self.highs, points)

    def rebalanced(self, points: Array, free: Array) -> Array:
        """The points moved onto the linear constraints, if they can be, in their `free` cells."""
        if not (tied := self.tied).any():
            return points
        U, moved = self.tied_part(points), points.copy()
        U = self.polytope.projected(U, np.where(free[:, tied], 0, U), np.where(free[:, tied], 1, U))
        moved[:, tied] = self.lows[tied] + U * self.spans[tied]
        return np.where(free, moved, points)

    def _pinned(self, points: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
        """Bounds that hold a point which breaks a condition at its pins, the nearest first."""
        for condition in (own for own in self.conditions if own.pins):
            points, lows, highs = points.clip(lows, highs), lows.copy(), highs.copy()
            for j in self._discrete:
                points[:, j] = self.axes[j].nearest(points[:, j])
            axes, values = map(np.array, zip(*condition.pins, strict=True))
            for nearest in np.argsort(np.abs(points[:, axes] - values) / self.spans[axes]).T:
                broken = np.flatnonzero(condition.margin(points) < 0)
                cells = broken, axes[nearest[broken]]
                points[cells] = lows[cells] = highs[cells] = values[nearest[broken]]
        return lows, highs

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` random points that obey the constraints, and at least one."""
        self.require_consistent()
        found, size = np.empty((0, len(self.axes))), max(count, 256)
        for _ in range(max(MOST_TRIES // size, 1)):
            points = self._proposals(size, rng)
            found = np.vstack([found, points[self.holds(points)]])
            if len(found) >= count / 4:
                return found[:count]
        if not len(found):
            raise InfeasibleError(self._why_empty(points))
        return found

    def _proposals(self, count: int, rng: np.random.Generator) -> Array:
        points, tied = self.spread(rng.random((count, len(self.axes)))), self.tied
        if tied.any():
            inside = self.polytope.holds(self.tied_part(points)).all(axis=1)
            if inside.mean() > 0.05:  # so rejection is quick, and it keeps logarithmic scales
                return self.settled(points[inside])
            points[:, tied] = self.lows[tied] + self.polytope.draws(count, rng) * self.spans[tied]
        return self.settled(points)

    def require_consistent(self) -> None:
        """Raise if the linear constraints contradict each other or the ranges."""
        if self.linear and (rows := self.polytope.conflict()):
            labels = [*dict.fromkeys(self.linear[row].label for row in rows)]
            used = np.any([self.linear[row].coefficients for row in rows], axis=0)
            ranges = [
                f"{axis.name} is {axis.low:g}" + f" to {axis.high:g}" * (axis.count > 1)
                for axis, is_used in zip(self.axes, used, strict=True)
                if is_used
            ]
            raise InfeasibleError(
                f"no run can meet {' together with '.join(labels)}"
                + f", where {', '.join(ranges[:12])}" * bool(ranges)
            )

    def _why_empty(self, points: Array) -> str:
        labels = [c.label for c in self.linear] + [c.label for c in self.conditions]
        met = [np.ones(len(points), bool)] * len(self.linear)
        if self.tied.any():
            met = list(self.polytope.holds(self.tied_part(points)).T)
        met += [condition.margin(points) >= 0 for condition in self.conditions]
        never = [label for label, own in zip(labels, met, strict=True) if not own.any()]
        seldom = [label for label, own in zip(labels, met, strict=True) if not own.all()]
        blamed = " together with ".join(dict.fromkeys(never[:1] or seldom))
        return f"no run was found that meets {blamed}, among the values that the columns can take"
