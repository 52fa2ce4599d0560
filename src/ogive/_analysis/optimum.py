"""The best run that a fitted model predicts, or the cheapest that meets some limits."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ogive._search.global_search import Climb
from ogive._search.goals import GivenLimits, parse_goals, parse_limits
from ogive._search.local_search import Slopes
from ogive._search.region import InfeasibleError, Region
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState
from ogive._util.warnings import warn

from .chance_constraints import Margins
from .cost import Cost, cost_function
from .domain import Domain
from .surrogate import Surrogate

Score = Callable[[Array], Array]
SIGNS = {"max": 1, "min": -1}
N_POINTS = 2048  # random points that are screened
# Boxes only outline a table whose columns are related, and an optimiser seeks out the corners where
# the model errs. So within them it is the worse end of this interval that is optimised.
CAUTION = 0.98


class _Place(NamedTuple):
    inputs: dict[str, Any]
    prediction: float
    std: float


class Optimum(_Place):
    """A run, and what the model expects of it. It unpacks as its first three attributes.

    Attributes
    ----------
    inputs : dict
        By column name.
    prediction, std : float
        The target's prediction there, and the standard deviation of a new run.
    predictions, stds : dict
        Those of every target, by name.
    cost : float or None
        If one was given.
    """

    predictions: Mapping[str, float] = {}
    stds: Mapping[str, float] = {}
    cost: float | None = None

    def __repr__(self) -> str:
        cost = f", cost={self.cost!r}" * (self.cost is not None)
        return f"{super().__repr__()[:-1]}{cost})"


def optimum(
    model: Surrogate,
    goal: str | float | None,
    target: int | str,
    space: Any,
    constraints: Any,
    cost: Cost | None,
    limits: GivenLimits,
    probability: float,
    random_state: RandomState,
) -> Optimum:
    names, rng = [output.name for output in model.outputs], checks.generator(random_state)
    if isinstance(goal, Mapping):
        raise ValueError("an optimum has one goal. Combine several in a cost, or make some limits")
    goal = ("max" if cost is None else "min") if goal is None else goal
    ((k, goal),) = parse_goals(goal, target, names, ("max", "min")).items()
    domain = Domain(model, space, constraints, boxed=True)
    domain.require_seen()
    margins = Margins(model, parse_limits(limits, names), probability)
    costs = None if cost is None else cost_function(cost, model, domain)

    with serial_blas():
        starts = domain.region.draws(N_POINTS, rng)
        score, slopes = (
            _by_cost(costs, goal, starts) if costs else _by_target(model.single(k), goal, domain)
        )

        def objective(points: Array) -> tuple[Array, Array]:
            return score(points), margins(domain.rows(points))

        climb = Climb(domain.region, objective, rng, spacing=0.35, n_descents=6, slopes=slopes)
        if domain.boxed or limits:  # which make many local optima
            climb = replace(climb, n_parents=24, n_children=500, n_rounds=8)
        # The second climb refines the first one's best, which may have moved into another box.
        found = replace(climb, n_descents=1, n_rounds=2, n_evaluations=100)(
            climb(starts).points[:64]
        )

    best = _at_ends(found.points[:1], domain.region, objective)
    row, (inputs,) = domain.rows(best), domain.runs(best)
    if found.shortfalls[0] > 0:
        raise InfeasibleError(margins.why_not(row, inputs, searched_space=all(domain.named)))
    means, stds = (np.ravel(part).tolist() for part in model.predict(row, return_std=True))
    tolerance = 2 * stds[k] + 0.01 * model.outputs[k].scale
    if not costs and not isinstance(goal, str) and abs(means[k] - goal) > tolerance:
        warn(f"no run was found with {names[k]} = {goal:g}. The nearest has {shown(means[k])}")
    result = Optimum(inputs, means[k], stds[k])
    result.predictions = dict(zip(names, means, strict=True))
    result.stds = dict(zip(names, stds, strict=True))
    result.cost = float(costs(best)[0]) if costs else None
    return result


def _at_ends(
    point: Array, region: Region, objective: Callable[[Array], tuple[Array, Array]]
) -> Array:
    """A descent stops just short of a range's end. This puts it there, if that is as good."""
    near = 1e-8 * region.spans
    moved = np.where(point < region.lows + near, region.lows, point)
    moved = np.where(point > region.highs - near, region.highs, moved)
    (before, after), margins = objective(np.vstack([point, moved]))
    as_good = after > before - 1e-6 and (margins[1] >= 0).all() and region.holds(moved)[0]
    return moved if as_good else point


def _by_cost(costs: Score, goal: str | float, starts: Array) -> tuple[Score, None]:
    values = costs(starts)
    if not len(finite := values[np.isfinite(values)]):
        raise ValueError("the cost is not a finite number for any run that was tried")
    low, centre, high = np.percentile(finite, [25, 50, 75])

    def score(points: Array) -> Array:
        if isinstance(goal, str):
            return SIGNS[goal] * (costs(points) - centre) / (high - low or 1.0)
        return -np.abs(costs(points) - goal) / (high - low or 1.0)

    return score, None


def _by_target(model: Surrogate, goal: str | float, domain: Domain) -> tuple[Score, Slopes | None]:
    centre, scale = model.outputs[0].centre, model.outputs[0].scale or 1.0

    def nearness(points: Array) -> Array:
        """The spread counts a little, so that of all the runs that hit it the surest is taken."""
        mean, std = model.predict(domain.rows(points), return_std=True)
        return -np.hypot(mean - goal, 0.1 * std) / scale

    if not isinstance(goal, str):
        return nearness, None
    factor = SIGNS[goal] / scale

    def cautious(points: Array) -> Array:
        lower, upper = model.predict_interval(domain.rows(points), CAUTION, "mean")
        return factor * ((lower if goal == "max" else upper) - centre)

    def predicted(points: Array) -> Array:
        return factor * (model.predict(domain.rows(points)) - centre)

    def slopes(point: Array) -> Array:
        return factor * np.nan_to_num(model.gradient(domain.rows(point))[0])

    return (cautious, None) if domain.boxed else (predicted, slopes)
