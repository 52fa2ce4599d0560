"""How much say each fitted member has in the average."""

from collections.abc import Sequence

import numpy as np

from ogive._data.sample import Sample
from ogive._members.deep_network import HeldOutFit
from ogive._members.protocol import Fit
from ogive._util.typing import Array

# The evidence is divided by a temperature, since no member is true and their errors differ.
# It grows by one for this many rows, weights that the best member determines, and inputs.
ROWS_PER_DEGREE, WEIGHTS_PER_DEGREE, INPUTS_PER_DEGREE = 140, 8, 10
# Uneven noise adds this much for each unit of Fit.unevenness. The evidence then mostly reflects
# the quiet rows, while the squared error is made on the others.
UNEVEN_DEGREES = 10
# A member is dropped, which speeds up prediction, if it is below this weight and also below
# this share of the heaviest.
LEAST_WEIGHT, LEAST_SHARE = 0.005, 1 / 20
# Deep members are judged one at a time, but their average is better. Many get this much more say.
AVERAGING_CREDIT = 0.4
LEAST_FREEDOM = 0.1  # one less the leverage, for a member that all but interpolates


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


def heaviest(weights: Array) -> tuple[Array, Array]:
    """The positions of those that are worth keeping, the heaviest first, and their new weights."""
    count = np.count_nonzero(weights >= min(LEAST_WEIGHT, LEAST_SHARE * weights.max()))
    kept = np.argsort(-weights, kind="stable")[:count]
    return kept, weights[kept] / weights[kept].sum()


def with_deep(
    fits: list[Fit], weights: Array, deep: Sequence[HeldOutFit], sample: Sample
) -> tuple[list[Fit], Array]:
    """An average with the deep members added. They divide their share equally."""
    if not deep:
        return fits, weights
    share = _deep_share(fits, weights, deep, sample)
    kept, weights = heaviest(np.r_[(1 - share) * weights, np.full(len(deep), share / len(deep))])
    fits = fits + [own.fit for own in deep]
    return [fits[k] for k in kept], weights


def _deep_share(
    fits: Sequence[Fit], weights: Array, deep: Sequence[HeldOutFit], sample: Sample
) -> float:
    """By least squares on the rows that each left out, less one standard error."""
    rows = np.concatenate([own.held_out for own in deep])
    y, roots = sample.y[rows], np.sqrt(sample.weight[rows])
    # The others were fitted to those rows, so these are their leave-one-out residuals, roughly.
    others = [(y - fit.fitted[rows]) / max(1 - fit.leverage, LEAST_FREEDOM) for fit in fits]
    residuals = roots * (weights @ others)
    change = residuals - roots * (y - np.concatenate([fit.fitted[own] for fit, own in deep]))
    size = change @ change + 1e-300
    share = residuals @ change / size
    standard_error = np.linalg.norm((residuals - share * change) * change) / size
    credit = 1 + AVERAGING_CREDIT * (1 - 1 / len(deep))
    return float(np.clip(credit * (share - standard_error), 0, 1))
