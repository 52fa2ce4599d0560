"""A column of 5000 categories in 100,000 rows: its cost, and the error beside CatBoost's.

Usage: python -m benchmarks.categories
"""

import time
import warnings

import numpy as np
import pandas as pd

import ogive

from . import problems

NOISE = 0.2


def draw(n_rows, n_levels, skew, seed=0):
    """Training and test rows of a function plus each category's effect, which is as large.

    The k-th category has a share of the rows in proportion to k^-skew. Test targets have no noise.
    """
    X, y, X_test, y_test = problems.draw("sources", n_rows, NOISE, seed)
    rng, shares = np.random.default_rng(seed), np.arange(1.0, n_levels + 1) ** -skew
    effects = rng.normal(0, y_test.std(), n_levels)

    def with_column(X, y):
        level = rng.choice(n_levels, len(y), p=shares / shares.sum())
        frame = pd.DataFrame(X).add_prefix("x").assign(store=[f"s{k}" for k in level])
        return frame, y + effects[level]

    return (*with_column(X, y), *with_column(X_test, y_test))


def measure(model, X, y, X_test, y_test):
    """The CPU seconds of a fit, and its root mean squared error over the target's spread."""
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    return seconds, np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)) / y_test.std()


def main(n_rows=100_000, n_levels=5000):
    from catboost import CatBoostRegressor

    warnings.simplefilter("ignore", ogive.UnseenCategoryWarning)
    model = ogive.HierarchicalRegressor(n_jobs=1)
    peer = CatBoostRegressor(
        cat_features=["store"], thread_count=1, verbose=0, allow_writing_files=False
    )
    plain, _ = measure(model, *problems.draw("sources", n_rows, NOISE, 0))
    print("| categories | time / time without | error | CatBoost's error | its time / ogive's |")
    print("|---|---|---|---|---|")
    for name, skew in ("equally common", 0), ("by Zipf's law", 1):
        data = draw(n_rows, n_levels, skew)
        (seconds, error), (its_seconds, its_error) = measure(model, *data), measure(peer, *data)
        figures = seconds / plain, error, its_error, its_seconds / seconds
        print(f"| {name} |", " | ".join(f"{figure:.3g}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
