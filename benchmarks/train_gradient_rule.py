"""Fits the rule that weighs the members that see gradients, and calibrates their intervals.

Every member is fitted to generated problems, and the rule is chosen to minimise the mean logarithm
of the average's test error. It rewrites weights.json and calibration.json in src/ogive/_gradients.
"""

import argparse
import json
import warnings
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from joblib import Memory, Parallel, delayed
from scipy.optimize import minimize
from scipy.special import expit, softmax
from scipy.stats import norm

import ogive
from ogive._ensemble.efforts import EFFORTS
from ogive._ensemble.gradient_stage import GradientStage
from ogive._gradients.calibration import CALIBRATION_FILE, calibration_inputs
from ogive._gradients.diagnostics import Contest
from ogive._gradients.weights import WEIGHTS_FILE, learned_shares, rule_inputs
from ogive._model.target import Member

from .generated.calibration import LEVEL, SOFTNESS
from .generated.gradients import draw

RIDGE = 2e-3
AIM, CALIBRATION_RIDGE = 0.92, 1e-3
# Errors below these shares of the noise's variance and of the target's count as equal.
NOISE_SHARE, LEAST_ERROR = 0.003, 1e-9
REGRET = 1.0  # the further price of each nat by which the gradients make a fit worse


class Trial(NamedTuple):
    truth: str
    flaw: str
    contest: Contest
    errors: np.ndarray  # contenders by test rows, in standard units
    variances: np.ndarray  # likewise, from each one's own posterior
    plain_spread: np.ndarray  # among the members of the plain average
    plain_calibration: np.ndarray
    floor: float


def trial(seed):
    problem, seen = draw(seed), {}

    @dataclass(frozen=True)
    class Watched(GradientStage):
        def __call__(self, name, plain, rows, units, *rest):
            seen.update(plain=plain, units=units)
            return super().__call__(name, plain, rows, units, *rest)

        def contest(self, *arguments):
            seen["joint"], seen["contest"] = super().contest(*arguments)
            return [], None

    effort = replace(EFFORTS["balanced"], gradients=Watched())
    with warnings.catch_warnings(action="ignore"):
        model = ogive.HierarchicalRegressor(effort, n_jobs=1)
        model.fit(problem.X, problem.y, gradients=problem.gradients)
    if not seen.get("joint"):
        return None
    units, (fits, weights, calibration) = seen["units"], seen["plain"]
    features, truth = units.graph(problem.X_test), units.standard(problem.mean_test)
    rng, y = np.random.default_rng(0), units.standard(problem.y)
    errors, variances = [], []
    for fit in *fits, *seen["joint"]:
        normals = rng.choice([-1, 1], (24, fit.posterior.dimension)) / 24**0.5
        member = Member("", 1, None, fit.reads, fit.graph, fit.posterior.deviations(normals, 1))
        own, reach = features[:, fit.reads], 3 * np.ptp(y)
        limited = np.fmin(np.fmax(fit.graph(own)[:, 0], y.min() - reach), y.max() + reach)
        errors.append(limited - truth)
        variances.append(np.fmin(np.sum(member.changes(own, 1) ** 2, axis=0), reach**2))
    spread = weights @ (errors[: len(fits)] - weights @ errors[: len(fits)]) ** 2
    errors, variances = (
        np.r_[[weights @ A[: len(fits)]], A[len(fits) :]] for A in (errors, variances)
    )
    noise = np.var(problem.y_test - problem.mean_test) / units.scale**2
    floor = NOISE_SHARE * noise + LEAST_ERROR
    own = seen["contest"], errors, variances, spread, np.array(calibration), floor
    return Trial(problem.truth, problem.flaw, *own)


def train(trials):
    """The coefficients of the weighing rule."""
    size = max(len(t.errors) for t in trials)
    own = [rule_inputs(t.contest) for t in trials]
    inputs = np.array([np.pad(rows, ((0, size - len(rows)), (0, 0))) for rows in own])
    present = np.arange(size) < [[len(rows)] for rows in own]
    grams = [t.errors @ t.errors.T / t.errors.shape[1] + t.floor for t in trials]
    grams = np.array([np.pad(gram, (0, size - len(gram))) for gram in grams])

    def loss(coefficients):
        shares = softmax(np.where(present, inputs @ coefficients, -np.inf), axis=1)
        pulls = np.einsum("tjk,tk->tj", grams, shares)
        errors = np.sum(shares * pulls, axis=1, keepdims=True)
        ratios = np.log(errors / grams[:, 0, :1])
        costs = ratios + REGRET * SOFTNESS * np.logaddexp(0, ratios / SOFTNESS)
        slopes = 2 * shares * (pulls / errors - 1) * (1 + REGRET * expit(ratios / SOFTNESS))
        gradient, away = np.tensordot(slopes, inputs) / len(trials), coefficients - centre
        return costs.mean() + RIDGE * away @ away, gradient + 2 * RIDGE * away

    centre = np.r_[-2.0, -2.0, -1.0, np.zeros(inputs.shape[2] - 3)]  # less error, more weight
    return minimize(loss, centre, jac=True, method="L-BFGS-B").x


