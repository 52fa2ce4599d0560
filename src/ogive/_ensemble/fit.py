"""The default estimate for one target, from its rows to its Target.

The rows of a setting are merged, members that differ in structure are fitted, and these are
averaged. If some rows are suspects, the members fit the others, and a second and smaller average
fits what the suspects add. The two add up to the conditional mean of all of the rows:

    E[y | x] = f(x) + E[excess | x], where f(x) = E[y | x, usual] and excess = (y - f(x)) if rare
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ogive._data.replicates import Replicates, find_replicates
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.scaling import centre_and_scale
from ogive._data.standardisation import Units, plain_units
from ogive._model.target import Limits, Target
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .assembly import usual_limits
from .efforts import Effort, for_tail
from .residuals import measure_rare_outcomes
from .stages import Job, Stages


@dataclass(frozen=True)
class Warm:
    """What a later fit to nearly the same rows resumes from."""

    effort: Effort
    units: Units
    jobs: Sequence[Job]
    has_held_out: bool  # whether members with no evidence had a say; they start afresh
    n_rows: int  # at the last fresh start
    reads: Array  # of the heaviest member
    graph: Graph
    error: float  # its mean squared residual

    def suits(self, rows: Rows, most_drift: float = 1.5, small_error: float = 1e-3) -> bool:
        """Whether neither the number of rows nor the size of the residuals has changed much."""
        units, growth = self.units, len(rows.y) / self.n_rows
        if not (len(units.basis.kind) and 1 / most_drift <= growth <= most_drift):
            return False
        with np.errstate(all="ignore"):
            residuals = units.standard(rows.y) - units.predict(self.reads, self.graph, rows.X)
            return bool(np.mean(residuals**2) < most_drift**2 * self.error + small_error)


class Result(NamedTuple):
    target: Target
    suspects: Array  # whether each row is one
    warm: Warm | None


@dataclass(frozen=True)
class EnsembleFit:
    """One run of the default estimator on one target."""

    name: str
    columns: Sequence[Column]
    effort: Effort
    runner: Runner
    rng: np.random.Generator

    def __call__(self, rows: Rows, keep_suspects: bool, warm: Warm | None) -> Result:
        effort, replicates = self.effort, self._replicates(rows)
        units, suspects = self._units(replicates), np.zeros(len(rows.y), bool)
        if effort.likelihood.is_least_squares:
            order = (
                np.argsort(replicates.setting, kind="stable")
                if replicates.is_crowded
                else slice(None)
            )
            suspects[order] = effort.suspects(
                rows[order], units, effort.first_rows, self.runner, self.rng
            )
        if suspects.any():
            replicates = self._replicates(rows[~suspects])
            units = self._units(replicates)
        target, warm = self._average(replicates, units, warm)
        if suspects.any() and keep_suspects:
            target = self._with_tail(target, rows, suspects)
        return Result(target, suspects, warm)

    def _replicates(self, rows: Rows) -> Replicates:
        return find_replicates(rows, centre_and_scale(rows.y)[1], self.rng)

    def _units(self, replicates: Replicates) -> Units:
        effort, rows = self.effort, replicates.merged()
        units = plain_units(rows, self.columns, replicates.rows)
        if not units.scaling.labels:
            return units
        features, n = effort.features, len(rows.y)
        if effort.largeness(n) == 1:  # only members that such a table does not try would read these
            features = replace(features, n_fine_cosines=0)
        fair = min(round(np.sum(1 / replicates.crowding)), features.measured_rows)
        basis = features.basis(units.scaling(rows.X[:fair]), units.scaling.ends, n)
        if effort.likelihood.link != "identity":  # the link gives the target its units
            return replace(units, basis=basis, centre=0.0, scale=1.0)
        return replace(
            units,
            basis=basis,
            centre=float(np.median(rows.y)),
            scale=centre_and_scale(rows.y)[1] or units.scale,
        )

    def _sample(self, replicates: Replicates, units: Units) -> tuple[Sample, Replicates]:
        """The rows as the members see them, once it is known what noise they have in common."""
        effort, runner = self.effort, Runner(self.runner.threads)
        replicates, has_inputs = replicates.in_units_of(units.scale), len(units.basis.kind) > 0

        def merged(n_rows: int) -> tuple[Sample, Rows]:
            rows = replicates.merged()
            sample = units.sample(rows, n_rows, runner.threads)
            return replace(
                sample, likelihood=effort.likelihood, pure_error=replicates.known_noise(rows)
            ), rows

        if has_inputs and replicates.pure_error and np.ptp(replicates.counts):
            first, _ = merged(effort.first_rows)
            replicates = replace(
                replicates,
                shared=effort.shared_noise.of_settings(replicates, first, runner, self.rng),
            )
        sample, rows = merged(effort.stored_rows)
        if has_inputs and sample.groups is not None:
            ratio = effort.shared_noise.of_groups(sample.head(effort.first_rows), runner, self.rng)
            sample = replace(sample, group_ratio=ratio)
        if len(rows.y) > len(sample.y):
            sample = replace(
                sample, stream=units.stream(rows, replicates.crowding[: len(sample.y)])
            )
        return sample, replicates

    def _average(
        self, replicates: Replicates, units: Units, warm: Warm | None
    ) -> tuple[Target, Warm | None]:
        effort, runner, rows = self.effort, self.runner, replicates.rows
        warm = warm if warm and warm.effort is effort and warm.suits(rows) else None
        units, n_rows = (warm.units, warm.n_rows) if warm else (units, len(rows.y))
        whole, replicates = self._sample(replicates, units)
        stages = Stages(whole, effort, runner, self.rng)
        with runner.within(effort.members_time):
            fits, weights, jobs = stages(warm.jobs, warm.has_held_out) if warm else stages()
            sample, finished = stages.stored, not runner.should_stop()
        target = effort.assembly(
            self.name,
            units,
            sample,
            fits,
            weights,
            _limits(rows),
            self.rng,
            runner.threads,
            replicates,
        )
        best, has_held_out = fits[0], any(fit.evidence is None for fit in fits)
        error = float(np.mean((best.fitted - sample.y) ** 2)) + replicates.pure_error
        onward = Warm(effort, units, jobs, has_held_out, n_rows, best.reads, best.graph, error)
        return target, onward if finished else None

    def _with_tail(self, target: Target, rows: Rows, suspects: Array) -> Target:
        excess = np.zeros(len(rows.y))
        excess[suspects] = rows.y[suspects] - target.graph(self.columns)(rows.X[suspects])[:, 0]
        rare = measure_rare_outcomes(excess, rows.weight)
        second = replace(self, effort=for_tail(self.effort, rows.observations[suspects].sum()))
        replicates = second._replicates(rows.with_target(excess))
        tail, _ = second._average(replicates, second._units(replicates), None)
        # A prior pulls the level toward the median, which is zero. This puts back the mean.
        fitted = tail.graph(self.columns)(rows.X, self.runner.threads)[:, 0]
        tail = replace(
            tail, centre=tail.centre + (excess - fitted) @ (rows.weight / rows.weight.sum())
        )
        std = float(np.hypot(target.noise.std, rare.std(rare.shares)))
        # Each average's columns count in proportion to the variance of its predictions.
        usual = target.graph(self.columns)(rows.X[:2048])[:, 0]
        spreads = np.array([centre_and_scale(values)[1] for values in (usual, fitted)])
        relevance = (spreads / (spreads.max() or 1)) ** 2 @ [target.relevance, tail.relevance]
        noise = replace(target.noise, std=std, rare=rare)
        return replace(target, tail=tail, noise=noise, relevance=relevance / (relevance.sum() or 1))


def _limits(rows: Rows, least_rows: int = 12, margin: float = 0.04) -> Limits:
    """A target with two values is a probability, which levels off from just inside them."""
    y, share = rows.y, rows.observations / rows.observations.sum()
    low, high = float(y.min()), float(y.max())
    if rows.observations.sum() < least_rows or not np.all((y == low) | (y == high)):
        return usual_limits(y)
    inset = margin * min(share @ (y == low), share @ (y == high)) * (high - low)
    return Limits(low + inset, high - inset, 2 * inset / (high - low - 2 * inset or 1.0))
