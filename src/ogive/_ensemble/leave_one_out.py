"""What an average would have given at each row, had it not seen that row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive._data.replicates import Replicates
from ogive._data.sample import Sample
from ogive._data.units import Units
from ogive._likelihoods.base import Likelihood, Terms
from ogive._members.protocol import Fit
from ogive._util.typing import Array

MOST_LEVERAGE = 0.9
MOST_CHANGE = 4.0  # on the scale of a link


class LeftOut(NamedTuple):
    rows: Array  # positions, before any replicates were merged, of those whose features are stored
    outputs: Array  # of the average, in the members' units
    leverages: Array


def left_out_outputs(fit: Fit, sample: Sample) -> Array:
    """One fit's, at a sample's stored rows, which may be the first of its own."""
    rows = slice(len(sample.y))
    fitted, terms = fit.fitted[rows], sample.terms(rows, fit.fitted[rows])
    return _stepped(fitted, fit.leverages[rows].clip(0, MOST_LEVERAGE), terms, sample.likelihood)


def left_out(
    fits: Sequence[Fit], weights: Array, sample: Sample, replicates: Replicates, units: Units
) -> LeftOut:
    """An average's, where one observation is left out and its replicates are not."""
    (stored,) = np.nonzero(replicates.setting < len(sample.y))
    rows, own, likelihood = replicates.rows, replicates.setting[stored], sample.likelihood
    share = rows.weight / replicates.weights[replicates.setting]
    share, y = (share / rows.observations.clip(1))[stored], units.standard(rows.y[stored])
    offset = 0.0 if sample.offset is None else sample.offset[own]
    outputs, leverages = np.zeros((2, len(y)))
    for fit, weight in zip(fits, weights, strict=True):
        fitted, leverage = fit.fitted[own], (fit.leverages[own] * share).clip(0, MOST_LEVERAGE)
        leverage = in_groups(leverage, sample)[0]
        if fit.evidence is None:  # its leverages give the variance of its residuals
            leverage = 1 - np.sqrt(1 - leverage)
        terms = likelihood.terms(y, fitted + offset, np.ones(len(y)))
        unseen = np.full(len(sample.y), np.nan)
        unseen[fit.held_out] = fit.held_out_fitted
        is_known = ~np.isnan(unseen[own]) & (share == 1)
        stepped = _stepped(fitted, leverage, terms, likelihood)
        outputs += weight * np.where(is_known, unseen[own], stepped)
        leverages += weight * leverage
    return LeftOut(stored, outputs, leverages)


def in_groups(leverages: Array, sample: Sample, most: float = 0.3) -> tuple[Array, float]:
    """The leverages for a new group, and the design effect: how many grouped rows are worth one
    independent row. A weight uses up that many, though this raises no leverage past `most`."""
    if sample.groups is None:
        return leverages, 1.0
    size = np.bincount(sample.groups)[sample.groups].mean()
    effect = 1 + (size - 1) * sample.group_ratio / (1 + sample.group_ratio)
    return (effect * leverages.mean()).clip(leverages, np.maximum(leverages, most)), effect


def _stepped(fitted: Array, leverages: Array, terms: Terms, likelihood: Likelihood) -> Array:
    """One step of Newton's method towards the fit without each row."""
    most = np.inf if likelihood.link == "identity" else MOST_CHANGE / likelihood.gain
    return fitted + (leverages / (1 - leverages) * terms.slopes / terms.weights).clip(-most, most)
