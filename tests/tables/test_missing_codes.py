import numpy as np
import onnxruntime
import pytest
from reference import error, estimators, table

import ogive
from ogive import HierarchicalRegressor, MissingCodeWarning

X, y, X_test, y_test = table()
ROWS = [3, 17, 40, 77, 101]


def with_cells(values, column, code):
    values = values.copy()
    values[(ROWS, column) if values.ndim == 2 else ROWS] = code
    return values


@pytest.mark.parametrize("code", [-999, -9999, -99999, 1e30, float(np.float32(-1e30))])
def test_a_code_in_an_input_costs_the_cell_and_not_the_row(code):
    with pytest.warns(MissingCodeWarning, match=f"{code:g} in 'x1'.* 5 of 120".replace("+", ".")):
        model = HierarchicalRegressor("fast").fit(with_cells(X, 1, code), y)
    same = HierarchicalRegressor("fast").fit(with_cells(X, 1, np.nan), y)
    np.testing.assert_array_equal(model.predict(X_test), same.predict(X_test))
    assert not len(model.outliers_)


@pytest.mark.parametrize("estimator", estimators(), ids=repr)
def test_a_code_in_the_target_leaves_the_row_out_and_lists_it(estimator):
    with pytest.warns(MissingCodeWarning, match="-9999 in 'y'"):
        estimator.fit(X, with_cells(y, 0, -9999))
    assert estimator.outliers_.tolist() == ROWS
    assert error(estimator, X_test, y_test) < 0.3


def test_later_predictions_and_exports_read_a_code_that_the_fit_never_met(tmp_path):
    model = ogive.loads(ogive.dumps(HierarchicalRegressor("fast").fit(X, y)))
    coded, missing = with_cells(X, 0, -999), with_cells(X, 0, np.nan)
    with pytest.warns(MissingCodeWarning):
        np.testing.assert_array_equal(
            model.predict_interval(coded), model.predict_interval(missing)
        )
    ogive.export_onnx(model, tmp_path / "m.onnx")
    (exported,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": coded})
    np.testing.assert_allclose(exported, model.predict(missing), atol=1e-9)


def test_a_code_among_the_other_values_is_a_value():
    model = HierarchicalRegressor("fast").fit(with_cells(900 * X, 0, -999), y)
    assert -999 not in model.model_.columns[0].missing_codes


def test_the_list_can_be_changed():
    kept = HierarchicalRegressor("fast", missing_codes=()).fit(with_cells(X, 0, -999), y)
    assert kept.model_.columns[0].low == -999
    with pytest.warns(MissingCodeWarning, match="77 in 'x0'"):
        HierarchicalRegressor("fast", missing_codes=[77]).fit(with_cells(X, 0, 77), y)
