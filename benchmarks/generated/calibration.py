"""Fitting the coefficients of ogive._ensemble.calibration to trials."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from ogive._ensemble.calibration import calibration_inputs
from ogive._ensemble.weights import softmax

LEVEL, N_ROWS = 0.9, 120  # of the intervals; and the test rows that are used from each trial
AIM = 0.9  # for the coverage
# And where stacked members have all of the weight. Their coverage varies more between problems.
STACKED_AIM = 0.95
SOFTNESS, RIDGE = 0.1, 3e-4
WHOLE_WEIGHT = 6  # of a trial with stacked members, since there are few


def parts(rule, trial):
    """A trial's figures, the three parts of its variance at each test row, and its errors."""
    weights = trial.weights if trial.effort == "whole" else softmax(rule.scores(trial.diagnostics))
    figures, unit = calibration_inputs(trial.diagnostics, weights)
    errors = trial.errors[:, :N_ROWS]
    mean = weights @ errors
    variances = [
        weights @ trial.variances[:, :N_ROWS],
        weights @ (errors - mean) ** 2,
        np.full(N_ROWS, unit**2),
    ]
    return figures, variances, mean


def calibrate(rule, trials):
    """By quantile regression of the log of each error's size over the interval's half width."""
    figures, variances, errors = map(np.array, zip(*(parts(rule, t) for t in trials), strict=True))
    sizes = np.log(np.abs(errors) / norm.ppf(0.5 + LEVEL / 2) + 1e-12)
    weights = np.array([WHOLE_WEIGHT if t.effort == "whole" else 1.0 for t in trials])[:, None]
    weights /= weights.sum() * N_ROWS
    stacked = np.array([t.weights @ np.isnan(t.diagnostics.evidence) for t in trials])[:, None]
    aims = AIM + (STACKED_AIM - AIM) * stacked**2

    def excesses(flat):
        scaled = np.exp(2 * figures @ flat.reshape(3, -1).T)[:, :, None] * variances
        totals = scaled.sum(axis=1) + 1e-24
        return sizes - np.log(totals) / 2, scaled / totals[:, None]

    def loss(flat):
        excess, shares = excesses(flat)
        pinball = SOFTNESS * np.logaddexp(0, excess / SOFTNESS) - (1 - aims) * excess
        slopes = weights * (1 - aims - expit(excess / SOFTNESS))
        gradient = np.einsum("tr,tkr->tk", slopes, shares).T @ figures
        return np.sum(weights * pinball) + RIDGE * flat @ flat, gradient.ravel() + 2 * RIDGE * flat

    best = minimize(loss, np.zeros(3 * figures.shape[1]), jac=True, method="L-BFGS-B").x
    covered = np.mean(excesses(best)[0] < 0, axis=1)
    labels = np.array([(t.family, t.truth, t.effort) for t in trials])
    shares = (
        f"{name} {covered[(labels == name).any(axis=1)].mean():.2f}" for name in np.unique(labels)
    )
    print(f"coverage of the mean: {covered.mean():.3f};", ", ".join(shares))
    return best.reshape(3, -1)
