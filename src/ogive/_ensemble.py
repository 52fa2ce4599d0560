"""The default estimate: fit members that differ in structure, and average them by evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._assembly import Outcome, Units, assemble, plain_units, usual_limits
from ._basis import MAX_ROWS, RAW, RIPPLE_ROWS, make_basis
from ._candidates import CONSTANT, LINE, Candidate, Effort
from ._graph import Graph
from ._narrow import Narrow
from ._outliers import gross_errors, wild_rows
from ._rows import Rows, multiplicities
from ._runner import Runner
from ._sample import Control, Fit, Sample
from ._screening import screened
from ._tables import Column
from ._typing import Array

# The evidence is divided by a temperature, since no member is true and their errors differ.
# It grows by one for this many rows, weights that the best member determines, and inputs.
ROWS_PER_DEGREE, WEIGHTS_PER_DEGREE, INPUTS_PER_DEGREE = 140, 8, 10
# Uneven noise adds this much for each unit of Fit.unevenness. The evidence then mostly reflects
# the quiet rows, while the squared error is made on the others.
UNEVEN_DEGREES = 10
LEAST_WEIGHT = 0.005  # lighter members are dropped, which speeds up prediction
BASE_ROWS, GROWTH = 300, 0.5  # neurons grow as (rows / BASE_ROWS) ^ GROWTH
CAPACITY_POWER = 0.2
RESUMED_ROUNDS, WIDENED_ROUNDS, STREAMED_ROUNDS = 6, 14, 4
# With this many times the rows that a wide member can take, it cannot compete, and the first
# stage is cut to short fits of members near the usual size.
FAR_MORE, SCOUT_ROUNDS, SCOUT_SLACK = 3, 12, 1.7
# There is no warm start if the number of rows or the size of the residuals has grown by more than
# this factor, unless the squared residuals are still a small share of the target's variance.
MAX_DRIFT, SMALL_ERROR = 1.5, 1e-3
PROBABILITY_MARGIN, PROBABILITY_ROWS = 0.04, 12  # a two-valued target levels off inside its values


Job = tuple[Candidate, Any]  # with the state that it resumes from, or None


class Entry(NamedTuple):
    candidate: Candidate
    fit: Fit


@dataclass(frozen=True)
class Warm:
    """What a later fit to nearly the same rows resumes from."""

    units: Units
    members: list[Job]
    n_rows: int  # at the last fresh start
    reads: Array  # of the heaviest member
    graph: Graph
    error: float  # its mean squared residual

    def suits(self, rows: Rows) -> bool:
        if not (
            len(self.units.basis.kind) and 1 / MAX_DRIFT <= len(rows.y) / self.n_rows <= MAX_DRIFT
        ):
            return False
        with np.errstate(all="ignore"):
            error = np.mean(
                (self.units.predict(self.reads, self.graph, rows.X) - self.units.standard(rows.y))
                ** 2
            )
        return bool(error < MAX_DRIFT**2 * self.error + SMALL_ERROR)


def averaging_weights(fits: Sequence[Fit], sample: Sample) -> Array:
    scores = np.array([fit.score for fit in fits])
    best = fits[int(scores.argmax())]
    temperature = (
        sample.count / ROWS_PER_DEGREE
        + best.n_determined / WEIGHTS_PER_DEGREE
        + best.unevenness * UNEVEN_DEGREES
        + sample.n_inputs / INPUTS_PER_DEGREE
    )
    weights = np.exp((scores - scores.max()) / temperature)
    return weights / weights.sum()


class Ensemble:
    """One target's fit, from its rows to its Target."""

    def __init__(
        self, columns: Sequence[Column], effort: Effort, runner: Runner, rng: np.random.Generator
    ) -> None:
        self.columns, self.effort, self.runner, self.rng = columns, effort, runner, rng

    def fit(self, name: str, rows: Rows, warm: Warm | None) -> Outcome:
        given = rows.position >= 0
        rows = rows.without(wild_rows(rows.X))
        units = self._units(rows)
        if (
            errors := gross_errors(rows, units, self.effort.first_rows, self.runner, self.rng)
        ).any():
            rows = rows.without(errors)
            units = self._units(rows)

        if warm and warm.suits(rows):
            units, n_rows = warm.units, warm.n_rows
            sample = self._sample(rows, units, self.effort.held_rows)
            jobs = [
                (candidate.resumed(STREAMED_ROUNDS), state) for candidate, state in warm.members
            ]
            entries = self._streamed(self._run(sample, [*jobs, (CONSTANT, None)]), rows, units)
        else:
            entries, n_rows = self._select(rows, units), len(rows.y)
        entries, weights = self._heaviest(entries)
        fits = [entry.fit for entry in entries]
        target = assemble(name, units, self.sample, fits, weights, _limits(rows.y), self.rng)
        members = [(entry.candidate, entry.fit.state) for entry in entries]
        error = float(np.mean((fits[0].fitted - self.sample.y) ** 2))
        attributes = {
            "outliers_": np.flatnonzero(given & (rows.position < 0)),
            "_warm": Warm(units, members, n_rows, fits[0].reads, fits[0].graph, error),
        }
        return Outcome(target, attributes)

    def _far_more(self, rows: Rows) -> bool:
        """Whether there are far more rows than are held as features."""
        return len(rows.y) > FAR_MORE * self.effort.held_rows

    def _units(self, rows: Rows) -> Units:
        units = plain_units(rows, self.columns)
        if not units.scaling.labels:
            return units
        # Only wide and very large members read ripples, and the largest tables have neither.
        ripples = len(rows.y) >= RIPPLE_ROWS and not self._far_more(rows)
        basis = make_basis(units.scaling(rows.X[:MAX_ROWS]), units.scaling.ends, ripples)
        return replace(units, basis=basis, centre=float(np.median(rows.y)))

    def _sample(self, rows: Rows, units: Units, n: int) -> Sample:
        """The first n rows, with near copies sharing one row's weight."""
        sample = units.sample(rows, n, self.runner.threads)
        if sample.counted:
            return sample
        points = np.c_[sample.read(sample.up_to(RAW)), sample.y]
        return replace(sample, weight=sample.weight / multiplicities(points))

    def _select(self, rows: Rows, units: Units) -> list[Entry]:
        """Fit every candidate on the first rows, and carry the best on to the rest."""
        effort, n = self.effort, len(rows.y)
        held = self._sample(rows, units, effort.held_rows)
        first = held.head(effort.first_rows)
        if not len(first.kind):
            return self._run(held, [(CONSTANT, None)])
        candidates = screened(effort.candidates, first, self.runner, self.rng)
        candidates = [self._grown(c, BASE_ROWS, len(first.y), first) for c in candidates]
        if self._far_more(rows):
            candidates = self._scouts(candidates, first)
        entries = self._run(first, [(c, None) for c in candidates], least=2)
        if n > len(first.y) and not self.runner.should_stop():
            ranked = sorted(entries, key=lambda entry: -entry.fit.score)
            kept = ranked[: effort.n_kept // (2 if self._far_more(rows) else 1)]
            larger = self._widened(ranked, len(first.y), len(held.y), effort.n_grown)
            entries = self._run(held, larger + _resumed(kept, RESUMED_ROUNDS)) or entries
        return self._streamed(entries, rows, units, widen=True)

    def _scouts(self, candidates: list[Candidate], sample: Sample) -> list[Candidate]:
        """When most rows are still to come, the first only have to tell which structure suits."""
        most = self.effort.capacity * len(sample.y) ** CAPACITY_POWER * SCOUT_SLACK
        narrow = [c for c in candidates if isinstance(c, Narrow)]
        small = [c for c in narrow if c in (CONSTANT, LINE) or c.n_weights(sample) <= most]
        return [
            replace(c, rounds=min(c.rounds, SCOUT_ROUNDS))
            for c in (small if len(small) > len(narrow) / 3 else narrow)
        ]

    def _streamed(
        self, entries: list[Entry], rows: Rows, units: Units, widen: bool = False
    ) -> list[Entry]:
        """If there are more rows than are held as features, carry the best on to all of them."""
        n, effort = len(rows.y), self.effort
        if n <= effort.held_rows or self.runner.should_stop():
            return entries
        best = self._heaviest(entries)[0]
        larger = (
            self._widened(best, effort.held_rows, n, (effort.n_grown + 2) // 3) if widen else []
        )
        kept = best[: effort.n_streamed if self._far_more(rows) else effort.n_kept]
        sample = replace(self.sample, stream=units.stream(rows))
        return self._run(sample, _resumed(kept, STREAMED_ROUNDS) + larger) or entries

    def _grown(self, candidate: Candidate, before: int, after: int, sample: Sample) -> Candidate:
        """A candidate that suits `before` rows, with as many neurons as `after` rows support."""
        if not isinstance(candidate, Narrow):
            return candidate
        factor, most = (after / before) ** GROWTH, self.effort.capacity * after**CAPACITY_POWER
        while factor > 1:
            grown = replace(candidate, architecture=candidate.architecture.grown(factor))
            if grown.n_weights(sample) <= most:
                return grown
            factor /= 1.1
        return candidate

    def _widened(self, ranked: list[Entry], before: int, after: int, count: int) -> list[Job]:
        """The best fits that can take more neurons, with those added."""
        jobs: list[Job] = []
        for candidate, fit in ranked:
            if isinstance(candidate, Narrow) and candidate.architecture.can_widen:
                grown = self._grown(candidate, before, after, self.sample)
                jobs += [(grown.resumed(WIDENED_ROUNDS), fit.state)] * (grown != candidate)
        return jobs[:count]

    def _run(self, sample: Sample, jobs: Sequence[Job], least: int = 1) -> list[Entry]:
        """Fit candidates, each from its state if it has one. `self.sample` follows the results."""

        def job(
            candidate: Candidate, state: Any, rng: np.random.Generator, control: Control
        ) -> Entry:
            fit = candidate.fit(sample, rng, control, state)
            self.runner.say(
                f"{len((sample.stream or sample).y):,} rows, score {fit.score:,.1f}: {fit.name}"
            )
            return Entry(candidate, fit)

        calls = [
            partial(job, *pair, rng)
            for pair, rng in zip(jobs, self.rng.spawn(len(jobs)), strict=True)
        ]
        entries = [e for e in self.runner.map(calls, in_turn=bool(sample.stream), least=least) if e]
        if entries:
            self.sample = sample
        return entries

    def _heaviest(self, entries: list[Entry]) -> tuple[list[Entry], Array]:
        weights = averaging_weights([entry.fit for entry in entries], self.sample)
        order = np.argsort(-weights, kind="stable")[
            : np.count_nonzero(weights >= min(LEAST_WEIGHT, weights.max() / 20))
        ]
        return [entries[i] for i in order], weights[order] / weights[order].sum()


def _resumed(entries: Sequence[Entry], rounds: int) -> list[Job]:
    return [(entry.candidate.resumed(rounds), entry.fit.state) for entry in entries]


def _limits(y: Array) -> tuple[tuple[float, float], float]:
    low, high = float(y.min()), float(y.max())
    if len(y) < PROBABILITY_ROWS or not np.all((y == low) | (y == high)):
        return usual_limits(y)
    inset = PROBABILITY_MARGIN * min(np.mean(y == low), np.mean(y == high)) * (high - low)
    return (low + inset, high - inset), 2 * inset / (high - low - 2 * inset or 1.0)
