from itertools import product

import numpy as np
import pytest
from reference import error, rows_of, smooth, table

from ogive import HierarchicalRegressor
from ogive._data.replicates import find_replicates


def replicates_of(X, y):
    return find_replicates(rows_of(X, y), 1.0, np.random.default_rng(0))


def test_the_pure_error_is_the_variance_within_settings():
    X = np.tile(table(12)[0], (5, 1))
    y = smooth(X) + np.random.default_rng(1).normal(0, 0.3, 60)
    found = replicates_of(X, y)
    assert found.pure_error == pytest.approx(y.reshape(5, 12).var(axis=0, ddof=1).mean())
    assert found.degrees_of_freedom == 48
    np.testing.assert_allclose(np.sort(found.merged().y), np.sort(y.reshape(5, 12).mean(axis=0)))


def test_jittered_copies_are_one_setting():
    X, y, _, _ = table(100)
    jittered = np.tile(X, (5, 1)) + np.random.default_rng(1).normal(0, 1e-3, (500, 4))
    assert 95 <= len(replicates_of(jittered, np.tile(y, 5)).merged().y) <= 101


@pytest.mark.parametrize(
    "X",
    [np.logspace(-8, 0, 200)[:, None], np.array([*product([0, *np.logspace(-3, 2, 6)], range(4))])],
    ids=["many decades", "doses"],
)
def test_small_values_that_the_target_follows_are_not_merged(X):
    assert len(replicates_of(X, np.log(X[:, 0] + 1e-9) + X[:, -1]).merged().y) == len(X)


@pytest.mark.parametrize("n_pastes", [1, 3])
def test_a_face_centred_design_with_centre_runs_gives_its_quadratic(n_pastes):
    runs = np.r_[[*product([-1, 1], repeat=3)], np.eye(3), -np.eye(3), np.zeros((4, 3))]
    rng, ratios = np.random.default_rng(2), []
    test = rng.uniform(-1, 1, (500, 3))
    for _ in range(5):
        terms = [np.c_[np.ones(len(Z)), Z, Z**2, Z * np.roll(Z, 1, 1)] for Z in (runs, test)]
        truth = rng.normal(0, 5, 10)
        y = terms[0] @ truth + rng.normal(0, 0.5, len(runs))
        model = HierarchicalRegressor().fit(np.tile(runs, (n_pastes, 1)), np.tile(y, n_pastes))
        least_squares = np.mean((terms[1] @ (np.linalg.lstsq(terms[0], y)[0] - truth)) ** 2)
        ratios.append(error(model, test, terms[1] @ truth) / least_squares)
    assert np.median(ratios) < 2


@pytest.mark.parametrize("jitter", [0, 1e-4, 0.02])
def test_many_rows_at_one_operating_point_do_not_crowd_out_the_few_that_vary(jitter):
    X, y, X_test, y_test = table(80)
    rng = np.random.default_rng(1)
    crowd = 0.3 + rng.normal(0, jitter, (30_000, 4))
    together = np.r_[X, crowd], np.r_[y, smooth(crowd) + rng.normal(0, 0.1, len(crowd))]
    alone, model = (HierarchicalRegressor("fast").fit(*data) for data in ((X, y), together))
    assert error(model, X_test, y_test) < 3 * error(alone, X_test, y_test)
