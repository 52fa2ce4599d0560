"""A member that is a sum of smooth functions of every input, however many there are."""

from dataclasses import dataclass

import numpy as np

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE
from ogive._util.runner import Control
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, State
from .network_prior import NetworkDraft, Sharing
from .protocol import Fit


@dataclass(frozen=True, kw_only=True)
class Additive(EvidenceCandidate):
    """Each input has a line, a square and cosines. With many inputs, each has fewer of those."""

    keeps_all_inputs: bool = True
    most_weights: int = 1500  # unless a line and a square for each input are more
    sharing: Sharing = Sharing(by_kind=0.1, by_input=2.0, by_feature=2.0)  # noqa: RUF009
    rounds: int = 12
    warm_up: int = 1
    rows_per_weight: float = 1.0

    def n_weights(self, sample: Sample) -> float:
        return len(self._reads(sample))

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        reads = self._reads(sample)
        draft = NetworkDraft(self.sharing, sample.column[reads], sample.kind[reads])
        features, weights = draft.features(Kind.COSINE, 1, 1.0)
        output = draft.add("identity", [ONE, *features], draft.fixed(1, 1, 10.0), weights)
        prior, _ = draft.prior()
        start = state or State(
            draft.builder.build(output), np.sqrt(prior.variances), self.initial_noise
        )
        return self.maximise_evidence(
            "additive", reads, prior, start, sample, control, state is not None
        )

    def _reads(self, sample: Sample) -> Array:
        reads = sample.up_to(Kind.COSINE, self.inputs)
        column = sample.column[reads]
        rank = np.arange(len(reads)) - np.searchsorted(column, column)  # among its input's
        return reads[rank < max(self.most_weights // sample.n_inputs, 2)]
