"""With many inputs, giving the costlier candidates only those that simple fits use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive._data.sample import Sample
from ogive._members.gaussian_process import GaussianProcess
from ogive._members.protocol import Candidate, Fit
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .candidates import LINE, SQUARES


@dataclass(frozen=True, kw_only=True)
class Screening:
    screeners: Sequence[Candidate] = (LINE, SQUARES, GaussianProcess(rounds=10))
    n_kept: int = 24  # inputs
    most_inputs: int = 200  # that a candidate may read if it can afford them

    def __call__(
        self,
        candidates: Sequence[Candidate],
        sample: Sample,
        runner: Runner,
        rng: np.random.Generator,
    ) -> list[Candidate]:
        """The candidates, with their inputs limited."""
        d = sample.n_inputs
        if d <= self.n_kept:
            return list(candidates)
        pairs = zip(self.screeners, rng.spawn(len(self.screeners)), strict=True)
        fits = runner.map([partial(screener.fit, sample, own) for screener, own in pairs])
        relevance = np.zeros(d) + sum(_effects(fit, sample) for fit in fits if fit)
        inputs = tuple(np.sort(np.argsort(-relevance)[: self.n_kept]).tolist())

        def reads_all(candidate: Candidate) -> bool:
            affords = d <= self.most_inputs and candidate.affords_all_inputs(sample)
            return candidate.keeps_all_inputs or affords

        return [c if reads_all(c) else c.restricted(inputs) for c in candidates]


def _effects(fit: Fit, sample: Sample) -> Array:
    """For each input, the mean square of its first-order effect on a fit."""
    features, graph = sample.read(fit.reads), fit.graph
    parts = graph.core.input_gradient(graph.weights, features, 1)[0] * features
    inputs, starts = np.unique(sample.column[fit.reads], return_index=True)
    squares = np.zeros(sample.n_inputs)
    squares[inputs] = np.mean(np.add.reduceat(parts, starts, axis=1) ** 2, axis=0)
    return squares
