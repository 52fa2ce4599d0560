"""The default estimate for one target, from its rows to its Target.

The rows of a setting are merged, members that differ in structure are fitted, and these are
averaged. If some rows are suspects, the members fit the others, and rare_outcomes.py adds those.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ogive._data.input_scaling import centre_and_scale
from ogive._data.replicates import MOST_FREEDOM, PureError, Replicates, find_replicates
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units, plain_units
from ogive._likelihoods.base import Likelihood
from ogive._likelihoods.gaussian import Gaussian
from ogive._model.noise import Noise
from ogive._model.target import Target
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .assembly import usual_limits
from .efforts import Effort, for_tail
from .gradient_stage import Average
from .leave_one_out import LeftOut, left_out
from .link_scale import LinkedScale
from .rare_outcomes import with_rare_outcomes
from .stages import Stages
from .warm_start import Warm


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
    link_scale: LinkedScale | None = None  # which a likelihood with a link needs
    noise: float | None = None  # its standard deviation, if that is known
    signs: Array | None = None  # for each column, if some are monotonic

    def __call__(self, rows: Rows, warm: Warm | None, known: Array | None = None) -> Result:
        """Under least squares it looks for suspects. Otherwise any must be `known`."""
        effort, replicates = self.effort, self._replicates(rows)
        units, suspects = self._units(replicates), np.zeros(len(rows.y), bool)
        if known is not None:
            suspects = known
        elif self.likelihood.is_least_squares and self.noise != 0:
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
            fit_tail = partial(self._fit_tail, n_suspects=rows.observations[suspects].sum())
            target = with_rare_outcomes(
                target, rows, suspects, self.columns, fit_tail, self.runner.threads
            )
        return Result(target, suspects, warm, unseen)

    def _replicates(self, rows: Rows) -> Replicates:
        return find_replicates(rows, centre_and_scale(rows.y)[1], self.rng)

    def _units(self, replicates: Replicates) -> Units:
        effort, rows = self.effort, replicates.merged()
        units = plain_units(rows, self.columns, replicates.rows)
        if self.link_scale:
            units = replace(units, centre=self.link_scale.link.low, scale=self.link_scale.link.span)
        if not units.scaling.labels:
            return units
        features, n = effort.features, len(rows.y)
        if effort.largeness(n) == 1:  # only members that such a table does not try would read these
            features = replace(features, n_fine_cosines=0)
        fair = min(round(np.sum(1 / replicates.crowding)), features.measured_rows)
        hidden = [j for j, own in enumerate(units.scaling.origin) if self.columns[own].has_range]
        basis = features.basis(units.scaling(rows.X[:fair]), units.scaling.ends, n, hidden)
        if self.link_scale:
            return replace(units, basis=basis)
        return replace(
            units,
            basis=basis,
            centre=float(effort.centre(rows.y)),
            scale=centre_and_scale(rows.y)[1] or units.scale,
        )

    def _sample(self, replicates: Replicates, units: Units) -> tuple[Sample, Replicates]:
        """The rows as the members see them, once it is known what noise they have in common."""
        effort, runner = self.effort, Runner(self.runner.threads)
        replicates, has_inputs = replicates.in_units_of(units.scale), len(units.basis.kind) > 0

        def merged(n_rows: int) -> tuple[Sample, Rows]:
            rows = replicates.merged()
            if self.link_scale:  # the likelihood says what a setting's trials are worth
                rows = replace(rows, weight=replicates.weights)
            sample = replace(units.sample(rows, n_rows, runner.threads), likelihood=self.likelihood)
            if self.link_scale:
                return self.link_scale.with_offsets(
                    sample, units.standard(rows.y), replicates
                ), rows
            return replace(sample, pure_error=self._known_noise(replicates, rows, units)), rows

        if (
            has_inputs
            and replicates.pure_error
            and np.ptp(replicates.counts)
            and not self.link_scale
        ):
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
        ratios = merged.weight / replicates.weights
        variance = min(self.noise / units.scale, 1e3) ** 2 * float(np.exp(np.log(ratios).mean()))
        return PureError(variance, MOST_FREEDOM, variance)

    def _average(
        self, replicates: Replicates, units: Units, warm: Warm | None
    ) -> tuple[Target, Warm | None, Callable[[], LeftOut]]:
        effort, runner, rows = self.effort, self.runner, replicates.rows
        is_alike = warm and warm.effort is effort and warm.link_scale is self.link_scale
        warm = warm if warm and is_alike and warm.suits(rows) else None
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
        if has_gradients or self.noise:  # either tells a close fit from a lucky one
            assembly = replace(assembly, chance_freedom=0.0)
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
        if link_scale := self.link_scale:
            average = weights @ [fit.fitted for fit in fits]
            inner, limits = link_scale.inner_units(units, sample, replicates, average)
            find = effort.assembly.variation_in(sample, replicates, runner.threads)
            measured = link_scale.measure(rows, unseen(), inner, find)
            target = replace(
                assemble(inner, limits=limits, measured=measured), link=link_scale.link
            )
            graph = link_scale.through_link(best.graph, inner)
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
            self.link_scale,
            self.likelihood,
        )
        return target, onward if finished else None, unseen

    def _fit_tail(self, rows: Rows, n_suspects: float) -> Target:
        """An average for what rare outcomes add to the mean, which is the target of `rows`."""
        effort = for_tail(self.effort, n_suspects)
        plain = EnsembleFit(
            self.name, self.columns, effort, self.runner, self.rng, signs=self.signs
        )
        replicates = plain._replicates(rows)
        return plain._average(replicates, plain._units(replicates), None)[0]


def _with_noise(target: Target, std: float, count: float) -> Target:
    """With a known noise. What the residuals clearly have beyond that is the members' own error."""
    if not target.scale:
        return replace(target, noise=Noise.normal(std))
    seen, known = target.noise.std / target.scale, min(std / target.scale, 1e100)
    beyond = max(seen**2 - known**2 * (1 + (2 / count) ** 0.5), 0)
    return replace(target, noise=Noise.normal(std), misfit=(target.misfit**2 + beyond) ** 0.5)
