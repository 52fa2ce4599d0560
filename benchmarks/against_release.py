"""The time and error of fits, beside those of an earlier revision in the same run.

Usage: python -m benchmarks.against_release [REVISION] [--jobs N] [--built FOLDER]

The revision is built into a temporary folder, unless --built names one that holds its package. Each
side runs in a process of its own, and they take turns, since the machine's speed drifts.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from . import problems

# The effort, the rows, and the functions, on none of which anything was tuned.
WORK = [
    ("balanced", 30, problems.FRESH),
    ("balanced", 200, problems.FRESH),
    ("balanced", 2000, problems.FRESH[::3]),
    ("fast", 200, problems.FRESH),
]


def start(folder):
    """In a new process: import the ogive in this folder, or the installed one."""
    sys.path[:0] = [folder] if folder else []
    warnings.simplefilter("ignore")
    measure("balanced", 100, "enzyme", None)


def measure(effort, n_rows, name, n_jobs):
    import ogive

    X, y, X_test, y_test = problems.draw(name, n_rows, 0.1, n_test=2000)
    model, began = ogive.HierarchicalRegressor(effort, n_jobs=n_jobs), time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - began, np.mean((model.predict(X_test) - y_test) ** 2)


def compare(folder, n_jobs):
    context, gains = multiprocessing.get_context("spawn"), []
    with (
        ProcessPoolExecutor(1, context, start, (folder,)) as old,
        ProcessPoolExecutor(1, context, start, (None,)) as new,
    ):
        print("| effort | rows | seconds | then | times as fast | share of its error |")
        for effort, n_rows, names in WORK:
            results = [
                [side.submit(measure, effort, n_rows, name, n_jobs).result() for side in (old, new)]
                for name in names
            ]
            (then, old_error), (now, error) = gmean(results)
            gains.append(then / now)
            cells = f"{now:.3g} | {then:.3g} | {gains[-1]:.2f} | {error / old_error:.2f}"
            print(f"| {effort} | {n_rows} | {cells} |", flush=True)
    print(f"geometric mean: {gmean(gains):.2f} times as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("revision", nargs="?", default="bb6e0a1")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--built")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not args.built:
            source = f"git+{Path(__file__).parents[1].as_uri()}@{args.revision}"
            pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"
            subprocess.run([*pip, "--target", folder, source], check=True)
        compare(args.built or folder, args.jobs)


if __name__ == "__main__":
    main()
