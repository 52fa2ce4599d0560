"""Fitting every candidate to a table's first rows, and carrying the best on to more of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import Candidate, Fit, part_way
from ogive._util.runner import Control, Runner
from ogive._util.typing import Array

from .candidates import CONSTANT
from .efforts import Effort
from .leave_one_out import left_out_outputs
from .stacking import FoldFits
from .weights import heaviest


class Job(NamedTuple):
    candidate: Candidate
    state: Any = None  # that it resumes from


@dataclass(frozen=True)
class Results:
    """One stage's fits, each with the job that would resume it."""

    sample: Sample
    fits: list[Fit]
    jobs: list[Job]

    def __len__(self) -> int:
        return len(self.fits)

    def __add__(self, other: "Results") -> "Results":
        return Results(self.sample, self.fits + other.fits, self.jobs + other.jobs)

    def only(self, positions: Array) -> "Results":
        fits, jobs = [self.fits[i] for i in positions], [self.jobs[i] for i in positions]
        return Results(self.sample, fits, jobs)


class Stages:
    """The first rows, then all that are stored as features, then a stream of the whole table."""

    def __init__(
        self, sample: Sample, effort: Effort, runner: Runner, rng: np.random.Generator
    ) -> None:
        self.n_rows, self.effort, self.runner, self.rng = len(sample.whole.y), effort, runner, rng
        self._whole, self.stored = sample, replace(sample, stream=None)
        self.largeness = effort.largeness(self.n_rows)

    def __call__(
        self, resumed: Sequence[Job] = (), with_held_out: bool = True
    ) -> tuple[list[Fit], Array, list[Job]]:
        """The average's fits, the heaviest first; their weights; and the jobs to resume it from."""
        if not len(self.stored.kind):
            results = self._run(self.stored, [Job(CONSTANT)])
            return results.fits, np.ones(1), results.jobs
        held_out = self._candidates(has_evidence=False) if with_held_out else []
        leaders, others = ([c for c in held_out if c.leads == own] for own in (True, False))
        is_shared = others and self.n_rows > self.effort.first_rows
        with self.runner.within(self.effort.evidence_time if is_shared else 1.0):
            results = self._run(self.stored, _resumed(resumed, self.effort.streamed_rounds))
            first = results or self._on_first_rows()
            trials = self._on_held_out([Job(c) for c in leaders])
            results = self._on_all_rows(results or self._on_stored_rows(first, trials))
        trials = trials or self._on_held_out([Job(c) for c in leaders])  # if that time ran out
        fits, weights, jobs = self._with_uneven_noise(results)
        # The others would lose too if no leader earns a share, and the evidence can be trusted.
        stacking = self.effort.stacking
        if others and not (
            stacking.doubts(fits, weights, self.stored) or self._earning(fits, weights, trials)
        ):
            others = []
        if trials := trials + self._on_held_out([Job(c) for c in others]):
            families = self._followed_up(self._earning(fits, weights, trials))
            fits, weights = stacking(fits, weights, families, self.stored)
        return fits, weights, jobs

    def _with_uneven_noise(self, results: Results) -> tuple[list[Fit], Array, list[Job]]:
        """The average, fitted again with weighted rows if the noise follows the inputs.

        Large residuals may instead mark what the members still miss, and those rows must not count
        for less. So the weights must make the residuals Gaussian, and must not enlarge them.
        """
        effort, sample, even = self.effort, self.stored, self._averaged(results)
        doubts = partial(effort.stacking.doubts, *even[:2])
        is_plain = sample.likelihood.is_least_squares and not self._whole.stream
        if (
            not (effort.refits_uneven_noise and is_plain and doubts(sample))
            or self.runner.should_stop()
        ):
            return even

        def residuals(fits: list[Fit], weights: Array) -> Array:
            return sample.residuals(weights @ [left_out_outputs(fit, sample) for fit in fits])

        before, noise = residuals(*even[:2]), effort.assembly.uneven_noise
        weighted = noise.weighted(sample, before, self.runner.threads)
        if not weighted or doubts(weighted):
            return even
        jobs = _resumed(self._ranked(results).jobs[: 2 * effort.n_kept], effort.resumed_rounds)
        if not (results := self._run(weighted, jobs)):
            return even
        uneven = self._averaged(results)
        if np.sum(residuals(*uneven[:2]) ** 2) > (1 + noise.most_loss) * np.sum(before**2):
            return even
        self._whole = self.stored = weighted
        return uneven

    def _earning(self, fits: list[Fit], weights: Array, trials: Results) -> Results:
        """The trials that earn a share beside an average by evidence."""
        count = self.effort.n_follow_ups
        on_trial = [
            FoldFits([fit], (state is None) + len(c.follow_ups(count)), c.usual_share)
            for fit, (c, state) in zip(trials.fits, trials.jobs, strict=True)
        ]
        return trials.only(self.effort.stacking.promising(fits, weights, on_trial, self.stored))

    def _followed_up(self, trials: Results) -> list[FoldFits]:
        """Each trial with the fits that follow it up, or only those if they resume from it."""
        n_joined = sum(fit.state is None for fit in trials.fits)
        count = self.effort.n_follow_ups // max(n_joined, 1)
        plans = [[Job(c, state) for c in own.follow_ups(count)] for own, state in trials.jobs]
        more = self._on_held_out([job for plan in plans for job in plan])
        done = {id(job.candidate): fit for job, fit in zip(more.jobs, more.fits, strict=True)}
        families = []
        for trial, job, plan in zip(trials.fits, trials.jobs, plans, strict=True):
            fits = [done[id(c)] for c, _ in plan if id(c) in done]
            fits = fits if fits and trial.state is not None else [trial, *fits]
            families.append(FoldFits(fits, len(fits), job.candidate.usual_share))
        return families

    def _on_held_out(self, jobs: Sequence[Job]) -> Results:
        """Members with no evidence, fitted to all rows but those that they hold out."""
        # Drawn and not spawned, so that the other members start alike with these or without.
        seeds = [np.random.default_rng(self.rng.integers(2**63)) for _ in jobs]
        return self._run(self._whole, jobs, seeds, least=0)

    def _averaged(self, results: Results) -> tuple[list[Fit], Array, list[Job]]:
        """The results that have a say, on the stored rows and the heaviest first."""
        kept, weights = heaviest(self.effort.weigh(results.fits, results.sample))
        results = results.only(kept)
        return [fit.on(self.stored) for fit in results.fits], weights, results.jobs

    def _candidates(self, has_evidence: bool) -> list[Candidate]:
        least_squares = self.stored.likelihood.is_least_squares
        return [
            c
            for c in self.effort.candidates
            if c.has_evidence == has_evidence
            and c.least_rows <= self.n_rows
            and (least_squares or c.takes_any_likelihood)
        ]

    def _ranked(self, results: Results) -> Results:
        """The heaviest first."""
        return results.only(
            np.argsort(-self.effort.weigh(results.fits, results.sample), kind="stable")
        )

    def _on_first_rows(self) -> Results:
        effort, sample = self.effort, self.stored.head(self.effort.first_rows)
        candidates = self._candidates(has_evidence=True)
        candidates = effort.screening(candidates, sample, self.runner, self.rng)
        candidates = [self._grown(c, effort.base_rows, len(sample.y)) or c for c in candidates]
        jobs = [Job(c) for c in self._thinned(candidates, len(sample.y))]
        jobs.sort(key=lambda job: not job.candidate.essential)
        return self._raced(sample, jobs)

    def _on_stored_rows(self, before: Results, trials: Results) -> Results:
        effort = self.effort
        if self.n_rows <= effort.first_rows or self.runner.should_stop():
            return before
        best, sizes = self._ranked(before), (effort.first_rows, len(self.stored.y))
        fits, weights, _ = self._averaged(before)
        largeness = self.largeness
        # Where the evidence is in doubt and a trial does well, trials take over at fewer rows.
        if effort.stacking.doubts(fits, weights, self.stored) and self._earning(
            fits, weights, trials
        ):
            largeness = effort.largeness(self.n_rows * effort.doubted_factor)
        larger = [
            Job(grown, state)
            for candidate, state in best.jobs
            if candidate.resumes_resized and (grown := self._grown(candidate, *sizes))
        ][: part_way(effort.n_grown, 0, largeness)]
        kept, time_left = list[Job](), (1 - largeness / 2) * effort.kept_time
        for candidate, state in best.jobs[: part_way(effort.n_kept, effort.n_kept // 2, largeness)]:
            if not kept or candidate.relative_time <= time_left:
                kept.append(Job(candidate.cheapened(largeness - self.largeness), state))
                time_left -= candidate.relative_time
        jobs = _resumed(larger, effort.grown_rounds) + _resumed(kept, effort.resumed_rounds)
        # The slowest go first, so that no thread is left with one at the end.
        jobs.sort(key=lambda job: -job.candidate.relative_time)
        return self._carried(best, self._run(self.stored, jobs))

    def _on_all_rows(self, before: Results) -> Results:
        effort, sample = self.effort, self._whole
        if not sample.stream or self.runner.should_stop():
            return before
        best = self._ranked(before)
        able = [job for job in best.jobs if job.candidate.streams]
        kept = able[: part_way(effort.n_kept // 2, effort.n_streamed, self.largeness)]
        jobs = _resumed(kept, effort.streamed_rounds)
        return self._carried(best, self._run(sample, jobs, in_turn=True))

    def _carried(self, ranked: Results, after: Results) -> Results:
        """`after`, with the earlier fits that could not go on to its rows scored on them.

        Those are the ones that cannot stream, and the best if time ran out or all others failed.
        """
        sample, fits, jobs = after.sample, list(after.fits), list(after.jobs)
        cut_short = self.runner.should_stop() or not after
        for rank, (fit, job) in enumerate(zip(ranked.fits, ranked.jobs, strict=True)):
            if (sample.stream and not job.candidate.streams) or (cut_short and rank == 0):
                fits.append(fit.scored_on(sample, self.runner.threads))
                jobs.append(job)
        return Results(sample, fits, jobs)

    def _thinned(self, candidates: list[Candidate], n_rows: int) -> list[Candidate]:
        """For a larger table: fewer of the costly candidates, and quicker fits."""
        if not self.largeness:
            return candidates
        sizes = np.array([0 if c.essential else c.n_weights(self.stored) for c in candidates])
        small, known = sizes <= self.effort.slack * self.effort.most_weights(n_rows), sizes < np.inf
        # With many inputs few are small, and then all whose size is known are tried.
        (costly,) = np.nonzero(~small if small.sum() > known.sum() / 3 else ~known)
        dropped = costly[part_way(len(costly), 0, self.largeness) :]
        return [c.cheapened(self.largeness) for k, c in enumerate(candidates) if k not in dropped]

    def _grown(self, candidate: Candidate, before: int, after: int) -> Candidate | None:
        """A larger version of a candidate that suits `before` rows, if `after` rows support one."""
        factor, size = (after / before) ** 0.5, candidate.n_weights(self.stored)
        while factor > 1 and (grown := candidate.resized(factor)):
            if (new_size := grown.n_weights(self.stored)) <= self.effort.most_weights(after):
                return grown if new_size > size else None
            factor /= 1.1
        return None

    def _raced(self, sample: Sample, jobs: Sequence[Job]) -> Results:
        """The leaders, and then the others, each of which stops if it cannot catch up with them.

        The bar comes only from finished fits, so it depends on neither the clock nor the threads.
        """
        leaders = [job for job in jobs if _leads(job)]
        least = max(sum(job.candidate.essential for job in leaders), 1)
        first = self._run(sample, leaders, least=least)
        bar = max((fit.merit for fit in first.fits), default=-math.inf)
        others = [job for job in jobs if not _leads(job)]
        return first + self._run(sample, others, bar=bar - self.effort.lead, least=int(not first))

    def _run(
        self,
        sample: Sample,
        jobs: Sequence[Job],
        seeds: Sequence[np.random.Generator] | None = None,
        **options: Any,
    ) -> Results:
        """The jobs that succeed in time. The options are those of `Runner.map`."""

        def run(job: Job, rng: np.random.Generator, control: Control) -> Fit:
            fit = job.candidate.fit(sample, rng, control, job.state)
            self.runner.say(f"{len(sample.whole.y):,} rows, noise {fit.noise**0.5:.3g}: {fit.name}")
            return fit

        pairs = zip(jobs, seeds or self.rng.spawn(len(jobs)), strict=True)
        fits = self.runner.map([partial(run, job, rng) for job, rng in pairs], **options)
        onward = [Job(job.candidate, f.state) for job, f in zip(jobs, fits, strict=True) if f]
        return Results(sample, [fit for fit in fits if fit], onward)


def _leads(job: Job) -> bool:
    return job.candidate.leads or job.candidate.essential


def _resumed(jobs: Sequence[Job], rounds: int) -> list[Job]:
    return [Job(candidate.resumed(rounds), state) for candidate, state in jobs]
