"""After an average has been fitted to the values: more members, which are also fitted to slopes.

The average stays as a contender, so gradients that say nothing cost nothing but time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive._data.gradient_sample import SlopedSample
from ogive._data.rows import Rows
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._gradients.calibration import learned_factors
from ogive._gradients.candidates import BALANCED, BEST, FAST, Entry
from ogive._gradients.consistency import ContradictionSearch, are_wrong
from ogive._gradients.coordinates import ActiveDirections, InsideLink, View
from ogive._gradients.diagnostics import Contest, left_out_residuals
from ogive._gradients.joint_fit import JointFit, JointFitting, Start
from ogive._gradients.members import Resumed, SlopeMember
from ogive._gradients.weights import learned_shares, trained_coefficients
from ogive._members.protocol import Fit
from ogive._util.runner import Control, Runner
from ogive._util.typing import Array
from ogive._util.warnings import GradientWarning, warn

from .calibration import Calibration
from .weights import heaviest


class Average(NamedTuple):
    fits: list[Fit]
    weights: Array
    calibration: Calibration


class _Job(NamedTuple):
    view: View
    member: SlopeMember | Start


@dataclass(frozen=True, kw_only=True)
class GradientStage:
    entries: Sequence[Entry] = BALANCED
    n_leaders: int = 4  # the first entries, whose best score is the bar for the others
    lead: float = 0.5  # in the score, behind the leaders, at which a member is still level
    n_resumed: int = 2  # of the heaviest members of the first average
    fitting: JointFitting = field(default_factory=JointFitting)
    contradictions: ContradictionSearch = field(default_factory=ContradictionSearch)
    most_inputs: int = 64  # or directions, that a member reads

    first_values: int = 600  # and slopes, to which every member is fitted
    first_slopes: int = 3200
    n_kept: int = 2  # of the best, which go on with all of the stored values and more slopes
    most_slopes: int = 30_000

    def __call__(
        self,
        name: str,
        plain: Average,
        rows: Rows,
        units: Units,
        sample: Sample,
        runner: Runner,
        rng: np.random.Generator,
    ) -> Average:
        """`plain` was fitted to `sample`, which has the first of these rows."""
        assert rows.gradients is not None
        if not len(sample.kind):
            if len(rows.y) < 3 or np.nan_to_num(rows.gradients).any():
                reason = "they need at least three runs, with values and inputs that differ"
                warn(f"the gradients of {name!r} are left out, because {reason}", GradientWarning)
            return plain
        data = self._data(plain, rows, units, sample)
        data = self._checked(name, data, units, runner)
        joint, contest = self.contest(plain, data, runner, rng) if data.known.any() else ([], None)
        if contest is None:
            return plain
        shares = learned_shares(contest, trained_coefficients())
        fits = [*plain.fits, *(_on_values(fit, sample) for fit in joint)]
        kept, weights = heaviest(np.r_[shares[0] * plain.weights, shares[1:]])
        # Each side's calibration counts by its share.
        factors = np.array([plain.calibration, learned_factors(contest, shares)])
        calibration = np.sqrt([shares[0], 1 - shares[0]] @ factors**2)
        return Average([fits[k] for k in kept], weights, Calibration(*calibration.tolist()))

    def contest(
        self, plain: Average, data: SlopedSample, runner: Runner, rng: np.random.Generator
    ) -> tuple[list[JointFit], Contest | None]:
        """The members that were fitted in time, and how they compare with the plain average."""
        runs, compare = data.first_runs(self.first_slopes), partial(Contest.of, *plain[:2])
        jobs, run = self._jobs(plain, data, runs), partial(self._run, runner=runner, rng=rng)
        done = run(jobs[: self.n_leaders], self.first_values, runs)
        bar = max((fit.score for _, fit in done), default=-math.inf) - self.lead
        done += run(jobs[self.n_leaders :], self.first_values, runs, bar=bar, least=0)
        joint = [view.undone(fit) for view, fit in done]
        if not joint:
            return [], None
        contest, more = compare(joint, data, runs), data.first_runs(self.most_slopes)
        if len(more) == len(runs) and len(data.slopes) <= self.first_values:
            return joint, contest
        best = np.argsort(-learned_shares(contest, trained_coefficients())[1:], kind="stable")[
            : self.n_kept
        ]
        jobs = [_Job(done[k][0], done[k][1].resumed) for k in best]
        later = [view.undone(fit) for view, fit in run(jobs, len(data.slopes), more, least=0)]
        return (later, compare(later, data, more)) if later else (joint, contest)

    def _data(self, plain: Average, rows: Rows, units: Units, sample: Sample) -> SlopedSample:
        """The sample's runs, and later ones that have slopes if it has too few."""
        assert rows.gradients is not None
        n, counts = len(sample.y), np.sum(~np.isnan(rows.gradients), axis=1)
        later = np.flatnonzero((counts > 0) & (np.cumsum(counts) <= self.most_slopes))
        error = float(np.mean(left_out_residuals(*plain[:2], sample) ** 2))
        rows = rows[np.union1d(np.arange(n), later)]
        if len(rows.y) > n:
            sample = replace(units.sample(rows), pure_error=sample.pure_error)
        data = SlopedSample.of(rows, units, sample)
        guesses = np.zeros(data.guesses.shape)
        for fit, weight in zip(plain.fits, plain.weights, strict=True):
            by_feature = fit.graph.core.input_gradient(fit.graph.weights, sample.read(fit.reads), 1)
            parts = np.nan_to_num(by_feature[0]).clip(-1e6, 1e6) * data.feature_slopes[:, fit.reads]
            np.add.at(guesses.T, sample.column[fit.reads], weight * parts.T)
        return replace(data, guesses=guesses, guess_error=error)

    def _checked(self, name: str, data: SlopedSample, units: Units, runner: Runner) -> SlopedSample:
        """Without the slopes that contradict the values, of which it warns. A slight
        factor is part of the slopes' error, like their bias, and is taken out."""
        view, control = View(data, self.most_inputs), Control(should_stop=runner.should_stop)
        factors = self.contradictions(view, control)
        wrong = are_wrong(factors)
        for j in np.flatnonzero(wrong):
            warn(
                f"the gradients of {name!r} along column {units.scaling.labels[j]!r} contradict "
                f"its values, and are left out. {_diagnosis(factors[j])}",
                GradientWarning,
            )
        return data.times(np.where(wrong, np.nan, factors))

    def _jobs(self, plain: Average, data: SlopedSample, runs: Array) -> list[_Job]:
        as_given = View(data, self.most_inputs)
        views = {
            "plain": as_given,
            "directions": ActiveDirections.of(data, runs, self.most_inputs),
            "link": InsideLink.of(as_given),
        }
        jobs = [_Job(view, member) for member, own in self.entries if (view := views[own])]
        resumed = [_Job(as_given, Resumed(fit)) for fit in plain.fits if Resumed.suits(fit)]
        return jobs + resumed[: self.n_resumed]

    def _run(
        self,
        jobs: Sequence[_Job],
        n_values: int,
        runs: Array,
        runner: Runner,
        rng: np.random.Generator,
        **options: Any,
    ) -> list[tuple[View, JointFit]]:
        """The jobs that succeed in time. The options are those of `Runner.map`."""

        def run(job: _Job, rng: np.random.Generator, control: Control) -> JointFit:
            view, member = job
            start = member if isinstance(member, Start) else member.start(view, rng, control)
            fit = self.fitting(start, view.data, n_values, runs, control)
            runner.say(f"{len(runs):,} runs with slopes, noise {fit.noise**0.5:.3g}: {fit.name}")
            return fit

        pairs = zip(jobs, rng.spawn(len(jobs)), strict=True)
        fits = runner.map([partial(run, *pair) for pair in pairs], **options)
        return [(job.view, fit) for job, fit in zip(jobs, fits, strict=True) if fit]