def calibrate(rule, trials):
    """By quantile regression of the log of each error's size over the interval's half width."""
    figures, own, plain, errors = [], [], [], []
    for t in trials:
        shares = learned_shares(t.contest, rule)
        inputs, unit = calibration_inputs(t.contest, shares)
        mean = shares @ t.errors
        spread = shares @ (t.errors - mean) ** 2 + shares[0] * t.plain_spread
        parts = np.array([shares @ t.variances, spread, np.ones(len(mean))])
        figures.append(inputs)
        own.append((1 - shares[0]) * parts * [[1], [1], [unit**2]])
        plain.append(shares[0] * t.plain_calibration**2 @ parts)
        errors.append(mean)
    figures, own, plain = np.array(figures), np.array(own), np.array(plain)
    sizes = np.log(np.abs(errors) / norm.ppf(0.5 + LEVEL / 2) + 1e-12)

    def excesses(flat):
        scaled = np.exp(2 * figures @ flat.reshape(3, -1).T)[:, :, None] * own
        totals = scaled.sum(axis=1) + plain + 1e-24
        return sizes - np.log(totals) / 2, scaled / totals[:, None]

    def loss(flat):
        excess, shares = excesses(flat)
        pinball = SOFTNESS * np.logaddexp(0, excess / SOFTNESS) - (1 - AIM) * excess
        slopes = (1 - AIM - expit(excess / SOFTNESS)) / excess.size
        gradient = (np.einsum("tr,tkr->tk", slopes, shares).T @ figures).ravel()
        return (
            pinball.mean() + CALIBRATION_RIDGE * flat @ flat,
            gradient + 2 * CALIBRATION_RIDGE * flat,
        )

    best = minimize(loss, np.zeros(3 * figures.shape[1]), jac=True, method="L-BFGS-B").x
    report("coverage of the mean", trials, np.mean(excesses(best)[0] < 0, axis=1), np.mean)
    return best.reshape(3, -1)


def report(title, trials, values, summary):
    flaws = np.array([t.flaw for t in trials])
    each = (f"{flaw} {summary(values[flaws == flaw]):.3g}" for flaw in np.unique(flaws))
    print(f"{title}: {summary(values):.3g};", ", ".join(each))


def cross_validated(trials, n_folds=4):
    """Each trial's error over that of the plain average, by a rule that did not see it."""
    ratios, folds = np.empty(len(trials)), np.arange(len(trials)) // 20 % n_folds
    for fold in np.unique(folds):
        rule = train([t for t, own in zip(trials, folds, strict=True) if own != fold])
        for k in np.flatnonzero(folds == fold):
            t = trials[k]
            own, plain = (
                np.mean(e**2) for e in (learned_shares(t.contest, rule) @ t.errors, t.errors[0])
            )
            ratios[k] = (own + t.floor) / (plain + t.floor)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1200)
    parser.add_argument("--cache", help="a folder that keeps the trials for another run")
    arguments = parser.parse_args()
    cached = Memory(arguments.cache, verbose=0).cache(trial)
    trials = [t for t in Parallel(-1)(map(delayed(cached), range(arguments.problems))) if t]
    ratios = cross_validated(trials)
    report("error over that without gradients", trials, ratios, lambda r: np.exp(np.log(r).mean()))
    report("share that are over 1.25", trials, ratios > 1.25, np.mean)
    rule = train(trials)
    for name, values in (WEIGHTS_FILE, rule), (CALIBRATION_FILE, calibrate(rule, trials)):
        text = json.dumps(values.round(4).tolist(), separators=(",", ":"))
        files("ogive._gradients").joinpath(name).write_text(text + "\n")


if __name__ == "__main__":
    main()
