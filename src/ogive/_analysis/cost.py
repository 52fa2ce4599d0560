"""A cost of the user's own: prices, a formula or a function."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ogive._search.constraints import Run, checked_formula, columns_of
from ogive._util import checks
from ogive._util.typing import Array

from .domain import Domain
from .surrogate import Surrogate

Cost = str | Mapping[str, float] | Callable[[Run], float]


def cost_function(cost: Cost, model: Surrogate, domain: Domain) -> Callable[[Array], Array]:
    """From points to their costs, which may read the inputs and the predicted targets."""
    names = [output.name for output in model.outputs]

    def predicted(points: Array) -> Array:
        return model.predict(domain.rows(points)).reshape(len(points), -1)

    def by_function(points: Array) -> Array:
        assert callable(cost)
        pairs = zip(domain.axes, points.T, strict=True)
        whole = np.column_stack([axis.nearest(x) for axis, x in pairs])  # a descent lies between
        runs = zip(domain.runs(whole), predicted(points).tolist(), strict=True)
        values = [cost(dict(zip(names, own, strict=True)) | run) for run, own in runs]
        return checks.numbers(values, "what cost returns").reshape(len(points))

    if callable(cost):
        return by_function
    if isinstance(cost, Mapping):
        prices = checks.vector(list(cost.values()), "cost", len(cost)).tolist()
        cost = " + ".join(f"{price} * `{name}`" for name, price in zip(cost, prices, strict=True))
    if not isinstance(cost, str):
        raise TypeError(f"cost is {cost!r}, but it must be text, a dict of prices or a function")
    formula = checked_formula(cost, domain.axes, "cost", names)

    def by_formula(points: Array) -> Array:
        targets: Any = predicted(points).T if set(names) & formula.reads else []
        columns = dict(zip(names, targets, strict=False)) | columns_of(domain.axes, points)
        return checks.numbers(formula(columns), formula.label) + np.zeros(len(points))

    return by_formula
