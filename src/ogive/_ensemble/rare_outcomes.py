"""Adding rare outcomes to a fit of the usual rows.

A second and smaller average fits what the suspects add. The two add up to the conditional mean of
all of the rows:

    E[y | x] = f(x) + E[excess | x], where f(x) = E[y | x, usual] and excess = (y - f(x)) if rare
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive._data.input_scaling import centre_and_scale
from ogive._data.rows import Rows
from ogive._model.target import Target
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .noise_measurement import measure_rare_outcomes


def with_rare_outcomes(
    target: Target,
    rows: Rows,
    suspects: Array,
    columns: Sequence[Column],
    fit_tail: Callable[[Rows], Target],
    threads: int,
) -> Target:
    excess = np.zeros(len(rows.y))
    excess[suspects] = rows.y[suspects] - target.graph(columns)(rows.X[suspects])[:, 0]
    rare = measure_rare_outcomes(excess, rows.weight)
    tail = fit_tail(rows.with_target(excess))
    # A prior pulls the level toward the median, which is zero. This puts back the mean.
    fitted = tail.graph(columns)(rows.X, threads)[:, 0]
    tail = tail.raised((excess - fitted) @ (rows.weight / rows.weight.sum()))
    std = float(np.hypot(target.noise.std, rare.std(rare.shares)))
    # Each average's columns count in proportion to the variance of its predictions.
    usual = target.graph(columns)(rows.X[:2048])[:, 0]
    spreads = np.array([centre_and_scale(values)[1] for values in (usual, fitted)])
    relevance = (spreads / (spreads.max() or 1)) ** 2 @ [target.relevance, tail.relevance]
    noise = replace(target.noise, std=std, rare=rare)
    relevance /= relevance.sum() or 1
    own, whole = (centre_and_scale(y)[1] for y in (rows.y[~suspects], rows.y))
    missed = (1 - (target.explained or 0)) * (own / whole) ** 2
    missed += (1 - (tail.explained or 0)) * (centre_and_scale(excess)[1] / whole) ** 2
    return replace(target, tail=tail, noise=noise, relevance=relevance, explained=1 - missed)
