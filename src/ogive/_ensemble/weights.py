"""How much say each member that has evidence gets in the average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

# A member is dropped, which speeds up prediction, if it is below this weight and also below
# this share of the heaviest.
LEAST_WEIGHT, LEAST_SHARE = 0.005, 1 / 20


@dataclass(frozen=True, kw_only=True)
class TemperedEvidence:
    """Weights of exp(score / temperature), since no member is true and their errors differ."""

    # The temperature grows by one for this many rows, determined weights, and inputs.
    rows: float = 140
    weights: float = 8
    inputs: float = 10
    uneven: float = 10  # and by this much for each unit of Fit.unevenness

    def __call__(self, fits: Sequence[Fit], sample: Sample) -> Array:
        scores = np.array([fit.score for fit in fits])
        best = fits[int(scores.argmax())]
        temperature = (
            sample.count / self.rows
            + best.n_determined / self.weights
            + best.unevenness * self.uneven
            + sample.n_inputs / self.inputs
        )
        weights = np.exp((scores - scores.max()) / temperature)
        return weights / weights.sum()


def heaviest(weights: Array) -> tuple[Array, Array]:
    """The positions of those that are worth keeping, the heaviest first, and their new weights."""
    count = np.count_nonzero(weights >= min(LEAST_WEIGHT, LEAST_SHARE * weights.max()))
    kept = np.argsort(-weights, kind="stable")[:count]
    return kept, weights[kept] / weights[kept].sum()
