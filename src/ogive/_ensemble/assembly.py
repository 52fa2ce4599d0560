"""From fitted members to a Target. Every estimator takes this step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._members.protocol import Draws, Fit, fixed_fit
from ogive._model.target import Member, Target
from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array

from .residuals import measure_noise

# Predictions pass unchanged to this many ranges of the target beyond the data, and then level off
# within as much again. Heavy-tailed targets do reach that far.
FREE_RANGES = 2.0
# Posterior draws: for all members together, and the least and most for one.
N_DRAWS, LEAST_DRAWS, MOST_DRAWS = 96, 2, 64
MAX_LEVERAGE = 0.98
RELEVANCE_ROWS = 200


def constant_fit(sample: Sample) -> Fit:
    """The member for a sample with no inputs, whose centre is the answer."""
    builder = Builder(0)
    graph = builder.build(builder.add("identity", [ONE], 0.0))
    return fixed_fit("constant", graph, sample, float(np.mean(sample.y**2)))


class Outcome(NamedTuple):
    """An estimator's result for one target."""

    target: Target
    attributes: dict[str, Any]  # that this estimator exposes


def _relevance(fit: Fit, sample: Sample, owner: Array, n_columns: int) -> Array:
    """The squared change in a fit when each column takes another row's value."""
    features, squares = sample.head(RELEVANCE_ROWS).read(fit.reads), np.zeros(n_columns)
    own, others, owner = features.copy("F"), np.roll(features, 1, axis=0), owner[fit.reads]
    for column in np.unique(owner).tolist():
        swapped = owner == column
        features[:, swapped] = others[:, swapped]
        changes = fit.graph(features)[:, 0] - fit.fitted[:RELEVANCE_ROWS]
        features[:, swapped], squares[column] = own[:, swapped], changes @ changes
    return squares


class Limits(NamedTuple):
    """As in Target."""

    limits: tuple[float, float]
    margin: float


def usual_limits(y: Array) -> Limits:
    low, high = float(y.min()), float(y.max())
    reach = FREE_RANGES * (high - low)
    return Limits((low - reach, high + reach), FREE_RANGES / (FREE_RANGES + 0.5))


def assemble(
    name: str,
    units: Units,
    sample: Sample,
    fits: Sequence[Fit],
    weights: Array,
    limits: Limits,
    rng: np.random.Generator,
    threads: int,
) -> Target:
    """The Laplace step, the noise and the columns' relevance for a weighted average."""
    members, n, owner = [], len(sample.y), units.scaling.origin[sample.column]
    fitted, leverages, squares = np.zeros(n), np.zeros(n), np.zeros(units.graph.n_inputs)
    for fit, weight in zip(fits, weights.tolist(), strict=True):
        n_draws = min(max(round(N_DRAWS * weight), LEAST_DRAWS), MOST_DRAWS)
        directions, own = fit.laplace(Draws(rng, n_draws, threads))
        draws = directions.clip(-1e30, 1e30).astype(np.float32)
        members.append(Member(fit.name, weight, float(fit.evidence), fit.reads, fit.graph, draws))
        fitted += weight * fit.fitted
        leverages += weight * own.clip(0, MAX_LEVERAGE)
        squares += weight * _relevance(fit, sample, owner, len(squares))
    held = replace(sample, stream=None)
    noise = measure_noise(held, fitted, leverages, units.centre, units.scale)
    relevance = squares / (squares.sum() or 1.0)
    return Target(name, units.graph, members, units.centre, units.scale, *limits, noise, relevance)
