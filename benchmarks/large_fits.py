"""One large fit: beside its peers, and as rows and inputs grow.

Usage: python -m benchmarks.large_fits {peers,million,growth,wide}
"""

import resource
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

from ogive import HierarchicalRegressor

from . import problems
from .peers import standardised, timed

NOISE = 0.2


def show(label, model, data):
    seconds, error = timed(model, *data)
    print(f"{label:28}{seconds:7.1f} s   error {error / data[3].var():.3g}", flush=True)
    return seconds


def peers():
    from catboost import CatBoostRegressor
    from lightgbm import LGBMRegressor

    models = {
        "ogive": HierarchicalRegressor(),
        "CatBoost": CatBoostRegressor(verbose=0, allow_writing_files=False),
        "LightGBM": LGBMRegressor(verbose=-1),
        "MLP": standardised(MLPRegressor(random_state=0)),
    }
    for name in "plant", "network", "wing", "market":
        for label, model in models.items():
            show(f"{name}, {label}", model, problems.draw(name, 100_000, NOISE))


def million():
    """The table is written in parts and mapped, so that making it sets no peak of its own."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "table")).open("wb") as file:
            for seed in range(100):
                X, y, *test = problems.draw("plant", 10_000, NOISE, seed)
                np.c_[X, y].tofile(file)
        table = np.memmap(path, float, "r").reshape(-1, 21)
        HierarchicalRegressor().fit(X[:50], y[:50])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        large = show(
            "1,000,000 rows", HierarchicalRegressor(), (table[:, :20], table[:, 20], *test)
        )
        growth = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
        small = show(
            "100,000 rows",
            HierarchicalRegressor(),
            (table[:100_000, :20], table[:100_000, 20], *test),
        )
        print(
            f"{large / small:.1f} times the time; peak memory, with the data, "
            f"{growth / table.nbytes:.2f} times the data"
        )


def growth():
    for n in 600, 1200, 1300, 2500, 5000, 10_000, 10_500, 25_000:
        show(f"{n:,} rows", HierarchicalRegressor(), problems.draw("chain", n, NOISE))


def wide():
    show(
        "1000 inputs, 500 rows",
        HierarchicalRegressor(),
        problems.hidden("exchanger", 500, 1000, 0.1),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {part.__name__: part for part in (peers, million, growth, wide)}[sys.argv[1]]()
