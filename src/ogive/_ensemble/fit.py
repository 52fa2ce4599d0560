"""The default estimate for one target, from its rows to its Target.

The rows of a setting are merged, members that differ in structure are fitted, and these are
averaged. If some rows are suspects, the members fit the others, and a second and smaller average
fits what the suspects add. The two add up to the conditional mean of all of the rows:

    E[y | x] = f(x) + E[excess | x], where f(x) = E[y | x, usual] and excess = (y - f(x)) if rare
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ogive._data.replicates import MOST_FREEDOM, PureError, Replicates, find_replicates
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.scaling import centre_and_scale
from ogive._data.standardisation import Units, plain_units
from ogive._likelihoods.base import Likelihood
from ogive._likelihoods.gaussian import Gaussian
from ogive._model.noise import Noise
from ogive._model.target import Target
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .assembly import usual_limits
from .efforts import Effort, for_tail
from .gradient_stage import Average
from .left_out import LeftOut, left_out
from .linked_scale import LinkedScale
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
    graph: Graph  # from those to the standardised target
    error: float  # its mean squared residual
    scale: LinkedScale | None
    likelihood: Likelihood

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
    left_out: Callable[[], LeftOut]  # of the rows that are not suspects


@dataclass(frozen=True)
class EnsembleFit:
    """One run of the default estimator on one target."""

    name: str
    columns: Sequence[Column]
    effort: Effort
    runner: Runner
    rng: np.random.Generator
    keeps_suspects: bool = True
    likelihood: Likelihood = field(default_factory=Gaussian)
    scale: LinkedScale | None = None  # which a likelihood with a link needs
    noise: float | None = None  # its standard deviation, if that is known
    signs: Array | None = None  # for each column, if some are monotonic

    def __call__(self, rows: Rows, warm: Warm | None) -> Result:
        effort, replicates = self.effort, self._replicates(rows)
        units, suspects = self._units(replicates), np.zeros(len(rows.y), bool)
        if self.likelihood.is_least_squares and self.noise != 0:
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
        target, warm, unseen = self._average(replicates, units, warm)
        if suspects.any() and self.keeps_suspects:
            target = self._with_tail(target, rows, suspects)
        return Result(target, suspects, warm, unseen)

    def _replicates(self, rows: Rows) -> Replicates:
        return find_replicates(rows, centre_and_scale(rows.y)[1], self.rng)

    def _units(self, replicates: Replicates) -> Units:
        effort, rows = self.effort, replicates.merged()
        units = plain_units(rows, self.columns, replicates.rows)
        if self.scale:
            units = replace(units, centre=self.scale.link.low, scale=self.scale.link.span)
        if not units.scaling.labels:
            return units
        features, n = effort.features, len(rows.y)
        if effort.largeness(n) == 1:  # only members that such a table does not try would read these
            features = replace(features, n_fine_cosines=0)
        fair = min(round(np.sum(1 / replicates.crowding)), features.measured_rows)
        basis = features.basis(units.scaling(rows.X[:fair]), units.scaling.ends, n)
        if self.scale:
            return replace(units, basis=basis)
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
            if self.scale:  # the likelihood says what a setting's trials are worth
                rows = replace(rows, weight=np.bincount(replicates.setting, replicates.rows.weight))
            sample = replace(units.sample(rows, n_rows, runner.threads), likelihood=self.likelihood)
            if self.scale:
                return self.scale.with_offsets(sample, units.standard(rows.y), replicates), rows
            return replace(sample, pure_error=self._known_noise(replicates, rows, units)), rows

        if has_inputs and replicates.pure_error and np.ptp(replicates.counts) and not self.scale:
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

    def _known_noise(self, replicates: Replicates, merged: Rows, units: Units) -> PureError:
        """What is known before the fit of the noise of a merged row whose weight is one."""
        if not self.noise or not units.scale:
            return replicates.known_noise(merged)
        ratios = merged.weight / np.bincount(replicates.setting, replicates.rows.weight)
        variance = min(self.noise / units.scale, 1e3) ** 2 * float(np.exp(np.log(ratios).mean()))
        return PureError(variance, MOST_FREEDOM, variance)

    def _average(
        self, replicates: Replicates, units: Units, warm: Warm | None
    ) -> tuple[Target, Warm | None, Callable[[], LeftOut]]:
        effort, runner, rows = self.effort, self.runner, replicates.rows
        warm = warm if warm and warm.effort is effort and warm.suits(rows) else None
        units, n_rows = (warm.units, warm.n_rows) if warm else (units, len(rows.y))
        whole, replicates = self._sample(replicates, units)
        stages = Stages(whole, effort, runner, self.rng)
        assembly, has_gradients = effort.assembly, rows.gradients is not None
        with runner.within(effort.members_time / (1 + has_gradients)):
            fits, weights, jobs = stages(warm.jobs, warm.has_held_out) if warm else stages()
            sample, finished = stages.stored, not runner.should_stop()
        best, has_held_out = fits[0], any(fit.evidence is None for fit in fits)
        if has_gradients:
            plain = Average(fits, weights, assembly.calibrate(fits, weights, sample))
            with runner.within(effort.members_time):
                fits, weights, calibration = effort.gradients(
                    self.name, plain, replicates.merged(), units, sample, runner, self.rng
                )
            assembly = replace(assembly, calibrate=lambda *_: calibration)
        unseen = cache(partial(left_out, fits, weights, sample, replicates, units))
        assemble = partial(
            assembly,
            self.name,
            sample=sample,
            fits=fits,
            weights=weights,
            rng=self.rng,
            threads=runner.threads,
            replicates=replicates,
        )
        if scale := self.scale:
            average = weights @ [fit.fitted for fit in fits]
            inner, limits = scale.inner_units(units, sample, replicates, average)
            find = effort.assembly.variation_in(sample, replicates, runner.threads)
            measured = scale.measure(rows, unseen(), inner, find)
            target = replace(assemble(inner, limits=limits, measured=measured), link=scale.link)
            graph = scale.through_link(best.graph, inner)
            fitted = graph(sample.read(best.reads))[:, 0]
        else:
            target = assemble(units, limits=usual_limits(rows.y))
            target = _with_noise(target, self.noise, sample.count) if self.noise else target
            graph, fitted = best.graph, best.fitted
        if self.signs is not None:
            target = effort.projection(
                target, replicates.merged(), units, self.columns, self.signs, runner, self.rng
            )
        error = float(np.mean((fitted - sample.y) ** 2)) + replicates.pure_error
        onward = Warm(
            effort,
            units,
            jobs,
            has_held_out,
            n_rows,
            best.reads,
            graph,
            error,
            self.scale,
            self.likelihood,
        )
        return target, onward if finished else None, unseen

    def _with_tail(self, target: Target, rows: Rows, suspects: Array) -> Target:
        excess = np.zeros(len(rows.y))
        excess[suspects] = rows.y[suspects] - target.graph(self.columns)(rows.X[suspects])[:, 0]
        rare = measure_rare_outcomes(excess, rows.weight)
        effort = for_tail(self.effort, rows.observations[suspects].sum())
        second = replace(self, effort=effort, noise=None)
        replicates = second._replicates(rows.with_target(excess))
        tail, *_ = second._average(replicates, second._units(replicates), None)
        # A prior pulls the level toward the median, which is zero. This puts back the mean.
        fitted = tail.graph(self.columns)(rows.X, self.runner.threads)[:, 0]
        tail = tail.raised((excess - fitted) @ (rows.weight / rows.weight.sum()))
        std = float(np.hypot(target.noise.std, rare.std(rare.shares)))
        # Each average's columns count in proportion to the variance of its predictions.
        usual = target.graph(self.columns)(rows.X[:2048])[:, 0]
        spreads = np.array([centre_and_scale(values)[1] for values in (usual, fitted)])
        relevance = (spreads / (spreads.max() or 1)) ** 2 @ [target.relevance, tail.relevance]
        noise = replace(target.noise, std=std, rare=rare)
        relevance /= relevance.sum() or 1
        own, whole = (centre_and_scale(y)[1] for y in (rows.y[~suspects], rows.y))
        missed = (1 - (target.explained or 0)) * (own / whole) ** 2
        missed += (1 - (tail.explained or 0)) * (centre_and_scale(excess)[1] / whole) ** 2
        return replace(target, tail=tail, noise=noise, relevance=relevance, explained=1 - missed)


def _with_noise(target: Target, std: float, count: float) -> Target:
    """With a known noise. What the residuals clearly have beyond that is the members' own error."""
    if not target.scale:
        return replace(target, noise=Noise.normal(std))
    seen, known = target.noise.std / target.scale, min(std / target.scale, 1e100)
    beyond = max(seen**2 - known**2 * (1 + (2 / count) ** 0.5), 0)
    return replace(target, noise=Noise.normal(std), misfit=(target.misfit**2 + beyond) ** 0.5)
