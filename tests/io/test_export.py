import ctypes
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from reference import assert_close, estimators, messy

import ogive

NASTY = '*/ #error "x" ??/\n\\ é 漢 \U0001f600 $HOME'
COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS).rename(columns={"a": NASTY}).replace("red", NASTY)
GREEDY = [("ridge", "sign"), ("ridge", "cubic"), ("product", "auto")]
CASES = [
    (ogive.HierarchicalRegressor(), np.exp(y)),
    (ogive.HierarchicalRegressor("fast"), np.c_[y, y > 0, np.ones(len(y))]),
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


def test_compiled_c_agrees(model, X, tmp_path):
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
        np.testing.assert_array_equal(np.isnan(out), np.isnan(expected))
        assert_close(np.nan_to_num(out), np.nan_to_num(expected), 1e-9)


def test_onnxruntime_agrees(model, X, tmp_path):
    ogive.export_onnx(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert_close(session.run(None, {"X": X})[0], model.predict(X), 1e-9)
    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    assert columns[0]["name"] == NASTY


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
