"""Fitting every member to a generated problem, and keeping what is needed to judge any weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import ogive
from ogive._ensemble.assembly import Assembly
from ogive._ensemble.calibration import Calibration
from ogive._ensemble.diagnostics import Diagnostics
from ogive._ensemble.efforts import EFFORTS
from ogive._ensemble.suspects import SuspectSearch
from ogive._ensemble.uneven_noise import UnevenNoise

from .problems import draw


class Trial(NamedTuple):
    """With weights w, the squared error on new rows is mean((w @ errors) ** 2)."""

    seed: int
    effort: str
    family: str
    truth: str
    diagnostics: Diagnostics
    errors: np.ndarray  # members by test rows, in standard units
    variances: np.ndarray  # the same, from each member's posterior
    noise: float  # the variance of the noise
    weights: np.ndarray | None = None  # that the members were given


def trial(seed, effort="balanced", most_rows=700):
    """The Trial for a seed, or None if its problem leaves nothing to fit."""
    settings, seen = keeping_all(EFFORTS[effort], most_rows)
    return _run(seed, effort, draw(seed, most_rows), settings, seen)


def keeping_all(usual, most_rows):
    """An Effort that keeps every member with evidence, and a list that receives their figures."""
    seen = []

    def evenly(fits, sample):
        seen.append(Diagnostics.of(fits, sample))
        return np.full(len(fits), 1 / len(fits))

    candidates = [c for c in usual.candidates if c.has_evidence]
    assembly = Assembly(
        chance_freedom=0.0,
        posterior_rank=6 * len(candidates),
        calibrate=lambda *_: Calibration(),
        uneven_noise=UnevenNoise(least_rows=10**9),  # which would refit only some of them
    )
    settings = replace(
        usual, candidates=candidates, weigh=evenly, assembly=assembly, first_rows=most_rows
    )
    return settings, seen


def whole_trial(seed, least_rows=200, most_rows=20_000):
    """The same for a default fit to a larger problem, whose members are weighed and stacked."""
    problem, seen, usual = draw(seed, most_rows, least_rows), [], EFFORTS["balanced"]

    def unchanged(fits, weights, sample):
        seen.append(Diagnostics.of(fits, sample))
        return Calibration()

    return _run(
        seed, "whole", problem, replace(usual, assembly=Assembly(calibrate=unchanged)), seen
    )


def _run(seed, effort, problem, settings, seen):
    settings = replace(settings, suspects=SuspectSearch(least_rows=10**9))
    estimator = ogive.HierarchicalRegressor(settings, likelihood="gaussian", n_jobs=1)
    model = estimator.fit(problem.X, problem.y).model_
    (target,), limits = model.targets, model.targets[0].limits
    if len(target.members) < 2:
        return None
    features = target.basis(problem.X_test)
    pairs = [(member, features[:, member.reads]) for member in target.members]
    outputs = np.column_stack([features[:, -1], *(member.graph(own) for member, own in pairs)])
    errors = limits.middle + limits.half * target.limiter(outputs).T[1:] - problem.mean_test
    variances = [
        np.sum(member.changes(own, 1).clip(-1e3, 1e3) ** 2, axis=0) for member, own in pairs
    ]
    noise = np.var(problem.y_test - problem.mean_test) / target.scale**2
    weights = np.array([member.weight for member in target.members])
    arrays = np.float32(errors / target.scale), np.float32(variances)
    return Trial(seed, effort, problem.family, problem.truth, seen[-1], *arrays, noise, weights)
