"""With many inputs, giving the costlier candidates only those that simple fits use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ._basis import RAW
from ._candidates import BOWL, LINE, Candidate
from ._greedy_member import GreedyMember
from ._runner import Runner
from ._sample import Fit, Sample
from ._typing import Array
from ._wide import Wide

MAX_INPUTS = 24  # that a member reads through curved features
MAX_PLAIN_INPUTS = 200  # that a member with neurons reads as they are


def screened(
    candidates: Sequence[Candidate],
    sample: Sample,
    runner: Runner,
    rng: np.random.Generator,
    quick: bool = False,
) -> list[Candidate]:
    """The candidates, with their inputs limited. `quick` limits all, and scouts less."""
    d = sample.n_inputs
    if d <= MAX_INPUTS:
        return list(candidates)
    scouts: list[Candidate] = [LINE, BOWL] if quick else [LINE, BOWL, Wide(iterations=25)]
    seeds = rng.spawn(len(scouts))
    jobs = [partial(scout.fit, sample, own) for scout, own in zip(scouts, seeds, strict=True)]
    relevance = np.zeros(d) + sum(_effects(fit, sample) for fit in runner.map(jobs) if fit)
    inputs = tuple(np.sort(np.argsort(-relevance)[:MAX_INPUTS]).tolist())

    def reads_all(candidate: Candidate) -> bool:
        if isinstance(candidate, GreedyMember):
            return False
        last = candidate.direct if isinstance(candidate, Wide) else candidate.architecture.last_kind
        return candidate in scouts or (last <= RAW and d <= MAX_PLAIN_INPUTS and not quick)

    return [c if reads_all(c) else replace(c, inputs=inputs) for c in candidates]


def _effects(fit: Fit, sample: Sample) -> Array:
    """For each input, the mean square of its first-order effect on a fit."""
    features, graph = sample.read(fit.reads), fit.graph
    parts = graph.core.input_gradient(graph.weights, features, 1)[0] * features
    inputs, starts = np.unique(sample.column[fit.reads], return_index=True)
    squares = np.zeros(sample.n_inputs)
    squares[inputs] = np.mean(np.add.reduceat(parts, starts, axis=1) ** 2, axis=0)
    return squares
