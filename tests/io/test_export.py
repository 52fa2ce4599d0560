import ctypes
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from reference import as_classifier, curves, estimators, messy, random_trees

import ogive
from ogive import _core
from ogive._network.graph import ONE, Builder
from ogive._tables.columns import Column

NASTY = '*/ #error "x" ??/\n\\ é 漢 \U0001f600 $HOME'
COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS).rename(columns={"a": NASTY}).replace("red", NASTY)
GREEDY = [("ridge", "sign"), ("ridge", "cubic"), ("product", "auto")]
CASES = [
    (ogive.HierarchicalRegressor(), np.exp(y)),
    (ogive.HierarchicalRegressor("fast"), np.c_[y, y > 0, np.ones(len(y))]),
    (ogive.HierarchicalRegressor("fast", likelihood="count"), np.rint(np.exp(y / y.std()))),
    (ogive.HierarchicalRegressor("fast", noise=0, target_bounds=(y.min(), y.max())), y),
    (ogive.HierarchicalRegressor("fast", monotonic_cst={NASTY: 1}), y),
    *((estimator, y) for estimator in estimators()[1:]),
    *((ogive.GreedyRegressor(*choice), y) for choice in GREEDY),
]
STRICT = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: repr(case[0]))
def model(request):
    estimator, y = request.param
    return estimator.fit(FRAME, y).model_


@pytest.fixture
def X(model):
    """Rows inside the data and far outside it, with missing values and unknown categories."""
    inside = np.ascontiguousarray(model.encode(FRAME))
    X = np.r_[inside, inside * [-3, 3, -3, 1, 1, 2], inside * [50, 50, 50, 7, 1, 1]]
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return X


def assert_agrees(actual, expected, rounding=0):
    tolerance = 1e-9 * np.abs(np.nan_to_num(expected)).max()
    np.testing.assert_allclose(actual, expected, 0, max(tolerance, rounding))


def check_c(model, X, tmp_path):
    ogive.export_c(model, tmp_path / "3 pumps.c")
    subprocess.run(
        [*STRICT, "-shared", "-fPIC", "3 pumps.c", "-o", "m.so", "-lm"], cwd=tmp_path, check=True
    )
    library = ctypes.CDLL(tmp_path / "m.so")
    for function, expected in [
        (library.model_3_pumps_predict, model.predict(X)),
        (library.model_3_pumps_gradient, model.gradient(X)),
    ]:
        out = np.empty(expected.shape)
        function(X.ctypes, ctypes.c_size_t(len(X)), out.ctypes)
        # The gradient of a sum of steps is zero but for rounding.
        assert_agrees(out, expected, 1e-15 * np.nanmax(np.abs(model.predict(X))))


