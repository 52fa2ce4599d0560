"""The default fit's squared error over that of the best peer for each problem.

Usage: python -m benchmarks.accuracy [SUITE ...] [--repetitions 5]
"""

import argparse
import warnings

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

import ogive

from .cases import SUITES
from .peers import small_table_peers, timed

LEAST_ERROR = 1e-6  # of the variance. Below it, every fit counts as exact


def measure(case, repetition, is_simulated):
    """Each estimator's error, and how much of the test targets ogive's 90% intervals hold."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = data = case(repetition)
    model = ogive.HierarchicalRegressor(n_jobs=1)
    estimators = {"ogive": model} | small_table_peers(X.shape[1])
    variance = np.var(np.r_[y, y_test])
    errors = {name: timed(own, *data)[1] / variance for name, own in estimators.items()}
    low, high = model.predict_interval(X_test, 0.9, "mean" if is_simulated else "observation")
    return errors, np.mean((low <= y_test) & (y_test <= high))


def score(suite, repetitions):
    ratios, coverages = [], []
    for name, case in SUITES[suite]().items():
        jobs = (delayed(measure)(case, r, suite != "tables") for r in range(repetitions))
        errors, covered = zip(*Parallel(-1)(jobs), strict=True)
        medians = {k: max(np.median([e[k] for e in errors]), LEAST_ERROR) for k in errors[0]}
        ours, best = medians.pop("ogive"), min(medians, key=medians.get)
        ratios.append(ours / medians[best])
        coverages.append(np.mean(covered))
        print(f"  {name:34}{ratios[-1]:6.2f} of {best:18} coverage {coverages[-1]:.2f}", flush=True)
    print(
        f"{suite}: {gmean(ratios):.2f}, worst {max(ratios):.2f}, coverage {np.mean(coverages):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"of {', '.join(SUITES)}")
    parser.add_argument("--repetitions", type=int, default=5)
    args = parser.parse_args()
    for suite in args.suites:
        score(suite, args.repetitions)


if __name__ == "__main__":
    main()
