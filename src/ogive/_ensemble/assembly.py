"""From fitted members to a Target. Every estimator takes this step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._members.laplace import fit_without_prior
from ogive._members.protocol import Fit
from ogive._model.target import Member, Target
from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array

from .residuals import measure_noise

# Predictions pass unchanged to this many ranges of the target beyond the data, and then level off
# within as much again. Heavy-tailed targets do reach that far.
FREE_RANGES = 2.0
RELEVANCE_ROWS = 200


def constant_fit(sample: Sample) -> Fit:
    """The member for a sample with no inputs, whose centre is the answer."""
    builder = Builder(0)
    graph = builder.build(builder.add("identity", [ONE], 0.0))
    return fit_without_prior(
        "constant", np.empty(0, int), graph, sample, float(np.mean(sample.y**2))
    )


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


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """The posterior, the noise and the columns' relevance for a weighted average."""

    # The members share this many rows of posterior factors, in proportion to their weights. One
    # whose share is less than its number of weights gets a random projection of its factor.
    posterior_rank: int = 192
    least_rank: int = 4
    max_leverage: float = 0.98

    def __call__(
        self,
        name: str,
        units: Units,
        sample: Sample,
        fits: Sequence[Fit],
        weights: Array,
        limits: Limits,
        rng: np.random.Generator,
        threads: int,
    ) -> Target:
        members, n, owner = [], len(sample.y), units.scaling.origin[sample.column]
        fitted, leverages, squares = np.zeros(n), np.zeros(n), np.zeros(units.graph.n_inputs)
        for fit, weight in zip(fits, weights.tolist(), strict=True):
            factor = self._factor(fit, weight, rng, threads)
            members.append(Member(fit.name, weight, fit.evidence, fit.reads, fit.graph, factor))
            fitted += weight * fit.fitted
            leverages += weight * fit.leverages.clip(0, self.max_leverage)
            squares += weight * _relevance(fit, sample, owner, len(squares))
        stored = replace(sample, stream=None)
        noise = measure_noise(stored, fitted, leverages, units.centre, units.scale)
        relevance = squares / (squares.sum() or 1.0)
        centre, scale = units.centre, units.scale
        return Target(name, units.graph, members, centre, scale, *limits, noise, relevance)

    def _factor(self, fit: Fit, weight: float, rng: np.random.Generator, threads: int) -> Array:
        """F, where F'F is the posterior covariance of a member's weights."""
        rank = max(round(self.posterior_rank * weight), self.least_rank)
        if (dimension := fit.posterior.dimension) <= rank:
            projection = np.eye(dimension)
        else:
            projection = rng.choice([-1.0, 1.0], (rank, dimension)) / np.sqrt(rank)
        factor = fit.posterior.deviations(projection, threads).clip(-1e30, 1e30)
        # float32 halves a saved model, unless large entries must cancel to far below the noise.
        rounding = np.finfo(np.float32).eps * np.linalg.norm(factor)
        return factor.astype(np.float32 if rounding**2 < 1e-3 * fit.noise else float, order="C")
