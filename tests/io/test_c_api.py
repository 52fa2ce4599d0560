"""The example package in docs/examples/downstream, built against the installed ogive."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import as_classifier, assert_close, curves, table
from scipy.linalg import block_diag

import ogive
from benchmarks.downstream import build_example

X, y, _, _ = table()
NET = ogive.Network(4, n_units=2)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    return build_example(tmp_path_factory.mktemp("build"))


def test_a_network_is_fitted_and_evaluated_as_in_python(plant):
    own = plant.Calibration(NET)
    w, J = np.array(own.weights), NET.jacobian(np.array(own.weights), X)
    loss, gradient, curved = own.newton_parts(X, y)
    assert_close(np.r_[loss, gradient], np.r_[NET.loss_and_gradient(w, X, y)], 1e-14)
    assert_close(curved, J.T @ J @ gradient, 1e-12)
    assert (
        own.fit(X, y, 1e-4, 30) == ogive.least_squares(NET, X, y, "lm", ridge=1e-4, max_iter=30).fun
    )
    np.testing.assert_array_equal(own.stream(X), NET.predict(np.array(own.weights), X))


def test_the_blocks_and_their_gauss_newton_matrices_are_those_in_python(plant):
    own, share = plant.Calibration(NET), np.linspace(0, 2, len(X))
    w = np.array(own.weights)
    assert own.block_sizes() == NET.block_sizes.tolist()
    B = NET.block_jacobian(w, X).toarray()
    np.testing.assert_array_equal(block_diag(*own.jacobian_blocks(X)), B)
    expected = block_diag(*NET.gauss_newton_blocks(w, X, share))
    np.testing.assert_array_equal(block_diag(*own.curvature_blocks(X, share)), expected)
    with pytest.raises(ValueError, match="out of range"):
        own.curvature_blocks(X, -share)
    with pytest.raises(ValueError, match="not finite"):
        own.curvature_blocks(X, share * np.nan)


def test_many_threads_share_a_handle_that_outlives_its_model(plant):
    model = ogive.HierarchicalRegressor("fast").fit(X, -np.sum((X - 0.3) ** 2, axis=1))
    surrogate, expected = plant.Surrogate(model), model.predict(X[:8])
    del model
    with ThreadPoolExecutor(4) as pool:
        ends, heights = zip(*pool.map(lambda x: surrogate.climb(x, 0.1, 500), X[:8]), strict=True)
    np.testing.assert_array_equal(np.array(heights)[:, 0], expected)
    np.testing.assert_allclose(ends, 0.3, atol=0.01)


def test_all_outputs_come_at_once_as_in_python(plant):
    apart = ogive.HierarchicalRegressor("fast").fit(X, np.c_[y, -y, X[:, 0]]).model_
    classifier, rows = as_classifier(apart, "abc"), np.tile(X, (5000 // len(X), 1))
    for model in apart, classifier, classifier.only("b"), as_classifier(apart.only(0), [0, 1]):
        values, slopes = plant.Surrogate(model).linearise(rows)
        assert_close(values.squeeze(), model.predict(rows), 1e-12)
        assert_close(slopes.squeeze(), model.gradient(rows), 1e-12)
    _, heights = plant.Surrogate(classifier).climb(X[0], 0.1, 1)
    assert_close(np.array(heights), classifier.predict(X[:1])[:, 0], 1e-12)


def test_a_curve_is_evaluated_as_in_python(plant):
    X, Y = curves(60)
    model = ogive.HierarchicalRegressor("fast", target_bounds=(0, 3000)).fit(X, np.exp(4 * Y))
    values, slopes = plant.Surrogate(model).linearise(1.2 * X)
    assert_close(values, model.predict(1.2 * X), 1e-12)
    assert_close(slopes, model.gradient(1.2 * X), 1e-12)


def test_failures_come_back_as_status_codes(plant):
    for call in (
        plant.Surrogate,
        plant.Calibration,
        lambda _: plant.Calibration(NET).fit(X, y, -1, 5),
    ):
        with pytest.raises(ValueError, match="out of range or of the wrong type"):
            call("a string")
    with pytest.raises(ValueError, match="not finite"):
        plant.Calibration(NET).stream(X * np.nan)
