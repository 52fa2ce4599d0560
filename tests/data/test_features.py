import numpy as np
import pytest
from reference import error, sample_of, table

from ogive import HierarchicalRegressor
from ogive._data.features import Kind
from ogive._data.input_scaling import bulk_of

X, y, X_test, y_test = table()


def test_each_kind_of_feature_has_unit_variance_and_a_skewed_input_is_warped():
    sample, _ = sample_of(np.c_[X[:, 0], 100 ** X[:, 1]], y)
    for j, kind in {*zip(sample.column, sample.kind, strict=True)}:
        own = sample.features[:, (sample.column == j) & (sample.kind == kind)]
        assert own.var(axis=0).sum() == pytest.approx(1, rel=1e-5)
    assert sample.column[sample.kind == Kind.LINEAR].tolist() == [1]


def test_only_values_beyond_a_wide_gap_are_distant():
    x = np.linspace(0, 1, 40)
    assert bulk_of(np.r_[-50, x, 9, 1e300]).tolist() == x.tolist()
    assert bulk_of(np.r_[x, 3]).tolist() == [*x, 3]
    assert len(bulk_of(np.r_[np.zeros(38), 1, 1])) == 40


@pytest.mark.parametrize("value", [30, -1e4, 1e15])
@pytest.mark.parametrize("n_rows", [1, 8])
def test_a_distant_input_value_is_kept_and_does_not_spoil_the_fit_elsewhere(value, n_rows):
    distant, targets = X[:n_rows] + 0.01, np.random.default_rng(1).normal(2, 0.1, n_rows)
    distant[:, 0], targets = value, targets + distant[:, 1] * distant[:, 2]
    model = HierarchicalRegressor().fit(np.r_[X, distant], np.r_[y, targets])
    assert not len(model.outliers_)
    assert np.abs(model.predict(distant) - targets).mean() < 0.25
    assert error(model, X_test, y_test) < 0.004