FAST_STAGE = GradientStage(
    entries=FAST,
    n_leaders=2,
    n_resumed=1,
    fitting=JointFitting(n_passes=5),
    first_slopes=1600,
    n_kept=1,
    most_slopes=8000,
)
BEST_STAGE = GradientStage(
    entries=BEST,
    lead=1.5,
    n_resumed=5,
    fitting=JointFitting(n_passes=10, least_gain=0.01),
    most_inputs=128,
    first_slopes=6000,
    n_kept=4,
    most_slopes=60_000,
)


def _diagnosis(factor: float) -> str:
    if np.isinf(factor):
        return "They are all zero, but the column has an effect. Pass NaN for an unknown slope"
    if not factor:
        return "They are far steeper than the values allow, so check their unit"
    cause = "sign" if 2 / 3 < -factor < 3 / 2 else "unit" if factor > 0 else "sign and unit"
    return f"They would agree if multiplied by about {factor:.2g}, so check their {cause}"


def _on_values(fit: JointFit, sample: Sample) -> Fit:
    """A joint fit as a member like any other. Its evidence is not that of the values alone."""
    return Fit(
        name=f"{fit.name}, with slopes",
        reads=fit.reads,
        graph=fit.graph,
        posterior=fit.posterior,
        fitted=fit.graph(sample.read(fit.reads))[:, 0],
        leverages=np.nan_to_num(fit.leverages[: len(sample.y)]),
        noise=fit.noise,
    )
