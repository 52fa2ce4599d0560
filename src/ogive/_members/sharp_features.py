"""Members that add sharp features, which descent alone would not find, to an additive part."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ogive._data.features import KIND_VARIANCE, N_KINDS, Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit
from .working_response import as_least_squares


class Seed(NamedTuple):
    """A feature that a search has found."""

    columns: Array  # one or more functions by rows, whose coefficients are still to be fitted
    price: float  # the nats that it must gain, for all the places where it was sought
    # From the inputs' values and those coefficients, adds its layers. Gives its value and weight.
    add: Callable[[Builder, list[int], Array], tuple[int, float]]


@dataclass(frozen=True, kw_only=True)
class SeededSum(EvidenceCandidate):
    """Seeds are added while they pay, and then all weights are fitted together by evidence."""

    noun: ClassVar[str]  # for one seed

    additive: Kind = Kind.COSINE
    most_seeds: int = 10
    rounds: int = 15
    least_rows: int = 16
    rows_per_weight: float = 1.2

    @abstractmethod
    def search(self, inputs: Array, residuals: Array) -> Seed | None:
        """The seed that best fits the residuals, given the inputs as inputs by rows."""

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        reads = sample.up_to(self.additive, self.inputs)
        start = state or self._start(as_least_squares(sample), reads)
        n_seeds = len(start.graph.layers[-1].sources) - 1 - len(reads)
        name = f"additive {self.additive.label} + {n_seeds} {self.noun}{'s' * (n_seeds > 1)}"
        prior = _prior(start, n_seeds, sample.column[reads], sample.kind[reads])
        return self.maximise_evidence(name, reads, prior, start, sample, control, True, 3 * n_seeds)

    def _start(self, sample: Sample, reads: Array) -> State:
        features, roots, n = sample.read(reads), np.sqrt(sample.weight), len(sample.y)
        plain = np.searchsorted(reads, sample.unwarped(self.inputs))
        # The search sets aside only a quadratic trend, since cosines would absorb part of a seed.
        (trend,) = np.nonzero(sample.kind[reads] <= Kind.QUADRATIC)
        columns, seeds = np.c_[np.ones(n), features[:, trend]].T, list[Seed]()

        def solve(columns: Array) -> tuple[Array, Array, float]:
            scaled = columns * roots
            gram = scaled @ scaled.T
            ridge = np.diag(1e-6 * np.diag(gram) + 1e-12)
            coefficients = np.linalg.solve(gram + ridge, scaled @ (roots * sample.y))
            residuals = sample.y - coefficients @ columns
            return (
                coefficients,
                residuals,
                sample.weight @ residuals**2 / (n - len(columns)) + 1e-12,
            )

        if len(columns) > n / 2:
            raise UnsuitedError("there are too few rows")
        coefficients, residuals, noise = solve(columns)
        while len(seeds) < self.most_seeds and len(columns) <= n / 2:
            if not (seed := self.search(features.T[plain], sample.weight * residuals)):
                break
            trial = solve(more := np.vstack([columns, seed.columns]))
            if (n - len(more)) / 2 * np.log(noise / trial[2]) < seed.price:
                break
            seeds.append(seed)
            columns, (coefficients, residuals, noise) = more, trial
        if not seeds:
            raise UnsuitedError(f"there is no {self.noun}")

        builder, weights = Builder(len(reads)), np.zeros(1 + len(reads))
        ends = np.cumsum([1 + len(trend), *(len(seed.columns) for seed in seeds)])
        weights[np.r_[0, 1 + trend]], *parts, _ = np.split(coefficients, ends)
        sources = (1 + plain).tolist()
        added = [seed.add(builder, sources, part) for seed, part in zip(seeds, parts, strict=True)]
        values, amplitudes = zip(*added, strict=True)
        graph = builder.build(
            builder.add("identity", [ONE, *builder.inputs, *values], [*weights, *amplitudes])
        )
        scales = np.maximum(np.abs(graph.weights), 1.0)
        scales[-len(seeds) - len(reads) : -len(seeds)] = np.sqrt(
            KIND_VARIANCE[sample.kind[reads]] / len(plain)
        )
        return State(graph, scales, noise)


def _prior(start: State, n_seeds: int, column: Array, kind: Array) -> Prior:
    """The additive part and the seeds' amplitudes learn their variances. The rest keep theirs."""
    variances, n_learned = start.scales**2, len(column) + n_seeds
    groups = np.full((2, len(variances)), -1, np.int32)
    own = np.r_[column * N_KINDS + kind, (column.max() + 1) * N_KINDS + np.arange(n_seeds)]
    groups[:, -n_learned:] = np.r_[kind, np.full(n_seeds, N_KINDS)], N_KINDS + 1 + own
    return Prior(variances, groups, np.outer([0.1, 0.2], np.ones(len(variances))))
