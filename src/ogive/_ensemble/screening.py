"""With many inputs, giving the costlier candidates only those that simple fits use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ogive._data.features import RAW
from ogive._data.sample import Sample
from ogive._members.gaussian_process import Wide
from ogive._members.greedy_sum import GreedyMember
from ogive._members.protocol import Fit
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .efforts import BOWL, LINE, Candidate

MAX_CURVED_INPUTS = 24  # that a member reads through curved features
# A member that reads them only as they are takes up to this many, unless its Gram matrix would
# cost more than this many products.
MAX_PLAIN_INPUTS, MAX_GRAM_WORK = 200, 3e8


def screened(
    candidates: Sequence[Candidate],
    sample: Sample,
    runner: Runner,
    rng: np.random.Generator,
    quick: bool = False,
) -> list[Candidate]:
    """The candidates, with their inputs limited. `quick` limits all, and scouts less."""
    d = sample.n_inputs
    if d <= MAX_CURVED_INPUTS:
        return list(candidates)
    scouts: list[Candidate] = [LINE, BOWL] if quick else [LINE, BOWL, Wide(iterations=25)]
    seeds = rng.spawn(len(scouts))
    jobs = [partial(scout.fit, sample, own) for scout, own in zip(scouts, seeds, strict=True)]
    relevance = np.zeros(d) + sum(_effects(fit, sample) for fit in runner.map(jobs) if fit)
    inputs = tuple(np.sort(np.argsort(-relevance)[:MAX_CURVED_INPUTS]).tolist())

    def reads_all(candidate: Candidate) -> bool:
        if candidate in scouts:
            return True
        if quick or d > MAX_PLAIN_INPUTS or isinstance(candidate, GreedyMember):
            return False
        if isinstance(candidate, Wide):
            return candidate.direct <= RAW
        fewer, more = sorted([len(sample.y), candidate.n_weights(sample)])
        return candidate.architecture.last_kind <= RAW and fewer**2 * more <= MAX_GRAM_WORK

    return [c if reads_all(c) else replace(c, inputs=inputs) for c in candidates]


def _effects(fit: Fit, sample: Sample) -> Array:
    """For each input, the mean square of its first-order effect on a fit."""
    features, graph = sample.read(fit.reads), fit.graph
    parts = graph.core.input_gradient(graph.weights, features, 1)[0] * features
    inputs, starts = np.unique(sample.column[fit.reads], return_index=True)
    squares = np.zeros(sample.n_inputs)
    squares[inputs] = np.mean(np.add.reduceat(parts, starts, axis=1) ** 2, axis=0)
    return squares
