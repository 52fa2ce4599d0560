"""Fits to values and exact gradients of smooth functions, beside SMT's GEKPLS and GENN.

With --flawed: generated problems whose gradients are often a little off, which the rule was not
trained on. It reports the error over that of a fit without gradients, and the intervals' coverage.
"""

import argparse
import time
import warnings

import numpy as np
from scipy.stats import gmean, qmc

import ogive

from . import problems
from .generated import gradients as generated

SMOOTH = (
    *("borehole", "divider", "arm", "beam", "resonance", "valley"),
    *("oscillatory", "peak", "three_ridges", "wing", "enzyme", "portfolio"),
)
RUNS_PER_INPUT = 2, 5
UNSEEN = 100_000  # the first seed, far past those that the rule was trained on


def draw(name, n_runs, seed=0, step=1e-6):
    """Runs on a Latin hypercube with their gradients, and test rows."""
    function, d = problems.FUNCTIONS[name]
    X = qmc.LatinHypercube(d, rng=seed).random(n_runs)
    slopes = [(function((X + h).T) - function((X - h).T)) / (2 * step) for h in step * np.eye(d)]
    X_test = np.random.default_rng(1).random((2000, d))
    return X, function(X.T), np.transpose(slopes), X_test, function(X_test.T)


def with_gradients(X, y, G):
    return ogive.HierarchicalRegressor().fit(X, y, gradients=G).predict


def without(X, y, G):
    return ogive.HierarchicalRegressor().fit(X, y).predict


def _trained(model, X, y, G):
    model.set_training_values(X, y[:, None])
    for j, slopes in enumerate(G.T):
        model.set_training_derivatives(X, slopes[:, None], j)
    model.train()
    return lambda rows: model.predict_values(rows).ravel()


def gekpls(X, y, G):
    from smt.surrogate_models import GEKPLS

    limits = np.c_[X.min(axis=0), X.max(axis=0)]
    model = GEKPLS(xlimits=limits, n_comp=2, extra_points=2, n_start=2, print_global=False)
    return _trained(model, X, y, G)


def genn(X, y, G):
    from smt.surrogate_models import GENN

    return _trained(GENN(print_global=False), X, y, G)


def smooth():
    methods, errors, times = (with_gradients, without, gekpls, genn), [], []
    print(f"{'error over the variance':24}", *(f"{m.__name__:>14}" for m in methods))
    for name, runs in ((name, runs) for name in SMOOTH for runs in RUNS_PER_INPUT):
        *data, X_test, y_test = draw(name, n := max(runs * problems.FUNCTIONS[name][1], 4 * runs))
        for method in methods:
            started = time.process_time()
            predict = method(*data)
            times.append(time.process_time() - started)
            errors.append(np.mean((predict(X_test) - y_test) ** 2) / y_test.var())
        print(f"{name:18}{n:6}", *(f"{error:14.1e}" for error in errors[-4:]), flush=True)
    own, plain, *peers = np.reshape(errors, (-1, 4)).T
    for label, ratios in (
        ("the better peer", own / np.min(peers, axis=0)),
        ("no gradients", own / plain),
    ):
        print(f"against {label}: geometric mean {gmean(ratios):.2g}, worst {ratios.max():.2g}")
    print(
        f"{'mean processor seconds':24}",
        *(f"{t:14.2f}" for t in np.reshape(times, (-1, 4)).mean(axis=0)),
    )


def flawed(count, effort):
    results, flaws = [], []
    for seed in range(UNSEEN, UNSEEN + count):
        p, model = generated.draw(seed), ogive.HierarchicalRegressor(effort)
        floor = 0.003 * np.var(p.y_test - p.mean_test) + 1e-9
        plain = np.mean((model.fit(p.X, p.y).predict(p.X_test) - p.mean_test) ** 2)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(p.X, p.y, gradients=p.gradients)
        ratio = (np.mean((model.predict(p.X_test) - p.mean_test) ** 2) + floor) / (plain + floor)
        covered = []
        for kind, truth in ("mean", p.mean_test), ("observation", p.y_test):
            low, high = model.predict_interval(p.X_test, 0.9, kind)
            covered.append(np.mean((low <= truth) & (truth <= high)))
        results.append([np.log(ratio), ratio > 1.25, ratio > 2, *covered, bool(caught)])
        flaws.append(p.flaw)
    print("flaw           count   error  over 1.25  over 2  mean held  observation held  warned")
    for flaw in *np.unique(flaws), "all":
        own = np.array([r for r, f in zip(results, flaws, strict=True) if flaw in (f, "all")])
        log_ratio, *shares = own.mean(axis=0)
        print(f"{flaw:14}{len(own):6}{np.exp(log_ratio):8.3f}", *(f"{s:10.2f}" for s in shares))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flawed", type=int, metavar="COUNT")
    parser.add_argument("--effort", default="balanced")
    arguments = parser.parse_args()
    flawed(arguments.flawed, arguments.effort) if arguments.flawed else smooth()
