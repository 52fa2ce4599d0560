import numpy as np
import pytest
from reference import covered, rows_of, table
from scipy.special import expit

from ogive import HierarchicalRegressor
from ogive._data.rows import labels

X, y, X_test, _ = table(40)
SETTINGS = np.repeat(X[:20], 150, axis=0)
CHANCE = expit(2 * SETTINGS[:, 0])
PASSED = 1.0 * (np.random.default_rng(1).random(len(CHANCE)) < CHANCE)


def test_labels_are_shared_by_equal_rows_and_numbered_as_they_appear():
    columns = np.array([[3, 1, 3, 3, 1, np.nan, np.nan], [0, 0, 1, 0, -0.0, 2, 2]])
    assert labels(columns).tolist() == [0, 1, 2, 0, 1, 3, 3]


def test_copies_add_their_weights_but_no_observations():
    rows = rows_of(np.r_[X, X[:3]], np.r_[y, y[:3]])
    assert sorted(rows.weight) == [1] * 37 + [2] * 3
    assert rows.observations.sum() == 40


@pytest.mark.parametrize("n_pastes", [1, 3])
def test_equal_rows_are_trials_if_any_setting_has_two_targets(n_pastes):
    rows = rows_of(np.tile(SETTINGS, (n_pastes, 1)), np.tile(PASSED, n_pastes))
    assert (len(rows.y), rows.observations.sum()) == (40, 3000)


def test_repeated_trials_give_the_chance_and_so_does_the_aggregated_table():
    model = HierarchicalRegressor("fast").fit(SETTINGS, PASSED)
    assert np.abs(model.predict(SETTINGS) - CHANCE).mean() < 0.03
    distinct, counts = np.unique(np.c_[SETTINGS, PASSED], axis=0, return_counts=True)
    aggregated = HierarchicalRegressor("fast").fit(distinct[:, :-1], distinct[:, -1], counts=counts)
    np.testing.assert_array_equal(aggregated.predict(X_test), model.predict(X_test))


def test_whole_weights_are_relative_like_any_others():
    rng = np.random.default_rng(0)
    X, y, weight = (
        rng.integers(3, size=(300, 2)),
        rng.random(300) < 0.4,
        rng.integers(900, 4000, 300),
    )
    whole, scaled = (HierarchicalRegressor("fast").fit(X, y, w) for w in (weight, weight / 1024))
    np.testing.assert_array_equal(whole.predict_interval(X), scaled.predict_interval(X))
    assert covered(whole, X, 0.4, "mean") > 0.8


def test_two_settings_with_many_trials_are_told_apart():
    x = np.arange(2000)[:, None] % 2
    y = np.random.default_rng(0).random(2000) < 0.3 + 0.2 * x[:, 0]
    means = [y[::2].mean(), y[1::2].mean()]
    np.testing.assert_allclose(
        HierarchicalRegressor().fit(x, y).predict([[0], [1]]), means, atol=0.015
    )
