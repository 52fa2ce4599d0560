"""From fitted members to a Target. Every estimator takes this step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ogive._data.replicates import Replicates
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._members.laplace import fit_without_prior
from ogive._members.protocol import Fit
from ogive._model.noise import Noise, Variation
from ogive._model.target import Limits, Member, Target
from ogive._network.graph import ONE, Builder, Graph
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .calibration import Calibration, learned_calibration
from .leave_one_out import in_groups
from .noise_measurement import (
    FindVariation,
    Residuals,
    chance_error,
    explained_share,
    measure_noise,
)
from .permutation_importance import relevance
from .uneven_noise import UnevenNoise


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
    suspects: Array | None = None  # whether each distinct row looks like an error
    keeps_suspects: bool = True
    # A last step, given the table's own rows and columns, which have no random effects among them.
    finish: Callable[[Target, Rows, Sequence[Column]], Target] = lambda target, *_: target


def usual_limits(y: Array, free_ranges: float = 2.0) -> Limits:
    """Predictions pass unchanged to so many ranges of the target beyond the data, as heavy tails
    do reach that far. They then level off within as much again."""
    low, high = float(y.min()), float(y.max())
    reach = free_ranges * (high - low)
    return Limits(low - reach, high + reach, free_ranges / (free_ranges + 0.5), widening=0.7)


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """The posterior, the noise and the columns' relevance for a weighted average."""

    # The members share this many rows of posterior factors, in proportion to their weights. One
    # whose share is less than its number of weights gets a random projection of its factor.
    posterior_rank: int = 192
    least_rank: int = 4
    max_leverage: float = 0.98
    chance_freedom: float = 1.8  # see `chance_error`
    calibrate: Callable[[Sequence[Fit], Array, Sample], Calibration] = learned_calibration
    uneven_noise: UnevenNoise = field(default_factory=UnevenNoise)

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
        replicates: Replicates | None = None,
        measured: tuple[Noise, float] | None = None,
    ) -> Target:
        """`replicates` says how the sample's rows were merged, if they were. The noise and the
        explained share come from the residuals, unless they are already `measured`."""
        within, disagreement, misfit = self.calibrate(fits, weights, sample)
        if measured:
            noise, explained = measured
        else:
            residuals = self._residuals(fits, weights, units, sample, replicates)
            explained = explained_share(residuals)
            find = self.variation_in(sample, replicates, threads)
            noise = measure_noise(
                residuals, sample.likelihood, units.centre, units.scale, misfit, find
            )
            chance, variance = chance_error(residuals, self.chance_freedom)
            noise = replace(noise, std=chance * noise.std, stds=chance * noise.stds)
            misfit = (misfit**2 + variance) ** 0.5
            explained = 1 - chance**2 * (1 - explained)
        members = []
        for fit, weight in zip(fits, weights.tolist(), strict=True):
            factor = within * self._factor(fit, weight, rng, threads)
            members.append(Member(fit.name, weight, fit.evidence, fit.reads, fit.graph, factor))
        origin, n_columns = units.scaling.origin, units.scaling.graph.n_inputs
        return Target(
            name,
            _with_distance(units),
            members,
            units.centre,
            units.scale,
            limits,
            noise,
            relevance(fits, weights, sample, origin, n_columns, threads),
            disagreement,
            misfit,
            explained=explained,
        )

    def variation_in(
        self, sample: Sample, replicates: Replicates | None, threads: int
    ) -> FindVariation:
        """For residuals of the stored rows, before any replicates were merged."""
        rows, observations = np.arange(len(sample.y)), sample.observations
        if replicates:
            is_stored = replicates.setting < len(rows)
            rows = replicates.setting[is_stored]
            observations = replicates.rows.observations[is_stored]

        def find(residuals: Array) -> tuple[Variation | None, Array | float]:
            if not (own := self.uneven_noise(sample, rows, residuals, observations, threads)):
                return None, 1.0
            return own, own.graph(sample.read(own.reads))[rows, 0]

        return find

    def _residuals(
        self,
        fits: Sequence[Fit],
        weights: Array,
        units: Units,
        sample: Sample,
        replicates: Replicates | None,
    ) -> Residuals:
        fitted = weights @ [fit.fitted for fit in fits]
        leverages = weights @ np.clip([fit.leverages for fit in fits], 0, self.max_leverage)
        if sample.groups is not None:
            leverages, effect = in_groups(leverages, sample)
            return Residuals(sample.y, fitted, leverages, sample.observations, 1 / effect)
        if not replicates:
            return Residuals(
                sample.y, fitted, leverages / sample.observations.clip(1), sample.observations
            )
        (stored,) = np.nonzero(replicates.setting < len(fitted))
        rows, own = replicates.rows, replicates.setting[stored]
        noise = weights @ [fit.noise for fit in fits]
        leverages = (leverages * replicates.influences(noise / sample.weight))[own]
        return Residuals(
            units.standard(rows.y[stored]), fitted[own], leverages, rows.observations[stored]
        )

    def _factor(self, fit: Fit, weight: float, rng: np.random.Generator, threads: int) -> Array:
        """F, where F'F is the posterior covariance of a member's weights."""
        rank = max(round(self.posterior_rank * weight), self.least_rank)
        if (dimension := fit.posterior.dimension) <= rank:
            projection = np.eye(dimension)
        else:
            projection = np.copysign(rank**-0.5, rng.random((rank, dimension)) - 0.5)
        factor = fit.posterior.deviations(projection, threads).clip(-1e30, 1e30)
        # float32 halves a saved model, unless large entries must cancel to far below the noise.
        rounding = np.finfo(np.float32).eps * np.linalg.norm(factor)
        return factor.astype(np.float32 if rounding**2 < 1e-3 * fit.noise else float, order="C")


def _with_distance(units: Units) -> Graph:
    """The features, and then the squared distance beyond the inputs' ranges, in those ranges."""
    builder, scaling = Builder(units.scaling.graph.n_inputs), units.scaling
    inputs = builder.graft(scaling.graph, builder.inputs)[: len(scaling.labels)]
    features, squares = builder.graft(units.basis.graph, inputs), []
    for source, (low, high) in zip(inputs, scaling.ends.T.tolist(), strict=True):
        slope = 1 / (high - low)
        beyond = [[low * slope, -slope], [-high * slope, slope]]
        squares += builder.add("hinge", [ONE, source], beyond, 2)
    distance = builder.add("sum", squares) if squares else builder.add("identity", [ONE], 0.0)
    return builder.build(features + distance)
