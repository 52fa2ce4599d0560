"""ogive's search as one of Optuna's samplers."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.search_space import intersection_search_space
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.stats import qmc

from ogive._util import checks
from ogive._util.typing import Array

from .axis import Axis
from .campaign import Campaign
from .region import Region

Distributions = dict[str, BaseDistribution]
PLANNED = "ogive:planned"  # a running trial's parameters, which it may not yet have asked for
# Threads take turns to plan, so that each sees the others' trials as pending.
_planning = threading.Lock()


class OptunaSampler(BaseSampler):
    """A sampler for trials that are costly. It needs the `optuna` extra.

    It handles several objectives, the constraints that `Trial.set_constraint` records, and
    parallel workers. It keeps away from where trials have failed or were pruned.

    Parameters
    ----------
    seed : int, optional
    n_startup_trials : int, default=8
        Until so many have completed, trials follow a Sobol sequence.
    constraints_func : callable, optional
        From a finished trial to numbers that must each be zero or less.
    independent_sampler : optuna.samplers.BaseSampler, optional
        For the first trial, and for parameters that only some trials have. The default is TPE.
    """

    __module__ = "ogive"

    def __init__(
        self,
        *,
        seed: int | None = None,
        n_startup_trials: int = 8,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        independent_sampler: BaseSampler | None = None,
    ) -> None:
        self._seed = int(checks.generator(seed).integers(2**32))
        self._n_startup_trials = checks.integer(n_startup_trials, "n_startup_trials", 0)
        self._constraints_func = constraints_func
        self._independent = independent_sampler or TPESampler(seed=self._seed, multivariate=False)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: own for name, own in shared.items() if not own.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        region = Region([_axis(name, own) for name, own in search_space.items()])
        with _planning:
            point = self._next_point(study, trial.number, region, search_space)
            planned = dict(zip(search_space, point.tolist(), strict=True))
            study._storage.set_trial_system_attr(trial._trial_id, PLANNED, planned)
        return {name: search_space[name].to_external_repr(x) for name, x in planned.items()}

    def _next_point(self, study: Study, number: int, region: Region, space: Distributions) -> Array:
        # A study caches the trials for each thread, and would not show the others' latest plans.
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        if sum(t.state == TrialState.COMPLETE for t in trials) < self._n_startup_trials:
            sequence = qmc.Sobol(len(space), rng=self._seed)
            return region.spread(sequence.random_base2(number.bit_length())[[number]])[0]
        points = np.array([_point(t, space) for t in trials])
        placed = ~np.isnan(points).any(axis=1)
        finished = placed & [t.state.is_finished() for t in trials]
        done = [t for t, is_done in zip(trials, finished, strict=True) if is_done]
        goals: dict[int, str | float] = {
            k: "max" if direction == StudyDirection.MAXIMIZE else "min"
            for k, direction in enumerate(study.directions)
        }
        results = _results(done, len(goals))
        limits = dict.fromkeys(range(len(goals), results.shape[1]), (-np.inf, 0.0))
        campaign = Campaign(region, points[finished], results, goals, limits)
        rng = np.random.default_rng([self._seed, number])
        return campaign.next_points(1, points[placed & ~finished], rng)[0]

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def reseed_rng(self) -> None:
        """Each trial's number already gives it a stream of its own."""
        self._independent.reseed_rng()

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._independent.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state == TrialState.COMPLETE:
            found = [float(value) for value in self._constraints_func(trial)]
            if np.isnan(found).any():
                raise ValueError(f"constraints_func gave NaN for trial {trial.number}: {found}")
            study._storage.set_trial_system_attr(trial._trial_id, "constraints", found)
        self._independent.after_trial(study, trial, state, values)


def _axis(name: str, distribution: Any) -> Axis:
    if isinstance(distribution, CategoricalDistribution):
        return Axis.of_categories(name, distribution.choices)
    return Axis(name, distribution.low, distribution.high, distribution.log, distribution.step or 0)


def _point(trial: FrozenTrial, space: Distributions) -> list[float]:
    """NaN for a parameter that the trial has neither asked for nor been planned."""
    planned = trial.system_attrs.get(PLANNED, {})
    return [
        own.to_internal_repr(trial.params[name])
        if trial.distributions.get(name) == own
        else planned.get(name, np.nan)
        for name, own in space.items()
    ]


def _results(trials: Sequence[FrozenTrial], n_objectives: int) -> Array:
    """Trials by objectives and then constraints. An infinity counts as the extreme finite value."""
    complete = {k: t for k, t in enumerate(trials) if t.state == TrialState.COMPLETE}
    constraints = {k: t.constraints for k, t in complete.items()}
    names = sorted({name for own in constraints.values() for name in own})
    results = np.full((len(trials), n_objectives + len(names)), np.nan)
    for k, trial in complete.items():
        results[k] = [*trial.values, *(constraints[k].get(name, np.nan) for name in names)]
    for k, values in enumerate(results.T):
        finite = values[np.isfinite(values)]
        if k >= n_objectives or not len(finite):  # an infinite constraint must keep its sign
            finite = np.r_[finite, -finite] if finite.any() else np.array([-1.0, 1.0])
        values[:] = np.where(np.isinf(values), values.clip(finite.min(), finite.max()), values)
    return results
