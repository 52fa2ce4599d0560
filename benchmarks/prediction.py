"""Prediction speed: one row beside scikit-learn's MLP, batches beside onnxruntime, and the C API.

Usage: python -m benchmarks.prediction
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

import ogive

from . import problems
from .downstream import build_example
from .peers import seconds


def main():
    import onnxruntime

    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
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
            f"C API, one row of Network(7): "
            f"{seconds(lambda: network.stream(X)) / len(X) * 1e9:.0f} ns"
        )


if __name__ == "__main__":
    main()
