"""From training rows to a Sample, and from fits to a Target. Every estimator shares these steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _checks
from ._basis import Basis, plain_basis
from ._fit import Draws, Fit, fixed_fit
from ._graph import ONE, Builder, Graph, chained, selected
from ._residuals import measure_noise
from ._rows import Rows, observations
from ._sample import Sample, Stream
from ._scaling import Scaling, centre_and_scale, make_scaling, rounded
from ._tables import Column
from ._target import Member, Target
from ._typing import Array

# Predictions pass unchanged to this many ranges of the target beyond the data, and then level off
# within as much again. Heavy-tailed targets do reach that far.
FREE_RANGES = 2.0
# Posterior draws: for all members together, and the least and most for one.
N_DRAWS, LEAST_DRAWS, MOST_DRAWS = 96, 2, 64
MAX_INPUTS = 5000
LEAST_ROWS = 3  # with fewer, the model is constant
MAX_LEVERAGE = 0.98
RELEVANCE_ROWS = 200


@dataclass(frozen=True)
class Units:
    """How one target's rows are put into standard units."""

    scaling: Scaling
    basis: Basis
    centre: float
    scale: float

    @cached_property
    def graph(self) -> Graph:
        """From the model's numeric array to features."""
        graph, n_features = self.scaling.graph, len(self.basis.kind)
        return chained(graph, self.basis.graph) if n_features else graph

    def standard(self, y: Array) -> Array:
        return rounded((y / 2 - self.centre / 2) / (self.scale / 2 or 1.0))

    def sample(self, rows: Rows, n: int | None = None, threads: int = 1) -> Sample:
        """The first n rows."""
        size = 8 * len(rows.y[:n]) * len(self.basis.kind)
        _checks.require_room(size, "The table of features", "Use fewer columns or categories")
        features = self.scaling(rows.X[:n], threads)
        if self.basis.graph.layers:
            features = self.basis.graph(features, threads)
        y, basis = self.standard(rows.y[:n]), self.basis
        return Sample(features, y, rows.weight[:n], basis.column, basis.kind, rows.counted)

    def predict(self, reads: Array, graph: Graph, X: Array, threads: int = 1) -> Array:
        """A member's standardised predictions for rows of the numeric array."""
        return chained(selected(self.graph, reads), graph)(X, threads)[:, 0]

    def stream(self, rows: Rows, share: float) -> Stream:
        """All of the rows, each with this share of its weight."""
        return Stream(rows.X, self.standard(rows.y), share * rows.weight, self.graph)


def plain_units(rows: Rows, columns: Sequence[Column]) -> Units:
    """Standardised inputs and target. If there is nothing to learn from, there are no inputs."""
    scaling, (centre, scale) = make_scaling(rows.X, columns), centre_and_scale(rows.y)
    if (d := len(scaling.labels)) > MAX_INPUTS:
        raise ValueError(f"X has {d:,} inputs with its categories, and the limit is {MAX_INPUTS:,}")
    count = max(len(rows.y), observations(rows.weight, rows.counted))
    if not (scale and d and count >= LEAST_ROWS):
        scaling = make_scaling(rows.X[:0], columns)
        centre = float(rows.y @ (rows.weight / rows.weight.sum())) if scale else centre
    return Units(scaling, plain_basis(len(scaling.labels)), centre, scale)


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
