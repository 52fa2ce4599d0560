"""The default estimate: fit members that differ in structure, and average them by evidence."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._assembly import Outcome, Units, assemble, plain_units, usual_limits
from ._basis import MAX_ROWS, RAW, make_basis, plain_basis
from ._candidates import BOWL, CONSTANT, LINE, NETWORK, ROBUST, Candidate, Effort
from ._narrow import Narrow
from ._outliers import gross_errors, wild_rows
from ._screening import screened
from ._rows import Rows, multiplicities
from ._runner import Runner
from ._sample import Control, Fit, Sample
from ._scaling import centre_and_scale, make_scaling
from ._tables import Column
from ._typing import Array
from ._wide import Wide

# The evidence is divided by a temperature, since no member is true and their errors differ.
# It grows by one for this many rows, weights that the best member determines, and inputs.
ROWS_PER_DEGREE, WEIGHTS_PER_DEGREE, INPUTS_PER_DEGREE = 100, 10, 4
LEAST_WEIGHT = 0.005  # lighter members are dropped, which speeds up prediction
BASE_ROWS, GROWTH = 300, 0.5  # neurons grow as (rows / BASE_ROWS) ^ GROWTH
RESUMED_ROUNDS, STREAMED_ROUNDS = 6, 3
# A warm start is given up when the rows or the noise have changed by more than this factor.
MAX_DRIFT = 1.5
PROBABILITY_MARGIN, PROBABILITY_ROWS = 0.04, 12  # a two-valued target levels off inside its values


class Entry(NamedTuple):
    candidate: Candidate
    fit: Fit


@dataclass(frozen=True)
class Warm:
    """What a later fit to nearly the same rows resumes from."""

    units: Units
    members: list[tuple[Candidate, Any]]  # with their states
    n_rows: int
    noise: float


def averaging_weights(fits: Sequence[Fit], sample: Sample) -> Array:
    scores = np.array([fit.score for fit in fits])
    temperature = (
        sample.count / ROWS_PER_DEGREE
        + fits[scores.argmax()].n_determined / WEIGHTS_PER_DEGREE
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
        if (errors := gross_errors(rows, units, self.effort.first_rows, self.runner, self.rng)).any():
            rows = rows.without(errors)
            units = self._units(rows)

        unused = copy.deepcopy(self.rng)  # so that giving up a warm start equals a fresh one
        if warm and (entries := self._resume(rows, warm)):
            units, n_rows = warm.units, warm.n_rows
        else:
            self.rng = unused
            entries, n_rows = self._select(rows, units), len(rows.y)
        entries, weights = self._heaviest(entries)
        fits = [entry.fit for entry in entries]
        target = assemble(name, units, self.sample, fits, weights, _limits(rows.y), self.rng)
        members = [(entry.candidate, entry.fit.state) for entry in entries]
        attributes = {
            "outliers_": np.flatnonzero(given & (rows.position < 0)),
            "_warm": Warm(units, members, n_rows, fits[0].noise),
        }
        return Outcome(target, attributes)

    def _units(self, rows: Rows) -> Units:
        units = plain_units(rows, self.columns)
        if not units.scaling.labels:
            return units
        basis = make_basis(units.scaling(rows.X[:MAX_ROWS]), units.scaling.ends)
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
        candidates = [self._sized(c, min(n, effort.first_rows) , first) for c in candidates]
        entries = self._run(first, [(c, None) for c in candidates], least=2)
        if n > effort.first_rows and not self.runner.should_stop():
            ranked = sorted(entries, key=lambda entry: -entry.fit.score)
            entries = self._run(held, self._resumed(ranked[: effort.n_kept]) + self._grown(ranked, n, held)) or entries
        return self._streamed(entries, rows, units)

    def _resume(self, rows: Rows, warm: Warm) -> list[Entry]:
        if not 1 / MAX_DRIFT <= len(rows.y) / warm.n_rows <= MAX_DRIFT or not len(warm.units.basis.kind):
            return []
        sample = self._sample(rows, warm.units, self.effort.held_rows)
        jobs = [(c.resumed(STREAMED_ROUNDS), state) for c, state in warm.members]
        entries = self._run(sample, jobs)
        if not entries or min(entry.fit.noise for entry in entries) > MAX_DRIFT * warm.noise:
            return []
        return self._streamed(entries, rows, warm.units)

    def _resumed(self, entries: Sequence[Entry], rounds: int = RESUMED_ROUNDS) -> list[tuple[Candidate, Any]]:
        return [(entry.candidate.resumed(rounds), entry.fit.state) for entry in entries]

    def _streamed(self, entries: list[Entry], rows: Rows, units: Units) -> list[Entry]:
        """If there are more rows than are held as features, carry the best on to all of them."""
        if len(rows.y) <= self.effort.held_rows or self.runner.should_stop():
            return entries
        best = self._heaviest(entries)[0][: self.effort.n_streamed]
        sample = replace(self.sample, stream=units.stream(rows))
        return self._run(sample, self._resumed(best, STREAMED_ROUNDS)) or entries

    def _sized(self, candidate: Candidate, n_rows: int, sample: Sample, since: int = BASE_ROWS) -> Candidate:
        """The candidate with as many neurons as `n_rows` support, within the limit on weights."""
        if isinstance(candidate, Wide):
            return candidate
        kind = sample.kind[candidate.reads(sample)]
        factor = max(n_rows / since, 1) ** GROWTH
        while factor > 1 and candidate.architecture.grown(factor).n_weights(kind) > self.effort.max_weights:
            factor = max(factor / 1.2, 1)
        return replace(candidate, architecture=candidate.architecture.grown(factor))

    def _grown(self, ranked: list[Entry], n_rows: int, sample: Sample) -> list[tuple[Candidate, Any]]:
        """Fresh, larger versions of the best networks and of the paper's own."""
        networks = [c for c, _ in ranked if isinstance(c, Narrow) and c.architecture.has_neurons]
        best = networks[: self.effort.n_grown - 1]
        papers = [c for c in networks[len(best) :] if c.architecture.n_units] or networks[len(best) :]
        return [(self._sized(c, n_rows, sample, self.effort.first_rows), None) for c in best + papers[:1]]

    def _run(self, sample: Sample, jobs: Sequence[tuple[Candidate, Any]], least: int = 1) -> list[Entry]:
        """Fit candidates, each from its state if it has one. `self.sample` follows the results."""

        def job(candidate: Candidate, state: Any, rng: np.random.Generator, control: Control) -> Entry:
            fit = candidate.fit(sample, rng, control, state)
            self.runner.say(f"{len((sample.stream or sample).y):,} rows, score {fit.score:,.1f}: {fit.name}")
            return Entry(candidate, fit)

        calls = [partial(job, *pair, rng) for pair, rng in zip(jobs, self.rng.spawn(len(jobs)), strict=True)]
        entries = [e for e in self.runner.map(calls, in_turn=bool(sample.stream), least=least) if e]
        if entries:
            self.sample = sample
        return entries

    def _heaviest(self, entries: list[Entry]) -> tuple[list[Entry], Array]:
        weights = averaging_weights([entry.fit for entry in entries], self.sample)
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights >= min(LEAST_WEIGHT, weights.max() / 20))]
        return [entries[i] for i in order], weights[order] / weights[order].sum()


def _limits(y: Array) -> tuple[tuple[float, float], float]:
    low, high = float(y.min()), float(y.max())
    if len(y) < PROBABILITY_ROWS or not np.all((y == low) | (y == high)):
        return usual_limits(y)
    inset = PROBABILITY_MARGIN * min(np.mean(y == low), np.mean(y == high)) * (high - low)
    return (low + inset, high - inset), 2 * inset / (high - low - 2 * inset or 1.0)
