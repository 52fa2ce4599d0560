"""Fitting every candidate to a table's first rows, and carrying the best on to more of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive._data.features import RAW
from ogive._data.near_copies import near_copies
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._members.deep_network import HeldOutFit, folds
from ogive._members.gaussian_process import Wide
from ogive._members.protocol import Fit
from ogive._members.shallow_network import Narrow
from ogive._util.runner import Control, Runner
from ogive._util.typing import Array

from .efforts import CONSTANT, LINE, Candidate, Effort
from .screening import screened
from .weights import averaging_weights, heaviest

BASE_ROWS, GROWTH = 300, 0.5  # neurons grow as (rows / BASE_ROWS) ^ GROWTH
RESUMED_ROUNDS, WIDENED_ROUNDS, STREAMED_ROUNDS = 6, 14, 4  # of the evidence loop
# For a very large table the first stage only has to tell which structure suits, so it is cut to
# this many rounds, of the members that are at most this many times the usual size.
SCOUT_ROUNDS, SCOUT_SLACK = 12, 1.7
SCOUT_SHARE = 1 / 3  # if no more of the narrow members are that small, all of them are tried
LAST_CENTRES = 1 / 3  # the share of its centres that a wide member has as it is phased out
SHRINK = 1.1  # at a time, until a grown member is within its capacity
DEEP_TIME = 0.6  # the share of max_time that deep members may take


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

    def ranked(self) -> "Results":
        return self._only(np.argsort([-fit.score for fit in self.fits], kind="stable"))

    def averaged(self) -> tuple["Results", Array]:
        """Those that have a say, the heaviest first, and their weights."""
        kept, weights = heaviest(averaging_weights(self.fits, self.sample))
        return self._only(kept), weights

    def _only(self, positions: Array) -> "Results":
        fits, jobs = [self.fits[i] for i in positions], [self.jobs[i] for i in positions]
        return Results(self.sample, fits, jobs)


class Stages:
    """The first rows, then all that are held as features, then a stream of the whole table."""

    def __init__(
        self, rows: Rows, units: Units, effort: Effort, runner: Runner, rng: np.random.Generator
    ) -> None:
        self.n_rows, self.effort, self.runner, self.rng = len(rows.y), effort, runner, rng
        held = units.sample(rows, effort.held_rows, runner.threads)
        counts, self._firsts = np.ones(len(held.y)), np.arange(len(held.y))
        if not held.counted:
            counts, self._firsts = near_copies(held.read(held.up_to(RAW)), held.y)
        self.held = self._whole = replace(held, weight=held.weight / counts)
        # A row has as many more copies in the whole table as that has more rows.
        distinct = float(np.mean(1 / (1 + (counts - 1) * self.n_rows / len(held.y))))
        if distinct * self.n_rows > effort.held_rows:
            self._whole = replace(self.held, stream=units.stream(rows, distinct))

    def afresh(self) -> Results:
        if not len(self.held.kind):
            return self._run(self.held, [Job(CONSTANT)])
        return self._on_all_rows(self._on_held_rows(self._on_first_rows()))

    def resuming(self, jobs: Sequence[Job]) -> Results:
        """From an earlier fit's members."""
        resumed = _resumed(jobs, STREAMED_ROUNDS)
        return self._on_all_rows(self._run(self.held, [*resumed, Job(CONSTANT)]))

    def deep(self) -> list[HeldOutFit]:
        """The deep members, each with the rows that it left out."""
        effort, sample = self.effort, self._whole
        if len(np.unique(self._firsts)) < effort.deep_rows or not len(sample.kind):
            return []
        held_out = folds(sample, self._firsts, len(effort.deep))
        # Drawn and not spawned, so that the other members start alike with these or without.
        seeds = map(np.random.default_rng, self.rng.integers(2**63, size=len(held_out)))
        pairs = zip(effort.deep, held_out, seeds, strict=True)
        calls = [partial(candidate.fit, sample, rows, rng) for candidate, rows, rng in pairs]
        with self.runner.within(DEEP_TIME):
            fits = self._map(calls, sample, least=0)
        return [HeldOutFit(fit, rows) for fit, rows in zip(fits, held_out, strict=True) if fit]

    def _tapered(self, usual: int, least: int) -> int:
        """A count that falls from `usual` to `least` as the table becomes very large."""
        return round(usual + (least - usual) * self.effort.largeness(self.n_rows))

    def _on_first_rows(self) -> Results:
        sample = self.held.head(self.effort.first_rows)
        candidates = screened(self.effort.candidates, sample, self.runner, self.rng)
        candidates = [self._grown(c, BASE_ROWS, len(sample.y)) for c in candidates]
        jobs = [Job(c) for c in self._thinned(candidates, len(sample.y))]
        return self._run(sample, jobs, least=2)  # the constant and the line

    def _on_held_rows(self, before: Results) -> Results:
        effort = self.effort
        if self.n_rows <= effort.first_rows or self.runner.should_stop():
            return before
        best = before.ranked()
        larger = self._widened(best.jobs)[: self._tapered(effort.n_grown, 0)]
        kept = best.jobs[: self._tapered(effort.n_kept, effort.n_kept // 2)]
        jobs = _resumed(larger, WIDENED_ROUNDS) + _resumed(kept, RESUMED_ROUNDS)
        # The slowest go first, so that no thread is left with one at the end.
        jobs.sort(key=lambda job: -getattr(job.candidate, "n_scales", 0))
        return self._carried(best, self._run(self.held, jobs))

    def _on_all_rows(self, before: Results) -> Results:
        effort, sample = self.effort, self._whole
        if not sample.stream or self.runner.should_stop():
            return before
        best = before.ranked()
        narrow = [job for job in best.jobs if not isinstance(job.candidate, Wide)]
        kept = narrow[: self._tapered(effort.n_kept // 2, effort.n_streamed)]
        return self._carried(best, self._run(sample, _resumed(kept, STREAMED_ROUNDS)))

    def _carried(self, ranked: Results, after: Results) -> Results:
        """`after`, with the earlier fits that could not go on to its rows scored on them.

        Those are wide members in a stream, and the best one if time ran out or all others failed.
        """
        cut_short = self.runner.should_stop() or not after
        for rank, (fit, job) in enumerate(zip(ranked.fits, ranked.jobs, strict=True)):
            too_many_rows = after.sample.stream and isinstance(job.candidate, Wide)
            if too_many_rows or (cut_short and rank == 0):
                after.fits.append(fit.scored_on(after.sample, self.runner.threads))
                after.jobs.append(job)
        return after

    def _thinned(self, candidates: list[Candidate], n_rows: int) -> list[Candidate]:
        """For a larger table: fewer of the costly candidates, and shorter fits."""
        most = SCOUT_SLACK * self.effort.most_weights(n_rows)
        narrow = [c for c in candidates if isinstance(c, Narrow)]
        small = [c for c in narrow if c in (CONSTANT, LINE) or c.n_weights(self.held) <= most]
        scouts = small if len(small) > SCOUT_SHARE * len(narrow) else narrow
        costly = [c for c in candidates if c not in scouts]
        dropped = costly[self._tapered(len(costly), 0) :]

        def shortened(c: Candidate) -> Candidate:
            if isinstance(c, Wide):
                return replace(c, centres=self._tapered(c.centres, round(LAST_CENTRES * c.centres)))
            return replace(c, rounds=self._tapered(c.rounds, min(c.rounds, SCOUT_ROUNDS)))

        return [shortened(c) for c in candidates if c not in dropped]

    def _grown(self, candidate: Candidate, before: int, after: int) -> Candidate:
        """A candidate that suits `before` rows, with as many neurons as `after` rows support."""
        if not isinstance(candidate, Narrow):
            return candidate
        factor = (after / before) ** GROWTH
        while factor > 1:
            grown = replace(candidate, architecture=candidate.architecture.grown(factor))
            if grown.n_weights(self.held) <= self.effort.most_weights(after):
                return grown
            factor /= SHRINK
        return candidate

    def _widened(self, jobs: Sequence[Job]) -> list[Job]:
        """Those that can take more neurons on the held rows, with the neurons added."""
        larger = []
        for candidate, state in jobs:
            if isinstance(candidate, Narrow) and candidate.architecture.can_widen:
                grown = self._grown(candidate, self.effort.first_rows, len(self.held.y))
                if grown != candidate:
                    larger.append(Job(grown, state))
        return larger

    def _run(self, sample: Sample, jobs: Sequence[Job], least: int = 1) -> Results:
        """The jobs that succeed in time. The first `least` are tried even if there is none."""
        pairs = zip(jobs, self.rng.spawn(len(jobs)), strict=True)
        calls = [partial(job.candidate.fit, sample, rng, state=job.state) for job, rng in pairs]
        fits = self._map(calls, sample, in_turn=bool(sample.stream), least=least)
        onward = [Job(job.candidate, f.state) for job, f in zip(jobs, fits, strict=True) if f]
        return Results(sample, [fit for fit in fits if fit], onward)

    def _map(
        self, calls: Sequence[Callable[[Control], Fit]], sample: Sample, **options: Any
    ) -> list[Fit | None]:
        def reported(call: Callable[[Control], Fit], control: Control) -> Fit:
            fit = call(control)
            self.runner.say(f"{len(sample.whole.y):,} rows, score {fit.score:,.1f}: {fit.name}")
            return fit

        return self.runner.map([partial(reported, call) for call in calls], **options)


def _resumed(jobs: Sequence[Job], rounds: int) -> list[Job]:
    return [Job(candidate.resumed(rounds), state) for candidate, state in jobs]
