"""Bauer and Kohler's estimate: least squares for each architecture, chosen on a split sample."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive._data.sample import Sample
from ogive._members.laplace import fit_without_prior
from ogive._members.protocol import Fit
from ogive._network.least_squares import least_squares
from ogive._network.network import Network
from ogive._util.typing import Array

TRAINING_SHARE = 4 / 5


@dataclass(frozen=True)
class Search:
    """The options of the least-squares fits, with the bounds in standardised units."""

    activation: str
    method: str
    max_iter: int
    n_starts: int
    alpha: float
    truncation: float


def n_training(n_rows: int) -> int:
    """The paper's split, leaving a row to test on wherever there are two."""
    return max(min(math.ceil(TRAINING_SHARE * n_rows), n_rows - 1), 1)


def fit_candidate(
    shape: dict[str, int], sample: Sample, search: Search, seed: int
) -> tuple[Array, int, float, float]:
    """The best start's weights and iterations, and its errors on the training and other rows."""
    net, n = _network(shape, sample, search), n_training(len(sample.y))
    X, y, weight = np.ascontiguousarray(sample.features), sample.y, sample.weight
    rng = np.random.default_rng([seed, *shape.values()])
    fit = partial(
        least_squares,
        net,
        X[:n],
        y[:n],
        search.method,
        sample_weight=weight[:n],
        max_iter=search.max_iter,
        alpha=search.alpha if search.method == "L-BFGS-B" else None,
    )
    results = [fit(x0=net.initial_weights(rng)) for _ in range(search.n_starts)]
    best = min(results, key=lambda result: result.fun)
    weights = best.x.clip(-search.alpha, search.alpha)
    squares = (net.predict(weights, X).clip(-search.truncation, search.truncation) - y) ** 2
    train, test = (
        float(np.average(squares[rows], weights=weight[rows]))
        for rows in (slice(n), slice(n, None))
    )
    return weights, best.nit, train, test


def as_fit(
    shape: dict[str, int], weights: Array, test_error: float, sample: Sample, search: Search
) -> Fit:
    """The chosen network as a member."""
    net = _network(shape, sample, search)
    sizes = f"level={net.level}, order={net.order}, n_terms={net.n_terms}, n_units={net.n_units}"
    graph = replace(net._graph, weights=weights)
    reads, tested = np.arange(sample.n_inputs), np.arange(n_training(len(sample.y)), len(sample.y))
    return fit_without_prior(f"Network({sizes})", reads, graph, sample, test_error, tested)


def _network(shape: dict[str, int], sample: Sample, search: Search) -> Network:
    sizes: dict[str, Any] = {key: value for key, value in shape.items() if key != "n_weights"}
    return Network(sample.n_inputs, **sizes, activation=search.activation, n_jobs=1)
