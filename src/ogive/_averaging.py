"""How much say each fitted member has in the average."""

from collections.abc import Sequence

import numpy as np

from ._sample import Fit, Sample
from ._typing import Array

# The evidence is divided by a temperature, since no member is true and their errors differ.
# It grows by one for this many rows, weights that the best member determines, and inputs.
ROWS_PER_DEGREE, WEIGHTS_PER_DEGREE, INPUTS_PER_DEGREE = 140, 8, 10
# Uneven noise adds this much for each unit of Fit.unevenness. The evidence then mostly reflects
# the quiet rows, while the squared error is made on the others.
UNEVEN_DEGREES = 10
# A member is dropped, which speeds up prediction, if it is below this weight and also below
# this share of the heaviest.
LEAST_WEIGHT, LEAST_SHARE = 0.005, 1 / 20


def averaging_weights(fits: Sequence[Fit], sample: Sample) -> Array:
    scores = np.array([fit.score for fit in fits])
    best = fits[int(scores.argmax())]
    temperature = (
        sample.count / ROWS_PER_DEGREE
        + best.n_determined / WEIGHTS_PER_DEGREE
        + best.unevenness * UNEVEN_DEGREES
        + sample.n_inputs / INPUTS_PER_DEGREE
    )
    weights = np.exp((scores - scores.max()) / temperature)
    return weights / weights.sum()


def heaviest(fits: Sequence[Fit], sample: Sample) -> tuple[Array, Array]:
    """The positions of the fits that are worth keeping, the heaviest first, and their weights."""
    weights = averaging_weights(fits, sample)
    count = np.count_nonzero(weights >= min(LEAST_WEIGHT, LEAST_SHARE * weights.max()))
    kept = np.argsort(-weights, kind="stable")[:count]
    return kept, weights[kept] / weights[kept].sum()
