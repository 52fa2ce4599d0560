"""The best run that a fitted model predicts, or the cheapest that meets some limits."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ogive._search.climb import Climb
from ogive._search.constraints import checked_formula, columns_of
from ogive._search.goals import GivenLimits, Limits, parse_goals, parse_limits
from ogive._search.region import InfeasibleError
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState

from .domain import Domain
from .surrogate import Surrogate

Cost = str | Mapping[str, float] | Callable[[dict[str, Any]], float]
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
    names, rng = [t.name for t in model.targets], checks.generator(random_state)
    if isinstance(goal, Mapping):
        raise ValueError("an optimum has one goal. Combine several in a cost, or make some limits")
    goal = ("max" if cost is None else "min") if goal is None else goal
    ((k, goal),) = parse_goals(goal, target, names, ("max", "min")).items()
    domain, own = Domain(model, space, constraints, boxed=True), model.only(k)
    domain.require_seen()
    margins = _Margins(model, parse_limits(limits, names), probability)

    def value(points: Array) -> Array:
        if cost is not None:
            return costs(points)
        if cautious:
            return own.predict_interval(domain.rows(points), CAUTION, "mean")[goal == "min"]
        return own.predict(domain.rows(points))

    def objective(points: Array) -> tuple[Array, Array]:
        values = value(points)
        if isinstance(goal, str):
            return sign * (values - centre) / scale, margins(domain.rows(points))
        # The expected squared miss, so that of all the runs that hit it the surest is taken.
        std = own.predict(domain.rows(points), return_std=True)[1] if cost is None else 0.0
        misses = ((values - goal) / scale) ** 2 + 0.01 * (std / scale) ** 2
        return -np.sqrt(misses + 1e-12), margins(domain.rows(points))

    def slopes(point: Array) -> Array:
        return sign / scale * np.nan_to_num(own.gradient(domain.rows(point))[0])

    costs, sign = _cost_function(cost, model, domain), -1 if goal == "min" else 1
    cautious = domain.boxed and isinstance(goal, str)
    with serial_blas():
        starts = domain.region.draws(N_POINTS, rng)
        centre, scale = own.targets[0].centre, own.targets[0].scale or 1.0
        if cost is not None:
            if not len(finite := (values := costs(starts))[np.isfinite(values)]):
                raise ValueError("the cost is not a finite number for any run that was tried")
            centre, scale = np.median(finite), np.subtract(*np.percentile(finite, [75, 25])) or 1.0
        exact = slopes if cost is None and isinstance(goal, str) and not cautious else None
        climb = Climb(domain.region, objective, rng, spacing=0.35, n_descents=6, slopes=exact)
        if domain.boxed or limits:  # which make many local optima
            climb = replace(climb, n_parents=24, n_children=500, n_rounds=8)
        # The second climb refines the first one's best, which may have moved into another box.
        found = replace(climb, n_descents=1, n_rounds=2, n_steps=200)(climb(starts).points[:64])
    best = found.points[:1]
    row, (inputs,) = domain.rows(best), domain.runs(best)
    if found.shortfalls[0] > 0:
        raise InfeasibleError(margins.why_not(row, inputs, searched_space=space is not None))
    means, stds = (np.ravel(part).tolist() for part in model.predict(row, return_std=True))
    result = Optimum(inputs, means[k], stds[k])
    result.predictions = dict(zip(names, means, strict=True))
    result.stds = dict(zip(names, stds, strict=True))
    result.cost = None if cost is None else float(costs(best)[0])
    return result


def _cost_function(cost: Cost | None, model: Surrogate, domain: Domain) -> Callable[[Array], Array]:
    """A cost may read the inputs and the predicted targets."""
    names = [t.name for t in model.targets]

    def predicted(points: Array) -> Array:
        return model.predict(domain.rows(points)).reshape(len(points), -1)

    def by_function(points: Array) -> Array:
        assert callable(cost)
        runs = zip(domain.runs(points), predicted(points).tolist(), strict=True)
        values = [cost(dict(zip(names, own, strict=True)) | run) for run, own in runs]
        return checks.numbers(values, "what cost returns").reshape(len(points))

    if cost is None or callable(cost):
        return by_function
    if isinstance(cost, Mapping):
        prices = checks.vector(list(cost.values()), "cost", len(cost)).tolist()
        cost = " + ".join(f"{price} * `{name}`" for name, price in zip(cost, prices, strict=True))
    if not isinstance(cost, str):
        raise TypeError(f"cost is {cost!r}, but it must be text, a dict of prices or a function")
    formula = checked_formula(cost, domain.axes, "cost", names)

    def by_formula(points: Array) -> Array:
        targets: Any = predicted(points).T if set(names) & set(formula.reads) else []
        columns = dict(zip(names, targets, strict=False)) | columns_of(domain.axes, points)
        return checks.numbers(formula(columns), formula.label) + np.zeros(len(points))

    return by_formula


class _Margins:
    """How far within its limits each target's interval for a new run lies."""

    def __init__(self, model: Surrogate, limits: Limits, probability: float) -> None:
        if not checks.positive(probability, "probability") < 1:
            raise ValueError(f"probability is {probability}, but it must be between 0 and 1")
        self.probability = probability
        self.limits = [
            (model.only(k), *ends) for k, ends in limits.items() if np.isfinite(ends).any()
        ]

    def _interval(self, model: Surrogate, X: Array, two_sided: Any) -> tuple[Array, Array]:
        level = self.probability if two_sided else 2 * self.probability - 1
        lower, upper = model.predict_interval(X, max(abs(level), 1e-9))
        return (lower, upper) if level >= 0 else (upper, lower)

    def __call__(self, X: Array) -> Array:
        margins = [np.empty((len(X), 0))]
        for model, low, high in self.limits:
            lower, upper = self._interval(model, X, np.isfinite([low, high]).all())
            own = np.c_[lower - low, high - upper][:, np.isfinite([low, high])]
            margins.append(own / (model.targets[0].scale or 1.0))
        return np.hstack(margins)

    def why_not(self, row: Array, inputs: dict[str, Any], searched_space: bool) -> str:
        wanted: list[str] = []
        reached: list[str] = []
        for model, low, high in self.limits:
            ends = np.isfinite([low, high])
            name, interval = model.targets[0].name, np.ravel(self._interval(model, row, ends.all()))
            for texts, values in (wanted, np.r_[low, high]), (reached, interval):
                pairs = zip(np.array([">=", "<="])[ends], values[ends].tolist(), strict=True)
                texts += [f"{name} {sign} {shown(value)}" for sign, value in pairs]
        place = ", ".join(f"{name} = {shown(value)}" for name, value in [*inputs.items()][:12])
        return (
            f"no run {'in the space' if searched_space else 'that the data support'} has "
            f"{' and '.join(wanted)} with probability {self.probability:g}. The nearest has "
            f"{' and '.join(reached)}, at {place}"
        )
