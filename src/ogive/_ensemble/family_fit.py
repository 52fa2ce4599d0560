"""Measuring the Family of a target that has a link, from predictions of rows that were left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ogive._model.outcome_family import Family
from ogive._util.typing import Array

MOST_ROWS = 1500
PRICE = 3.0  # nats, for each further parameter
LEAST_LOG_DENSITY = -30.0  # so that no one row decides


class Predictions(NamedTuple):
    """Rows in the units of a Link, each with a mean that did not depend on it."""

    y: Array
    mean: Array
    leverages: Array
    weight: Array

    def log_densities(self, family: Family) -> Array:
        """The mean's own error adds a share of about leverage / (1 - leverage) to the variance."""
        variance = family.variance(self.mean) / (1 - self.leverages)
        densities = family.log_density(self.y, self.mean, variance)
        return np.fmax(densities, LEAST_LOG_DENSITY)


def measure_family(kind: str, rows: Predictions) -> Family:
    """The likeliest family for a "binary", "count", "positive" or "share" target."""
    if kind == "binary":
        return Family("bernoulli")
    rows = _fewer(rows)
    y, mean, squares = rows.y, rows.mean, (rows.y - rows.mean) ** 2 * (1 - rows.leverages)
    zeros = float(np.clip(np.average(y == 0, weights=rows.weight), 1e-3, 1 - 1e-3))
    spread = np.log(squares.sum() / (mean @ mean) + 1e-12)
    # The chance of a zero is fitted around the typical mean, so that its slope can start at 0.
    middle = float(np.log(mean).mean())

    def with_zeros(a: float, b: float) -> tuple[float, float]:
        return a - b * middle, b

    def amounts(name: str) -> Callable[..., Family]:
        def family(log_dispersion: float, power: float, *zeros: float) -> Family:
            power = 1 + float(expit(power))
            dispersion = float(np.exp(log_dispersion + (2 - power) * middle))
            return Family(name, dispersion, power, with_zeros(*zeros) if zeros else None)

        return family

    options: list[tuple[Callable[..., Family], list[float]]]
    if kind == "share":
        start = logit(np.clip(squares.sum() / (mean @ (1 - mean)), 1e-9, 0.9))
        options = [(lambda z: Family("beta", float(expit(z))), [start])]
    elif kind == "positive":
        start = [spread, 1.0] + [logit(zeros), -0.5] * bool(y.min() == 0)
        options = [(amounts("gamma"), start), (amounts("lognormal"), start)]
    else:
        options = [(lambda: Family("count", 0.0), []), (lambda z: _count(z), [spread - 1])]
        if zeros > 0.1:
            start = [spread - 2, logit(zeros / 2), 0.0]
            options.append((lambda z, a, b: _count(z)._replace(zeros=with_zeros(a, b)), start))
    return min((_likeliest(*option, rows) for option in options), key=lambda pair: pair[0])[1]


def _fewer(rows: Predictions) -> Predictions:
    """The first zeros and the first other rows, each weighted to stand for all of their sort."""
    kept, weight = np.zeros(len(rows.y), bool), rows.weight.copy()
    for own in np.flatnonzero(rows.y == 0), np.flatnonzero(rows.y):
        kept[own[:MOST_ROWS]] = True
        weight[own] *= max(len(own) / MOST_ROWS, 1)
    return Predictions(*(values[kept] for values in rows._replace(weight=weight)))


def _count(log_dispersion: float) -> Family:
    return Family("count", float(np.exp(log_dispersion)))


def _likeliest(
    family: Callable[..., Family], start: list[float], rows: Predictions
) -> tuple[float, Family]:
    """The cost, and the family at the best of its parameters."""

    def cost(parameters: Array) -> float:
        densities = rows.log_densities(family(*parameters.tolist()))
        return float(-np.average(densities, weights=rows.weight))

    best = np.array(start, float)
    if start:
        bounds = [(min(own, 0) - 12, max(own, 0) + 5) for own in start]
        options = {"maxiter": 25, "ftol": 0.02 / len(rows.y), "eps": 1e-5}
        best = minimize(cost, best, method="L-BFGS-B", bounds=bounds, options=options).x
    return cost(best) * rows.weight.sum() + PRICE * len(start), family(*best.tolist())
