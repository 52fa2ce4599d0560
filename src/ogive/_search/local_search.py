"""Gradient steps from one point of a region to a local optimum."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from ogive._util.typing import Array

from .region import Region

# From points to their scores, which should be high, and to margins as points by limits. A margin
# is zero or above where its limit holds. Both should be of about unit size.
Objective = Callable[[Array], tuple[Array, Array]]
Slopes = Callable[[Array], Array]  # the score's gradient at one point

STEP = 1e-6  # of a finite difference, as a share of the axis
SLACK = 1e-6  # within a curved constraint, since the solver meets those only nearly
MOST_FREE = 40  # axes in a descent by finite differences


class _SpentError(Exception):
    """No evaluations are left. SLSQP has no such limit of its own."""


class Descent:
    """The `free` axes move, as shares of their ranges, and the others stay as in `start`.

    Whole numbers move as if they were continuous, and constraints that are not smooth are ignored.
    So the end must be settled and checked.
    """

    def __init__(
        self, region: Region, objective: Objective, slopes: Slopes | None, start: Array, free: Array
    ) -> None:
        self.region, self.objective, self.start = region, objective, start[None]
        plain = slopes and not any(axis.log for axis in region.axes)
        self.slopes = slopes if plain and self._measure(self.start).shape[1] == 1 else None
        if not self.slopes and free.sum() > MOST_FREE:
            order = np.argsort(-np.where(free, region.relevance, -1), kind="stable")
            free = np.isin(np.arange(len(free)), order[:MOST_FREE])
        self.free, self._origin = free, region.to_unit(self.start)
        self._steps = np.maximum(1 / (region.counts[free] - 1), STEP)
        self._known: dict[bytes, tuple[Array, Array]] = {}

    def end(self, n_evaluations: int) -> Array:
        from scipy.optimize import Bounds, minimize  # slow to import

        region, self._left = self.region, n_evaluations
        lows, highs = (region.to_unit(ends)[0, self.free] for ends in region.bounds(self.start))
        first = self._origin[0, self.free].clip(lows, highs)
        # A constraint that the free axes do not affect would make the solver's system singular.
        rows = 1 + np.flatnonzero(self._at(first)[1][1:].any(axis=1))
        equal = rows <= sum(c.low == c.high for c in region.linear) * region.tied.any()
        constraints = [
            {"type": kind, "fun": partial(self._values, own), "jac": partial(self._gradients, own)}
            for kind, own in (("eq", rows[equal]), ("ineq", rows[~equal]))
            if len(own)
        ]
        path = [first]
        with suppress(_SpentError):
            found = minimize(
                partial(self._values, 0),
                first,
                jac=partial(self._gradients, 0),
                method="SLSQP" if constraints else "L-BFGS-B",
                bounds=Bounds(lows, highs),
                constraints=constraints,
                callback=lambda shares: path.append(shares.copy()),
                options={"ftol": 1e-8 if constraints else 1e-9},
            )
            path.append(found.x)
        return self._points(np.where(np.isfinite(path[-1]), path[-1], first)[None])[0]

    def _values(self, rows: Array | int, shares: Array) -> Array:
        return self._at(shares)[0][rows]

    def _gradients(self, rows: Array | int, shares: Array) -> Array:
        return self._at(shares)[1][rows].copy()

    def _at(self, shares: Array) -> tuple[Array, Array]:
        """What `_measure` gives, and the gradient of each. scipy asks for these one at a time."""
        if (key := shares.tobytes()) not in self._known:
            if not self._left:
                raise _SpentError
            self._left -= 1
            self._known = {key: self._with_gradients(shares.clip(0, 1))}
        return self._known[key]

    def _with_gradients(self, shares: Array) -> tuple[Array, Array]:
        if self.slopes:
            point = self._points(shares[None])
            gradient = self.slopes(point) * self.region.spans
            return self._measure(point)[0], -gradient[None, self.free]
        steps = np.where(shares > 0.5, -self._steps, self._steps)
        values = self._measure(self._points(np.vstack([shares, shares + np.diag(steps)])))
        return values[0], (values[1:] - values[0]).T / steps

    def _points(self, shares: Array) -> Array:
        U = self._origin.repeat(len(shares), axis=0)
        U[:, self.free] = shares
        return np.where(self.free, self.region.from_unit(U), self.start)

    def _measure(self, points: Array) -> Array:
        """Points by: the cost, then what must be zero, and then what must not be negative."""
        region, (scores, margins) = self.region, self.objective(points)
        parts = [-scores]
        if region.tied.any():
            values = region.tied_part(points) @ region.polytope.A.T
            low, high = region.polytope.low, region.polytope.high
            equal = np.array([c.low == c.high for c in region.linear])
            sides = np.c_[values - low, high - values][
                :, np.tile(~equal, 2) & np.isfinite([*low, *high])
            ]
            parts += [(values - low)[:, equal], sides]
        parts += [c.margin(points) - SLACK for c in region.conditions if c.smooth]
        return np.nan_to_num(np.column_stack([*parts, margins - SLACK]), posinf=1e9, neginf=-1e9)
