"""The F test of lack of fit, for a table that repeats some settings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from ogive._data.rows import labels
from ogive._model.model import Model
from ogive._model.target import Target
from ogive._util.typing import Array

LEAST_FREEDOM = 2
LEAST_REPEATS = 0.01  # of the rows. Fewer cannot speak for the noise of the whole table
SIGNIFICANT = 0.05


class LackOfFit(NamedTuple):
    """Both errors are standard deviations of one row, in the target's units."""

    pure_error: float  # among the repeats of a setting
    fit_error: float  # as the settings' means show it, by how far the model misses them
    pure_freedom: int
    fit_freedom: float
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANT


def lack_of_fit(model: Model, X: Array, y: Array, weight: Array, counts: Array) -> LackOfFit | None:
    """For a model of one target and the usual rows of its fit, or None if there is no test.

    Each row is weighed by its precision under the model, so the noise need not be even. Let S be
    the sum of the m settings' squared misses, and V that of the posterior variances of their means.
    The misses have the variance v = S / (m - p), and the fit has p = V / v effective parameters.
    Together these give m - p = m S / (S + V).
    """
    setting = labels(X.T)
    first = np.unique(setting, return_index=True)[1]
    pure_freedom = int(counts.sum()) - len(first)
    too_few = pure_freedom < max(LEAST_FREEDOM, LEAST_REPEATS * counts.sum())
    if too_few or np.array_equal(y, y[first][setting]):  # copies say nothing of the noise
        return None
    (target,), unit = model.targets, model.outputs[0].noise_std or 1.0
    # Rows that look like errors have no part in the test, so neither has their share of the mean.
    predicted = replace(model, targets=[replace(target, tail=None)]).predict(X[first])
    noise = (target.noise_at(X[first], predicted) / unit).clip(1e-3)
    precision = counts * weight / np.average(weight, weights=counts) / noise[setting] ** 2
    totals, residuals = np.bincount(setting, precision), (y - predicted[setting]) / unit
    misses = np.bincount(setting, precision * residuals) / totals
    squares, doubt = totals @ misses**2, totals @ (_std_of_mean(target, X[first]) / unit) ** 2
    fit_freedom = float(len(first) * squares / (squares + doubt or 1))
    if fit_freedom < 1:  # the model can pass through every setting's mean
        return None
    pure = precision @ (residuals - misses[setting]) ** 2 / pure_freedom
    fit = squares / fit_freedom
    size = unit * np.sqrt(np.average(noise[setting] ** 2, weights=counts))
    p_value = float(fdtrc(fit_freedom, pure_freedom, fit / pure))
    pure_error, fit_error = (size * np.sqrt([pure, fit])).tolist()
    return LackOfFit(pure_error, fit_error, pure_freedom, fit_freedom, p_value)


def _std_of_mean(target: Target, X: Array) -> Array:
    """From the members' weights alone. A band also allows for their being the wrong members."""
    features = target.basis(X)
    variances = [
        member.weight * np.sum(member.changes(features[:, member.reads], 1) ** 2, axis=0)
        for member in target.members
    ]
    std, link = target.scale * np.sqrt(np.sum(variances, axis=0)), target.link
    return std * link.span * link.secant(target.average(features)[:, 0], std) if link else std
