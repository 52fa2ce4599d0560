import numpy as np
import pytest
from reference import covered, error, rows_of, sample_of, table

import ogive
from ogive import HierarchicalRegressor
from ogive._ensemble.suspects import SuspectSearch
from ogive._util.runner import Runner

X, y, X_test, y_test = table()


@pytest.fixture(scope="module")
def clean_error():
    return error(HierarchicalRegressor().fit(X, y), X_test, y_test)


def suspects_of(X, y):
    rows, (_, units) = rows_of(X, y), sample_of(X, y)
    return rows.y[SuspectSearch()(rows, units, 1200, Runner(1), np.random.default_rng(0))]


def test_errors_of_very_different_sizes_are_found_together():
    errors = np.r_[6, -50, 1e9, np.zeros(117)]
    assert sorted(suspects_of(X, y + errors)) == sorted((y + errors)[:3])


@pytest.mark.parametrize(
    "truth",
    [
        lambda X: np.exp(5 * X[:, 0]),
        lambda X: 1.0 * (X[:, 0] > 0.7),
        lambda X: 1 / (1.02 + X[:, 1]),
    ],
    ids=["growth", "step", "pole"],
)
def test_a_sharp_truth_has_no_suspects(truth):
    assert not len(suspects_of(*table(200, noise=0.02, truth=truth)[:2]))


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("size", [3, -40, 1e12])
def test_on_request_a_gross_error_is_left_out_and_reported(row, size, clean_error):
    model = HierarchicalRegressor(outliers="drop").fit(X, y + size * (np.arange(len(y)) == row))
    assert model.outliers_.tolist() == model.suspects_.tolist() == [row]
    assert "They were left out" in model.summary()
    assert error(model, X_test, y_test) < 2 * clean_error


def test_by_default_it_enters_the_mean_but_not_the_shape(clean_error):
    model = HierarchicalRegressor().fit(X, y + 60 * (np.arange(len(y)) == 7))
    assert (model.suspects_.tolist(), model.outliers_.tolist()) == ([7], [])
    assert "look like errors (1, counting from 0): 7" in ogive.loads(ogive.dumps(model)).summary()
    assert error(model, X_test, y_test + 60 / 120) < 2 * clean_error
    assert covered(model, X_test, y_test + np.random.default_rng(1).normal(0, 0.1, 2000)) > 0.85


def test_a_rare_second_outcome_whose_chance_follows_an_input_gives_the_conditional_mean():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 3))
    chance, usual = 0.01 + 0.12 * X[:, 0], 10 + 5 * X[:, 1]
    y = np.where(rng.random(6000) < chance, 200, usual + rng.normal(size=6000))
    model, new = HierarchicalRegressor("fast").fit(X[:3000], y[:3000]), slice(3000, None)
    assert model.predict(X[:3000]).mean() == pytest.approx(y[:3000].mean(), rel=0.01)
    assert error(model, X[new], (usual + chance * (200 - usual))[new]) < 0.25 * np.var(190 * chance)
    assert covered(model, X[new], y[new]) == pytest.approx(0.9, abs=0.03)
    assert model.feature_importances_.argmax() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_real_spike_is_fitted(seed):
    X, y = ogive.datasets.simulate("m2", 200, 0.05, seed)
    model = HierarchicalRegressor().fit(X, y)
    assert model.predict(X[[y.argmax()]]) == pytest.approx(y.max(), rel=0.05)


def test_the_tip_of_a_resonance_is_fitted():
    x = np.linspace(20, 200, 250)
    y = 1 / np.hypot(1 - (x / 87) ** 2, 0.012 * x / 87) + np.random.default_rng(0).normal(
        0, 0.2, 250
    )
    model = HierarchicalRegressor().fit(x[:, None], y)
    assert model.predict(x[:, None]).max() == pytest.approx(y.max(), rel=0.15)
