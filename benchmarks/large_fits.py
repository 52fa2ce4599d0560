"""One large fit: beside its peers, as rows and inputs grow, and under the user's control.

Usage: python -m benchmarks.large_fits {peers,million,growth,wide,control}
"""

import os
import resource
import signal
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from sklearn.neural_network import MLPRegressor

from ogive import HierarchicalRegressor

from . import problems
from .peers import standardised, timed

NOISE = 0.2


def measure(model, X, y, X_test, y_test):
    """The seconds of a fit, and its squared error as a share of the variance."""
    seconds, error = timed(model, X, y, X_test, y_test)
    return seconds, error / y_test.var()


def cell(seconds, error):
    return f"{error:.2g} in {seconds:.1f} s"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def peers():
    from catboost import CatBoostRegressor
    from lightgbm import LGBMRegressor

    models = {
        "ogive": HierarchicalRegressor(),
        "scikit-learn's MLP": standardised(MLPRegressor(random_state=0)),
        "CatBoost": CatBoostRegressor(verbose=0, allow_writing_files=False),
        "LightGBM": LGBMRegressor(verbose=-1),
    }
    row("function", *models, "share of the best peer's error, time")
    for name in problems.LARGE:
        data = problems.draw(name, 100_000, NOISE)
        ours, *others = results = [measure(model, *data) for model in models.values()]
        seconds, error = np.divide(ours, min(others, key=lambda result: result[1]))
        row(name, *(cell(*result) for result in results), f"{error:.2f}, {seconds:.2f}")


def peak_bytes():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def million():
    """The table is written in parts and mapped, so that making it sets no peak of its own."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "table")).open("wb") as file:
            for seed in range(100):
                X, y, *test = problems.draw("sources", 10_000, NOISE, seed)
                np.c_[X, y].tofile(file)
        table, model = np.memmap(path, float, "r").reshape(-1, 21), HierarchicalRegressor()
        model.fit(X[:50], y[:50])
        before = peak_bytes()
        large = measure(model, table[:, :20], table[:, 20], *test)
        memory = (peak_bytes() - before) / table.nbytes
        small = measure(model, table[:100_000, :20], table[:100_000, 20], *test)
    print(f"1,000,000 rows: {cell(*large)}. 100,000 rows: {cell(*small)}")
    print(f"{large[0] / small[0]:.1f} times the time")
    print(f"peak memory, with the data: {memory:.2f} times the data")


def growth():
    """On each side of each change of method, in geometric mean over four functions."""
    names, model = ["enzyme", "interference", "linkage", "sources"], HierarchicalRegressor()
    tables = [problems.draw(name, 100_000, NOISE) for name in names]
    for n in 490, 510, 1200, 1250, 4000, 10_000, 10_400, 17_000, 29_000, 31_000, 100_000:
        results = [measure(model, X[:n], y[:n], *test) for X, y, *test in tables]
        row(f"{n:,}", cell(*gmean(results)))


def wide():
    for n_rows, n_inputs in (500, 1000), (1200, 150), (20_000, 300):
        data = problems.hidden("exchanger", n_rows, n_inputs, 0.1)
        row(f"{n_rows:,} rows, {n_inputs} inputs", cell(*measure(HierarchicalRegressor(), *data)))


def control():
    """The longest wait after Ctrl-C, the overrun of max_time, and a warm start's time."""
    for n in 1000, 10_000, 100_000:
        X, y, *test = problems.draw("sources", n, NOISE)
        model = HierarchicalRegressor(warm_start=True)
        fresh, _ = measure(model, X[: -n // 100], y[: -n // 100], *test)
        warm, _ = measure(model, X, y, *test)
        wait = max(wait_after_ctrl_c(X, y, share * fresh) for share in np.linspace(0.05, 0.8, 6))
        limited, _ = measure(HierarchicalRegressor(max_time=fresh / 2), X, y, *test)
        print(
            f"{n:,} rows: Ctrl-C within {wait:.2f} s; "
            f"max_time overrun {limited - fresh / 2:.2f} s; "
            f"a warm start takes {warm / fresh:.2f} of {fresh:.1f} s"
        )


def wait_after_ctrl_c(X, y, delay):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    try:
        while True:
            HierarchicalRegressor().fit(X, y)
    except KeyboardInterrupt:
        return time.perf_counter() - start - delay


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {part.__name__: part for part in (peers, million, growth, wide, control)}[sys.argv[1]]()
