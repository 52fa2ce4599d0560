"""Fits per second of fit_many beside scikit-learn's Gaussian process, and its memory.

Usage: python -m benchmarks.many_fits [FITS]
"""

import itertools
import os
import resource
import sys
import time

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

import ogive

from . import problems
from .peers import gaussian_process

N_FITS, N_TURNS = 192, 7  # turns of one core and then two, since the machine's speed drifts
SETS = [
    problems.draw(name, 200, 0.1, seed)
    for seed in range(8)
    for name in problems.FRESH
    if problems.FUNCTIONS[name][1] == 8
]


def run(model, count, n_jobs):
    """Fits per second, and the first results."""
    # This starts the workers.
    list(ogive.fit_many(model, [data[:2] for data in SETS[:4]], n_jobs=n_jobs))
    sets = (data[:2] for data in itertools.islice(itertools.cycle(SETS), count))
    start = time.perf_counter()
    kept = [r.estimator for r in ogive.fit_many(model, sets, n_jobs=n_jobs) if r.key < len(SETS)]
    rate = count / (time.perf_counter() - start)
    errors = [np.mean((m.predict(X) - y) ** 2) for m, (_, _, X, y) in zip(kept, SETS, strict=True)]
    return rate, gmean(errors)


def plain_rate(count):
    """Fits per second of a plain loop on one core."""
    model, start = ogive.HierarchicalRegressor("fast", n_jobs=1), time.perf_counter()
    for X, y, *_ in itertools.islice(itertools.cycle(SETS), count):
        model.fit(X, y)
    return count / (time.perf_counter() - start)


def machine_gain():
    """What the machine gives two processes that send nothing, over one."""
    return sum(Parallel(2)(delayed(plain_rate)(N_FITS) for _ in range(2))) / plain_rate(N_FITS)


def main():
    os.environ["PYTHONWARNINGS"] = "ignore"
    fast = ogive.HierarchicalRegressor("fast")
    peer, peer_error = run(gaussian_process(8), len(SETS), 2)
    turns = np.array(
        [
            (run(fast, N_FITS, 1)[0], *run(fast, 6 * N_FITS, 2), machine_gain())
            for _ in range(N_TURNS)
        ]
    )
    (_, two, error, most), gains = np.median(turns, axis=0), turns[:, 1] / turns[:, 0]
    print(f"fits per second: {two:.0f} on two cores")
    print(f"times one core: {np.median(gains):.2f}, the median of {np.sort(gains).round(2)}")
    print(f"two plain loops in processes of their own: {most:.2f} times one")
    print(
        f"against the Gaussian process: {two / peer:.1f} times the rate, "
        f"{error / peer_error:.2f} of the error"
    )
    if len(sys.argv) > 1:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        run(fast, int(sys.argv[1]), 2)
        after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"peak memory: {before >> 10} MiB, and {after >> 10} after {sys.argv[1]} more fits")


if __name__ == "__main__":
    main()
