import numpy as np
from reference import table

from ogive import HierarchicalRegressor


def importances(X, y):
    return HierarchicalRegressor().fit(X, y).feature_importances_


def test_independent_columns_get_their_shares_of_the_variance():
    X, y, _, _ = table(300, truth=lambda X: X @ [2, 1, 1, 0])
    np.testing.assert_allclose(importances(X, y), [4 / 6, 1 / 6, 1 / 6, 0], atol=0.05)


def test_columns_that_nearly_cancel_do_not_drown_an_independent_one():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 300))
    shares = importances(np.c_[a, a + 0.02 * b, c], b + c + 0.05 * noise)
    np.testing.assert_allclose([shares[:2].sum(), shares[2]], 0.5, atol=0.1)


def test_a_column_that_is_a_sum_of_others_shares_their_effect():
    a, b, c, d, e, noise = np.random.default_rng(0).normal(size=(6, 400))
    shares = importances(np.c_[a, b, c, d, a + b + c + d, e], a + b + c + d + 2 * e + 0.05 * noise)
    assert abs(shares[-1] - 0.5) < 0.1
