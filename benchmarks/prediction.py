"""The speed of what a fitted model does, beside the tools that would otherwise do it.

Usage: python -m benchmarks.prediction [rows] [calls] [commands]

rows      one row beside scikit-learn's MLP, batches beside onnxruntime, and the C API
calls     the posterior beside scikit-learn's Gaussian process, and the rest beside CatBoost
commands  the import, and `ogive predict` beside a script that reads and writes with pandas
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor

import ogive

from . import problems
from .downstream import build_example
from .peers import gaussian_process, seconds

WITH_PANDAS = """
import sys, ogive, pandas as pd
model, table, output = ogive.load(sys.argv[1]), sys.argv[2], sys.argv[3]
frame = pd.read_csv(table) if table.endswith("csv") else pd.read_excel(table, engine="calamine")
frame["predicted"] = model.predict(frame)
frame["lower"], frame["upper"] = model.predict_interval(frame)
(frame.to_csv if output.endswith("csv") else frame.to_excel)(output, index=False)
"""


def rows(folder):
    import onnxruntime

    for name, n in ("arm", 200), ("enzyme", 300), ("chain", 1000):
        X, y, batch, _ = problems.draw(name, n, 0.1)
        mlp, row = MLPRegressor().fit(X, y), X[:1]
        for estimator in (
            ogive.HierarchicalRegressor(),
            ogive.HierarchicalRegressor("fast"),
            ogive.GreedyRegressor(),
        ):
            model = estimator.fit(X, y).model_
            ogive.export_onnx(model, Path(folder, "m.onnx"))
            session = onnxruntime.InferenceSession(Path(folder, "m.onnx"))
            one, theirs, many, runtime = map(
                seconds,
                [
                    lambda m=model, row=row: m.predict(row),
                    lambda m=mlp, row=row: m.predict(row),
                    lambda m=model, X=batch: m.predict(X),
                    lambda s=session, X=batch: s.run(None, {"X": X}),
                ],
            )
            print(
                f"{name}, {n} rows, {estimator}: one row {one * 1e6:.1f} us, "
                f"{theirs / one:.1f} times the "
                f"MLP; 5000 rows {many * 1e3:.2f} ms, {runtime / many:.1f} times onnxruntime"
            )
    network, X = build_example(folder).Calibration(ogive.Network(7)), np.ones((10_000, 7))
    print(
        f"C API, one row of Network(7): {seconds(lambda: network.stream(X)) / len(X) * 1e9:.0f} ns"
    )


def frames(n_rows, n_new):
    """A training frame with its target, and a frame of new rows."""
    X, y, new, _ = problems.draw("arm", n_rows, 0.1)
    names = [f"x{j}" for j in range(X.shape[1])]
    new = np.resize(new, (n_new, len(names)))
    return pd.DataFrame(X, columns=names), y, pd.DataFrame(new, columns=names)


def calls(folder):
    for n_rows in 200, 5000:
        print(f"Fitted to {n_rows} rows")
        for name, own, peer in pairs_of_calls(folder, *frames(n_rows, 5000)):
            print(f"  {name:<26} {seconds(own) * 1e3:8.3f} ms, peer {seconds(peer) * 1e3:9.3f} ms")


def pairs_of_calls(folder, frame, y, new):
    from catboost import CatBoostRegressor

    model = ogive.HierarchicalRegressor().fit(frame, y).model_
    # Its kernel is not tuned, since that changes only the time of its fit.
    process = gaussian_process(frame.shape[1])[-1].set_params(optimizer=None).fit(frame.values, y)
    trees = CatBoostRegressor(verbose=0, allow_writing_files=False).fit(frame, y)
    X, row, own, theirs = new.to_numpy(), new[:1], folder / "own", str(folder / "theirs")

    def with_process(name, call):
        return name, lambda: call(model), lambda: call(process)

    yield with_process("std, 1 row", lambda m: m.predict(X[:1], return_std=True))
    yield with_process("std, 5000 rows", lambda m: m.predict(X, return_std=True))
    yield with_process("covariance, 1000 rows", lambda m: m.predict(X[:1000], return_cov=True))
    yield with_process("100 draws, 1000 rows", lambda m: m.sample_y(X[:1000], 100))
    for name, data in {"1 row": X[:1], "a frame of 1 row": row, "5000 rows": X}.items():
        yield f"predict, {name}", partial(model.predict, data), partial(trees.predict, data)
    yield "save", lambda: ogive.save(model, own), lambda: trees.save_model(theirs)
    yield (
        "load and predict",
        lambda: ogive.load(own).predict(X[:1]),
        lambda: CatBoostRegressor().load_model(theirs).predict(X[:1]),
    )
    yield "export C", lambda: ogive.export_c(model, own), lambda: trees.save_model(theirs, "cpp")
    yield (
        "export ONNX",
        lambda: ogive.export_onnx(model, own),
        lambda: trees.save_model(theirs, "onnx"),
    )


def commands(folder):
    def python(*arguments):
        command = [sys.executable, *arguments]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

    for module in "numpy", "ogive", "catboost", "sklearn.gaussian_process":
        print(f"import {module}: {python('-c', f'import {module}'):.2f} s")
    frame, y, new = frames(200, 100_000)
    ogive.save(ogive.HierarchicalRegressor().fit(frame, y), model := folder / "m.ogive")
    for ending, n_rows in ("csv", 10), ("csv", 100_000), ("xlsx", 10), ("xlsx", 10_000):
        table, output, part = (
            folder / f"in.{ending}",
            folder / f"out.{ending}",
            new[:n_rows].round(5),
        )
        (part.to_csv if ending == "csv" else part.to_excel)(table, index=False)
        own = python("-m", "ogive", "predict", model, table, "--output", output)
        theirs = python("-c", WITH_PANDAS, model, table, output)
        print(f"ogive predict, {n_rows} rows of {ending}: {own:.2f} s, with pandas {theirs:.2f} s")


def main():
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (rows, calls, commands)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
