"""GreedyRegressor beside the projection-pursuit package, and beside a fixed polynomial basis.

Usage: python -m benchmarks.greedy [PICTURE.png]
"""

import itertools
import sys
import warnings

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean
from skpp import ProjectionPursuitRegressor

from ogive import GreedyRegressor

from . import problems
from .peers import timed

SHAPES = [
    lambda z: np.cos(1.5 * z + 1),
    np.abs,
    lambda z: 2 / (1 + np.exp(-3 * z)),
    lambda z: 1.5 * np.maximum(z - 0.3, 0),
    lambda z: 2 / (1 + z**2),
    lambda z: z**2 / 2,
]


def draw(n_rows, n_inputs, seed):
    """Three differently shaped ridge functions, with noise of 0.1."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows + 5000, n_inputs))
    y = sum(SHAPES[(seed + k) % 6](z) for k, z in enumerate(problems.ridges(X.T, 3, seed)))
    return X[:n_rows], y[:n_rows] + 0.1 * rng.normal(size=n_rows), X[n_rows:], y[n_rows:]


def polynomial_errors(X, y, X_test, y_test, n_terms):
    """With the first 1, 2, ... monomials in order of degree."""
    by_degree = (
        itertools.combinations_with_replacement(range(X.shape[1]), q) for q in itertools.count()
    )
    monomials = list(itertools.islice(itertools.chain.from_iterable(by_degree), n_terms + 1))
    train, test = (
        np.array([np.prod(Z[:, m] - 0.5, axis=1) for m in monomials]).T for Z in (X, X_test)
    )
    fits = (test[:, :m] @ np.linalg.lstsq(train[:, :m], y)[0] for m in range(2, n_terms + 2))
    return [np.mean((fit - y_test) ** 2) for fit in fits]


def picture(path, n_terms=12):
    figure = Figure((9, 3.2), layout="constrained")
    for ax, d in zip(figure.subplots(1, 3, sharey=True), (5, 20, 100), strict=True):
        X, y, X_test, y_test = data = draw(8000, d, 0)
        for update in "refit", "forward", "relaxed":
            stages = (
                GreedyRegressor(update=update, n_terms=n_terms).fit(X, y).staged_predict(X_test)
            )
            ax.semilogy(
                range(1, n_terms + 1),
                [np.mean((s - y_test) ** 2) for s in stages],
                ".-",
                label=update,
            )
        ax.semilogy(
            range(1, n_terms + 1),
            polynomial_errors(*data, n_terms),
            "k--",
            label="fixed polynomials",
        )
        ax.set(title=f"{d} inputs", xlabel="terms")
    figure.axes[0].set_ylabel("test squared error")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=100)


def main():
    warnings.simplefilter("ignore")
    GreedyRegressor().fit(*draw(100, 3, 0)[:2])

    def times(n_rows, n_inputs, model):
        return np.array([timed(model, *draw(n_rows, n_inputs, seed)) for seed in range(6)])

    ours = times(2000, 24, GreedyRegressor())
    ratios = ours / times(2000, 24, ProjectionPursuitRegressor())
    print("{:.3f} s, error {:.4f}".format(*gmean(ours)))
    print(
        "of projection-pursuit's: time {:.3f}, error {:.3f}".format(*gmean(ratios)),
        "at worst",
        ratios.max(axis=0).round(3),
    )
    for label, model in ("default", GreedyRegressor()), ("six terms", GreedyRegressor(n_terms=6)):
        usual, rows, inputs = (
            gmean(times(*size, model)[:, 0]) for size in [(2000, 24), (20_000, 24), (2000, 240)]
        )
        print(
            f"{label}: ten times the rows takes {rows / usual:.1f} times as long, and the "
            f"inputs {inputs / usual:.1f}"
        )
    if len(sys.argv) > 1:
        picture(sys.argv[1])


if __name__ == "__main__":
    main()
