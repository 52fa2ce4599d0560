"""Curves and fields, beside principal components with a Gaussian process for each.

A file is a CSV table with the inputs' names starting with x, and the outputs' with y.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.preprocessing import StandardScaler

import ogive

from .curve_problems import TUNED, UNSEEN

HEADER = "anchors", "over peer", "over apart", "single fits", "MB", "90% held"
N_APART = 16  # outputs that are also fitted alone
MOST_FILE_ROWS = 150  # to fit on, and at most four fifths of a file


def peer(X, Y, new, truth, most=20):
    """The error with the kernel and the number of components that do best on the new rows."""
    scaler, pca = StandardScaler().fit(X), PCA(min(most, *Y.shape), svd_solver="full").fit(Y)
    X, new, errors = scaler.transform(X), scaler.transform(new), []
    lengths = np.full(X.shape[1], X.shape[1] ** 0.5), (0.05, 1e4)
    count = np.count_nonzero(pca.explained_variance_ratio_ > 1e-6)
    for shape in kernels.RBF(*lengths), kernels.Matern(*lengths, nu=2.5):
        kernel = kernels.ConstantKernel(1, (1e-3, 1e6)) * shape + kernels.WhiteKernel(
            0.01, (1e-9, 2)
        )
        process, misses = GaussianProcessRegressor(kernel, normalize_y=True), truth - pca.mean_
        for scores, loadings in zip(pca.transform(Y).T[:count], pca.components_, strict=False):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                misses -= np.outer(process.fit(X, scores).predict(new), loadings)
            errors.append(rms(misses))
    return min(errors)


def rms(values):
    return float(np.sqrt(np.mean(values**2)))


def timed_fit(X, y):
    start = time.process_time()
    return ogive.HierarchicalRegressor(n_jobs=1).fit(X, y), time.process_time() - start


def measure(X, Y, new, truth, observed):
    """The figures under HEADER."""
    model, seconds = timed_fit(X, Y)
    misses, varies = model.predict(new) - truth, np.ptp(truth, axis=0) > 0
    some = np.random.default_rng(0).choice(np.flatnonzero(varies), N_APART, replace=False)
    fits, times = zip(*(timed_fit(X, Y[:, k]) for k in some), strict=True)
    apart = np.transpose([fit.predict(new) for fit in fits]) - truth[:, some]
    lower, upper = model.predict_interval(new)
    return (
        len(model.model_.targets),
        rms(misses) / peer(X, Y, new, truth),
        rms(misses[:, some]) / rms(apart),
        seconds / np.mean(times),
        len(ogive.dumps(model)) / 1e6,
        np.mean(((lower <= observed) & (observed <= upper))[:, varies]),
    )


def from_file(path, seed):
    table = pd.read_csv(path).sample(frac=1, random_state=seed)
    X, Y = (table.filter(regex=f"^{letter}").to_numpy() for letter in "xy")
    n = min(4 * len(X) // 5, MOST_FILE_ROWS)
    return X[:n], Y[:n], X[n:], Y[n:], Y[n:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    groups = [{p.name.split(".")[0]: from_file(p, args.seed) for p in args.files}]
    if not args.files:
        groups = [{name: p.data(args.seed) for name, p in own.items()} for own in (TUNED, UNSEEN)]
    print(f"{'':20}" + "".join(f"{title:>12}" for title in HEADER))
    for group in groups:
        rows = []
        for name, data in group.items():
            rows.append(measure(*data))
            print(f"{name:20}" + "".join(f"{value:12.2f}" for value in rows[-1]), flush=True)
        print(f"{'geometric mean':20}" + "".join(f"{v:12.2f}" for v in gmean(rows)), end="\n\n")


if __name__ == "__main__":
    main()
