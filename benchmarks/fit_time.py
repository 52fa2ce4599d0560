"""Time and error of a fit beside scikit-learn's Matern Gaussian process, in the same run.

Usage: python -m benchmarks.fit_time [--rows 200] [--effort balanced] [--jobs 2] [--only NAME]
"""

import argparse
import time
import warnings

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import ogive

from . import problems
from .peers import gaussian_process, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=problems.FUNCTIONS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    model, results = ogive.HierarchicalRegressor(args.effort, n_jobs=args.jobs), []
    model.fit(*problems.draw("arm", 50, 0.1)[:2])
    for name in args.only or problems.FUNCTIONS:
        data = problems.draw(name, args.rows, 0.1, seed=100)
        ours, theirs = timed(model, *data), []
        # BLAS's threads often slow it at these sizes, so it gets the better of one and all.
        for threads in {1, args.jobs}:
            with threadpool_limits(threads):
                theirs.append(timed(gaussian_process(data[0].shape[1]), *data))
        time.sleep(0.2)  # until BLAS's threads stop spinning
        results.append([ours[0], min(theirs)[0], *np.divide(ours, min(theirs))])
        print(
            "{:16}{:8.3f} s against {:7.3f} s, time {:.3f}, error {:.2f}".format(name, *results[-1])
        )
    print(
        "geometric mean  {:8.3f} s against {:7.3f} s, time {:.3f}, error {:.2f}".format(
            *gmean(results)
        )
    )


if __name__ == "__main__":
    main()
