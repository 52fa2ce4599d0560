"""Noise whose size depends on the inputs.

The sizes of a fit's residuals are themselves a positive target, to which a few small members are
fitted. The best is kept if its evidence beats that of a constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive._data.features import Kind
from ogive._data.replicates import PureError
from ogive._data.sample import Sample
from ogive._likelihoods.tweedie import Tweedie
from ogive._members.protocol import Candidate
from ogive._members.shallow_network import ShallowNetwork
from ogive._model.noise import Variation
from ogive._network.graph import ONE, Builder
from ogive._util.runner import Runner
from ogive._util.typing import Array

_small = partial(ShallowNetwork, link="none", rounds=6, warm_up=1, tolerance=1e-3)


@dataclass(frozen=True, kw_only=True)
class UnevenNoise:
    candidates: Sequence[Candidate] = (
        _small(additive=Kind.QUADRATIC),
        _small(additive=Kind.LOG),
        _small(additive=Kind.LINEAR, n_neurons=3, variance=0.5),
    )
    least_rows: int = 40
    most_rows: int = 4000
    n_inputs: int = 6  # the most that it reads: those that the sizes follow best
    least_score: float = 8.0  # a chi-squared beyond chance, without which nothing is fitted
    price: float = 4.0  # nats
    largest: float = 6.0  # times the mean size, where a residual is cut off
    most_loss: float = 0.04  # the share of leave-one-out error that weighting the rows may add

    def __call__(
        self, sample: Sample, rows: Array, residuals: Array, weight: Array, threads: int
    ) -> Variation | None:
        """`residuals` belong to these `rows` of the sample, and would be alike if noise were."""
        rows, sizes, weight = (a[: self.most_rows] for a in (rows, np.abs(residuals), weight))
        # What a group's rows share would pass for a stretch of larger noise.
        if len(rows) < self.least_rows or not sizes.any() or sample.groups is not None:
            return None
        sizes = (sizes / sizes.mean()).clip(max=self.largest)
        sizes /= sizes.mean()
        if not (inputs := self._suspected(sample, rows, sizes)):
            return None
        own = replace(
            sample,
            features=np.asfortranarray(sample.features[rows]),
            y=sizes,
            weight=weight.clip(max=1),
            observations=weight.clip(max=1),
            likelihood=Tweedie(max(sizes.var(), np.pi / 2 - 1), 1.9),
            offset=None,
            pure_error=PureError(),
            stream=None,
        )
        candidates = [_small(), *(c.restricted(inputs) for c in self.candidates)]
        rngs = np.random.default_rng(0).spawn(len(candidates))
        jobs = [partial(c.fit, own, rng) for c, rng in zip(candidates, rngs, strict=True)]
        even, *fits = Runner(threads).map(jobs)
        best = max(filter(None, fits), key=lambda fit: fit.merit, default=None)
        if not (even and best and best.merit > even.merit + self.price):
            return None
        # The logarithm of the factor levels off just past the range that the rows show.
        low, high = best.fitted.min(), best.fitted.max()
        middle, half, builder = (high + low) / 2, (high - low) / 2, Builder(len(best.reads))
        output = builder.graft(best.graph, builder.inputs)
        limited = builder.add("limit", [ONE, *output], [-middle / half, 1 / half], 0.2)
        middle -= np.log(np.mean(np.exp(2 * best.fitted))) / 2
        factor = builder.add("exp", [ONE, *limited], [middle, half])
        return Variation(best.reads, builder.build(factor))

    def weighted(self, sample: Sample, residuals: Array, threads: int) -> Sample | None:
        """The sample with each row's weight over its variance, if that follows the inputs."""
        rows = np.arange(len(residuals))
        if not (own := self(sample, rows, residuals, sample.observations, threads)):
            return None
        logs = -2 * np.log(own.graph(sample.read(own.reads))[:, 0])
        return replace(sample, weight=sample.weight * np.exp(logs - logs.mean()))

    def _suspected(self, sample: Sample, rows: Array, sizes: Array) -> tuple[int, ...]:
        """The inputs to read, if any passes Breusch and Pagan's score test."""
        reads = sample.up_to(Kind.COSINE)
        features = sample.features[rows[:, None], reads]
        features -= features.mean(axis=0)
        variances = np.einsum("ij,ij->j", features, features) * sizes.var() + 1e-300
        scores = np.zeros(sample.n_inputs)
        np.maximum.at(scores, sample.column[reads], ((sizes - 1) @ features) ** 2 / variances)
        if scores.max(initial=0) < self.least_score + 2 * np.log(max(len(reads), 1)):
            return ()
        return tuple(np.sort(np.argsort(-scores)[: self.n_inputs]).tolist())
