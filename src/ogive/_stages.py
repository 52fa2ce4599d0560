"""Fitting every candidate to a table's first rows, and carrying the best on to more of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ._assembly import Units
from ._averaging import heaviest
from ._basis import RAW
from ._candidates import CONSTANT, LINE, Candidate, Effort
from ._narrow import Narrow
from ._rows import Rows, multiplicities
from ._runner import Runner
from ._sample import Control, Fit, Sample
from ._screening import screened
from ._typing import Array

BASE_ROWS, GROWTH = 300, 0.5  # neurons grow as (rows / BASE_ROWS) ^ GROWTH
RESUMED_ROUNDS, WIDENED_ROUNDS, STREAMED_ROUNDS = 6, 14, 4  # of the evidence loop
# For a very large table the first stage only has to tell which structure suits, so it is cut to
# this many rounds, of the members that are at most this many times the usual size.
SCOUT_ROUNDS, SCOUT_SLACK = 12, 1.7


class Job(NamedTuple):
    candidate: Candidate
    state: Any = None  # that it resumes from

    def resumed(self, rounds: int) -> "Job":
        return Job(self.candidate.resumed(rounds), self.state)


@dataclass(frozen=True)
class Results:
    """One stage's fits, each with the job that would resume it."""

    sample: Sample
    fits: Sequence[Fit]
    jobs: Sequence[Job]

    def __len__(self) -> int:
        return len(self.fits)

    def ranked(self) -> "Results":
        return self._only(np.argsort([-fit.score for fit in self.fits], kind="stable"))

    def averaged(self) -> tuple["Results", Array]:
        """Those that have a say, the heaviest first, and their weights."""
        kept, weights = heaviest(self.fits, self.sample)
        return self._only(kept), weights

    def resumed(self, count: int, rounds: int) -> list[Job]:
        return [job.resumed(rounds) for job in self.jobs[:count]]

    def _only(self, positions: Array) -> "Results":
        fits, jobs = ([own[i] for i in positions] for own in (self.fits, self.jobs))
        return Results(self.sample, fits, jobs)


@dataclass(frozen=True)
class Stages:
    """The first rows, then all that are held as features, then a stream of the whole table."""

    rows: Rows
    units: Units
    effort: Effort
    runner: Runner
    rng: np.random.Generator

    def afresh(self) -> Results:
        if not len(self._held.kind):
            return self._run(self._held, [Job(CONSTANT)])
        return self._on_all_rows(self._on_held_rows(self._on_first_rows()), self.effort.n_regrown)

    def resuming(self, jobs: Sequence[Job]) -> Results:
        """From an earlier fit's members."""
        resumed = [job.resumed(STREAMED_ROUNDS) for job in jobs]
        return self._on_all_rows(self._run(self._held, [*resumed, Job(CONSTANT)]), 0)

    @property
    def _very_large(self) -> bool:
        return self.effort.is_very_large(len(self.rows.y))

    @cached_property
    def _held(self) -> Sample:
        """The rows that are held as features, with near copies sharing one row's weight."""
        sample = self.units.sample(self.rows, self.effort.held_rows, self.runner.threads)
        if sample.counted:
            return sample
        points = np.c_[sample.read(sample.up_to(RAW)), sample.y]
        return replace(sample, weight=sample.weight / multiplicities(points))

    def _on_first_rows(self) -> Results:
        sample = self._held.head(self.effort.first_rows)
        candidates = screened(self.effort.candidates, sample, self.runner, self.rng)
        candidates = [self._grown(c, BASE_ROWS, len(sample.y)) for c in candidates]
        if self._very_large:
            candidates = self._scouts(candidates, len(sample.y))
        return self._run(sample, [Job(c) for c in candidates], least=2)  # the constant and the line

    def _on_held_rows(self, before: Results) -> Results:
        effort = self.effort
        if len(self.rows.y) <= effort.first_rows or self.runner.should_stop():
            return before
        best = before.ranked()
        larger = self._widened(best, effort.first_rows, len(self._held.y))[: effort.n_grown]
        kept = best.resumed(effort.n_kept // (2 if self._very_large else 1), RESUMED_ROUNDS)
        return self._run(self._held, larger + kept) or before

    def _on_all_rows(self, before: Results, n_grown: int) -> Results:
        effort, n = self.effort, len(self.rows.y)
        if n <= effort.held_rows or self.runner.should_stop():
            return before
        best, _ = before.averaged()
        larger = self._widened(best, effort.held_rows, n)[:n_grown]
        count = effort.n_streamed if self._very_large else effort.n_kept
        sample = replace(self._held, stream=self.units.stream(self.rows))
        return self._run(sample, best.resumed(count, STREAMED_ROUNDS) + larger) or before

    def _scouts(self, candidates: list[Candidate], n_rows: int) -> list[Candidate]:
        most = SCOUT_SLACK * self.effort.most_weights(n_rows)
        narrow = [c for c in candidates if isinstance(c, Narrow)]
        small = [c for c in narrow if c in (CONSTANT, LINE) or c.n_weights(self._held) <= most]
        chosen = small if len(small) > len(narrow) / 3 else narrow
        return [replace(c, rounds=min(c.rounds, SCOUT_ROUNDS)) for c in chosen]

    def _grown(self, candidate: Candidate, before: int, after: int) -> Candidate:
        """A candidate that suits `before` rows, with as many neurons as `after` rows support."""
        if not isinstance(candidate, Narrow):
            return candidate
        factor = (after / before) ** GROWTH
        while factor > 1:
            grown = replace(candidate, architecture=candidate.architecture.grown(factor))
            if grown.n_weights(self._held) <= self.effort.most_weights(after):
                return grown
            factor /= 1.1
        return candidate

    def _widened(self, results: Results, before: int, after: int) -> list[Job]:
        """The fits that can take more neurons, with those added."""
        jobs = []
        for candidate, state in results.jobs:
            if isinstance(candidate, Narrow) and candidate.architecture.can_widen:
                grown = self._grown(candidate, before, after)
                if grown != candidate:
                    jobs.append(Job(grown, state).resumed(WIDENED_ROUNDS))
        return jobs

    def _run(self, sample: Sample, jobs: Sequence[Job], least: int = 1) -> Results:
        """The jobs that succeed in time. The first `least` are tried even if there is none."""
        n_rows = len((sample.stream or sample).y)

        def run(job: Job, rng: np.random.Generator, control: Control) -> Fit:
            fit = job.candidate.fit(sample, rng, control, job.state)
            self.runner.say(f"{n_rows:,} rows, score {fit.score:,.1f}: {fit.name}")
            return fit

        seeds = self.rng.spawn(len(jobs))
        calls = [partial(run, job, seed) for job, seed in zip(jobs, seeds, strict=True)]
        fits = self.runner.map(calls, in_turn=bool(sample.stream), least=least)
        onward = [Job(job.candidate, f.state) for job, f in zip(jobs, fits, strict=True) if f]
        return Results(sample, [fit for fit in fits if fit], onward)
