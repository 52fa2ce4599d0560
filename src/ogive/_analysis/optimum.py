"""Where a fitted model's prediction is greatest or least."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from ogive._util import checks
from ogive._util.threads import serial_blas
from ogive._util.typing import Array, RandomState

from .surrogate import Surrogate

N_POINTS, N_CLIMBS = 2048, 8  # random points that are screened, and the best that are refined


class Optimum(NamedTuple):
    """The inputs by column name, the prediction there, and the standard deviation of a new run."""

    inputs: dict[str, float | str | datetime | None]
    prediction: float
    std: float


def optimum(model: Surrogate, goal: str, random_state: RandomState) -> Optimum:
    from scipy.optimize import Bounds, minimize  # slow to import, and a Model may never need it

    sign = {"max": -1, "min": 1}[checks.one_of(goal, "goal", ("max", "min"))]
    columns, (target,) = model.columns, model.targets
    factor = sign / (target.scale or 1.0)
    lows = np.array([column.low for column in columns])
    spans = np.array([(c.high - c.low) * (c.choices is None) for c in columns])

    def cost(shares: Array, start: Array) -> tuple[float, Array]:
        row = np.where(spans > 0, lows + spans * shares, start)[None]
        slopes = np.nan_to_num(model.gradient(row)[0]) * spans
        return factor * (model.predict(row)[0] - target.centre), factor * slopes

    def climb(start: Array) -> Array:
        """Optimise the continuous columns, and then try each value of each discrete one."""
        shares, box = (start - lows) / np.where(spans > 0, spans, np.inf), Bounds(0, 1)
        shares = minimize(cost, shares, (start,), "L-BFGS-B", jac=True, bounds=box).x
        row = np.where(spans > 0, lows + spans * shares, start)
        for j, column in enumerate(columns):
            if (choices := column.choices) is not None:
                rows = np.tile(row, (len(choices), 1))
                rows[:, j] = choices
                row = rows[np.argmin(sign * model.predict(rows))]
        return row

    shares = checks.generator(random_state).random((len(columns), N_POINTS))
    points = np.array([column.spread(u) for column, u in zip(columns, shares, strict=True)]).T
    with serial_blas():
        starts = points[np.argsort(sign * model.predict(points))[:N_CLIMBS]]
        peaks = np.array([climb(climb(start)) for start in starts])
    best = peaks[np.argmin(sign * model.predict(peaks))]
    (prediction,), (std,) = model.predict(best[None], return_std=True)
    inputs = {c.name: c.decode(x) for c, x in zip(columns, best.tolist(), strict=True)}
    return Optimum(inputs, float(prediction), float(std))
