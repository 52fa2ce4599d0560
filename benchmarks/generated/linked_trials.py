"""Fitting every member to generated classes or counts, whose error is not a square."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, xlogy

import ogive
from ogive._ensemble.diagnostics import Diagnostics
from ogive._ensemble.efforts import EFFORTS

from .outcomes import draw_classes, draw_counts
from .problems import simulator, table
from .trials import keeping_all

LEAST_LOSS = 2e-3  # below which a divergence is not worth lowering


class LinkedTrial(NamedTuple):
    seed: int
    effort: str
    family: str  # which starts with "counts" or "classes"
    diagnostics: Diagnostics
    outputs: np.ndarray  # members by test rows, on the link's scale
    truth: np.ndarray  # the mean at each test row


def linked_trial(seed, effort="balanced"):
    """The LinkedTrial for a seed, or None if its problem leaves nothing to weigh."""
    most_rows = 1500 if seed % 8 == 0 else 600
    settings, seen = keeping_all(EFFORTS[effort], most_rows)
    if seed % 5 == 4:
        _, _, X, y, X_test, truth, _ = draw_counts(seed, 30, most_rows)
        family, model = "counts", ogive.HierarchicalRegressor(settings, likelihood="count")
    else:
        source = table if seed % 5 >= 2 + seed % 2 else simulator
        _, _, X, y, X_test, probabilities = draw_classes(seed, 2, source, 40, most_rows)
        family, model = f"classes, {source.__name__}", ogive.HierarchicalClassifier(settings)
        truth = probabilities[:, 1]
    (target,) = model.set_params(n_jobs=1).fit(X, y).model_.targets
    if len(target.members) < 2:
        return None
    features, limits = target.basis(X_test), target.limits
    own = [member.graph(features[:, member.reads]) for member in target.members]
    outputs = limits.middle + limits.half * target.limiter(np.c_[features[:, -1], *own]).T[1:]
    return LinkedTrial(seed, effort, family, seen[-1], np.float32(outputs), truth)


def divergences(is_count, truth, outputs):
    """Each row's Kullback-Leibler divergence from the truth, and its slope by the output."""
    mean = np.where(is_count, np.exp(outputs.clip(max=30)), expit(outputs))
    total = np.where(
        is_count, mean - truth, np.logaddexp(0, outputs) + xlogy(1 - truth, abs(1 - truth))
    )
    return total - truth * outputs + xlogy(truth, truth), mean - truth


class LinkedLosses:
    """The loss of any weights on each of some trials. `outputs` is padded to one size."""

    def __init__(self, trials, outputs):
        self.outputs, self.truth = outputs, np.array([t.truth for t in trials])
        self.is_count = np.array([[t.family == "counts"] for t in trials])
        self.floors = np.full(len(trials), LEAST_LOSS)
        pairs = zip(self.is_count, trials, strict=True)
        self.best = np.array(
            [divergences(c, t.truth, t.outputs)[0].mean(1).min() for c, t in pairs]
        )

    def __call__(self, weights, rows):
        """The losses, and their slopes by the weights."""
        outputs = self.outputs[rows]
        average = (np.float32(weights[:, None]) @ outputs)[:, 0].astype(float)
        losses, slopes = divergences(self.is_count[rows], self.truth[rows], average)
        return losses.mean(axis=1), (outputs @ np.float32(slopes[..., None]))[
            ..., 0
        ] / slopes.shape[1]