def check_onnx(model, X, tmp_path):
    """Returns the columns' metadata."""
    ogive.export_onnx(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert_agrees(session.run(None, {"X": X})[0], model.predict(X))
    return json.loads(session.get_modelmeta().custom_metadata_map["columns"])


def test_compiled_c_agrees(model, X, tmp_path):
    check_c(model, X, tmp_path)


def test_onnxruntime_agrees(model, X, tmp_path):
    assert check_onnx(model, X, tmp_path)[0]["name"] == NASTY


@pytest.mark.parametrize("check", [check_c, check_onnx])
def test_probabilities_are_exported(check, tmp_path_factory):
    logits = ogive.GreedyRegressor().fit(FRAME, np.c_[y, 900 * (y > 1), -y]).model_
    X, three = np.ascontiguousarray(logits.encode(FRAME)), as_classifier(logits, [NASTY, "b", "c"])
    for model in three, three.only("c"), as_classifier(logits.only(0), [False, True]):
        check(model, X, tmp_path_factory.mktemp("own"))  # a library is loaded once for each path


@pytest.mark.parametrize("check", [check_c, check_onnx])
@pytest.mark.parametrize("link", ["identity", "exp"])
def test_curves_are_exported_with_their_bounds(check, link, tmp_path):
    X, Y = curves(60)
    Y = np.exp(4 * Y) if link == "exp" else Y
    model = ogive.HierarchicalRegressor("fast", target_bounds=(None, Y.max())).fit(X, Y).model_
    assert model.head.readout.link == link
    check(model, np.r_[X, 1.5 * X, [[np.nan, 0.5, 0.5]]], tmp_path)


# For each activation: the sources, weights and shape of some layers on two inputs.
AFFINE = [ONE, 1, 2], [[0.25, 1, -0.5], [-1, 0, 1]]
SWEEP = {
    **{
        name: [(*AFFINE, 0)]
        for name in (
            "identity",
            "logistic",
            "tanh",
            "sine",
            "exp",
            "softplus",
            "asinh",
            "matern",
            "log",
        )
    },
    **{name: [(*AFFINE, 0)] for name in ("fill", "is_missing", "missing_if", "match")},
    **{name: [(*AFFINE, q) for q in (0, 1, 3)] for name in ("hinge", "power", "limit")},
    **{name: [([1, 2], (), 0), ([ONE, 1], (), 0), ([ONE], (), 0)] for name in ("sum", "product")},
    "box_cox": [([ONE, 1], [[0.5, 1, k] for k in (0, 1e-9, -0.4, 0.9)], 0)],
    "tree": [([ONE, 1, 2], random_trees(40, depth, 3), depth) for depth in (1, 2, 5, 8)],
    "lookup": [([source], [[3, 1, 4], [1, 5, 9]], 3) for source in (2, ONE)],
}

# A missing value reaches only these, since a model fills it in before any other layer.
READ_NAN = {"identity", "sum", "limit", "fill", "is_missing", "missing_if", "match", "lookup"}


@pytest.fixture(scope="module")
def sweep():
    """A model with a target for each layer in SWEEP, and rows that reach every branch."""
    graphs = []
    for name in _core.ACTIVATIONS:
        for sources, weights, shape in SWEEP[name]:
            builder = Builder(2)
            if name not in READ_NAN:
                filled = [ONE, *(builder.add("fill", [x], 1.0)[0] for x in builder.inputs)]
                sources = [filled[source] for source in sources]
            values = builder.add(name, sources, weights, shape)
            # asinh shrinks every target, so that a large one cannot hide another's error.
            values = builder.add("asinh", values, 1 + np.arange(len(values)))
            graphs.append(builder.build(values))
    columns = [Column("a"), Column("b")]
    fitted = ogive.GreedyRegressor().fit([[0, 0], [1, 1]], [0, 1]).model_
    model = ogive.Model(columns, list(fitted.targets) * len(graphs), named=False, flat=False)
    vars(model)["graphs"] = graphs
    grid = [-20, -3, -1, -0.25, 0, 1e-3, 0.5, 1, 2, 3, 9, np.nan]
    return model, np.array([[a, b] for a in grid for b in grid])


@pytest.mark.parametrize("check", [check_c, check_onnx])
def test_every_activation_is_exported(check, sweep, tmp_path):
    check(*sweep, tmp_path)


@pytest.mark.parametrize("check", [check_c, check_onnx])
def test_a_tiny_target_is_exported(check, tmp_path):
    X = np.linspace(0, 1, 30)[:, None]
    check(ogive.GreedyRegressor().fit(X, 1e-48 * (5 + X[:, 0])).model_, X, tmp_path)


def test_exports_give_the_unit_of_dates(tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30), "x": np.arange(30) % 7})
    model = ogive.GreedyRegressor().fit(frame, np.arange(30.0)).model_
    ogive.export_c(model, tmp_path / "m.c")
    assert '"day" (in days since 1970-01-01)' in (tmp_path / "m.c").read_text()
    columns = check_onnx(model, model.encode(frame), tmp_path)
    assert [column["unit"] for column in columns] == ["days since 1970-01-01", None]


def test_a_c_program_with_no_python_evaluates_a_model(tmp_path):
    model = ogive.GreedyRegressor().fit(FRAME[[NASTY]], np.sin(FRAME[NASTY]))
    ogive.export_c(model, tmp_path / "m.c", prefix="wave")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.c"\n'
        'int main(void) { double x = 0.5, y; wave_predict(&x, 1, &y); printf("%f", y); '
        "return 0; }\n"
    )
    subprocess.run([*STRICT, "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    assert float(subprocess.check_output(tmp_path / "main")) == pytest.approx(np.sin(0.5), abs=1e-4)
    with pytest.raises(ValueError, match="C identifier"):
        ogive.export_c(model, tmp_path / "m.c", prefix="a; b")
