from dataclasses import replace

import numpy as np
import pytest
from reference import assert_close, central_difference, error, sample_of, table

from ogive import HierarchicalRegressor, _core
from ogive._ensemble.candidates import FAST, PERIODIC_DEEP, ROUGH_DEEP, SPARSE_DEEP
from ogive._ensemble.efforts import EFFORTS
from ogive._network.graph import Builder
from ogive._util.runner import Control, UnsuitedError


def intricate(X):
    a, b, c, d, e, f = X.T
    return np.sin(3 * a * b + 2 * c) * np.cos(2 * d - e * f) + np.hypot(a - e, c * f) * b


NO_DEEP = replace(EFFORTS["fast"], candidates=FAST)


def deep_share(model):
    return sum(member.weight for member in model.members_ if member.name.startswith("deep"))


@pytest.mark.parametrize("n_inputs", [5, 230], ids=["rotated", "too long to rotate"])
def test_soap_solves_an_ill_conditioned_regression(n_inputs, instruction_set):
    rng, n_steps = np.random.default_rng(0), 1500
    X = rng.normal(size=(512, n_inputs))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    truth, builder = rng.normal(size=n_inputs), Builder(n_inputs)
    graph = builder.build(builder.add("identity", builder.inputs, 0 * truth))
    soap, ones = _core.Soap(graph.core, graph.weights), np.ones(512)
    for rates in np.split(np.linspace(0.1, 0, n_steps), n_steps // 2):
        weights = soap.descend(X, X @ truth, ones, rates, 0 * truth, 0.0, 1)
    assert_close(weights, truth, 0.02)


def test_soaps_penalty_is_the_lassos():
    X = np.sqrt(2) * np.tile(np.eye(2), (1000, 1))  # batches with X'X / n = I
    builder = Builder(2)
    graph = builder.build(builder.add("identity", builder.inputs, np.zeros(2)))
    rates, penalties = np.linspace(0.02, 0, 1000), np.full(2, 0.6)
    soap = _core.Soap(graph.core, graph.weights)
    weights = soap.descend(X, X @ [1, 0.2], np.ones(2000), rates, penalties, 0.0, 1)
    assert_close(weights, np.array([0.7, 0]), 0.01)


@pytest.mark.parametrize(("n", "gain"), [(4000, 2), (30_000, 5)])
def test_deep_members_take_over_where_the_others_run_out_of_weights(n, gain):
    X, y, X_test, y_test = table(n, 6, 0.05, truth=intricate)
    model = HierarchicalRegressor("fast").fit(X, y)
    assert deep_share(model) > 0.7
    low, high = model.predict_interval(X_test)
    observed = y_test + 0.05 * np.random.default_rng(1).normal(size=len(y_test))
    assert 0.87 < np.mean((low < observed) & (observed < high)) < 0.96
    one_thread = HierarchicalRegressor("fast", n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(one_thread.predict(X_test), model.predict(X_test))

    without = HierarchicalRegressor(NO_DEEP).fit(X, y)
    assert error(model, X_test, y_test) < error(without, X_test, y_test) / gain


@pytest.mark.parametrize("truth", [lambda X: 0 * X[:, 0], lambda X: X[:, 0]], ids=["noise", "line"])
@pytest.mark.parametrize("seed", range(4))
def test_they_do_no_harm_on_a_simple_truth(truth, seed):
    """On noise they are pruned to a constant, so their share says nothing, but the error does."""
    X, y, X_test, y_test = table(2000, 6, 1, seed, truth)
    model = HierarchicalRegressor("fast").fit(X, y)
    without = HierarchicalRegressor(NO_DEEP).fit(X, y)
    assert error(model, X_test, y_test) < 1.05 * error(without, X_test, y_test)


@pytest.mark.parametrize("n_copies", [3, 30])
def test_near_copies_of_held_out_rows_do_not_reward_memorising(n_copies):
    X, y, X_test, y_test = table(1100, 6, 0.5)
    jitter = 1e-3 * np.random.default_rng(0).normal(size=(n_copies * len(X), 6))
    copied = np.repeat(X, n_copies, axis=0) + jitter, np.repeat(y, n_copies)
    plain, model = (HierarchicalRegressor("fast").fit(*data) for data in ((X, y), copied))
    assert error(model, X_test, y_test) < 2 * error(plain, X_test, y_test)


def fit_alone(network, X, y):
    sample, _ = sample_of(X, y)
    return network.fit(sample, np.random.default_rng(0), Control())


def test_periodic_features_follow_fine_detail_along_single_inputs():
    X, y, _, _ = table(3000, truth=lambda X: np.sin(23 * X[:, 0]) * np.sin(17 * X[:, 1]))
    periodic, sparse = (fit_alone(network, X, y) for network in (PERIODIC_DEEP, SPARSE_DEEP))
    assert periodic.noise < sparse.noise / 4


def test_periodic_features_need_an_input_with_many_values():
    X, y, _, _ = table(600)
    with pytest.raises(UnsuitedError):
        fit_alone(PERIODIC_DEEP, np.sign(X), y)


@pytest.mark.parametrize(("n_groups", "fold"), [(1, 0), (3, 3)])
def test_a_deep_network_needs_a_group_to_hold_out_and_one_to_fit(n_groups, fold):
    sample, _ = sample_of(*table(600)[:2])
    sample = replace(sample, groups=np.arange(600) % n_groups)
    with pytest.raises(UnsuitedError):
        replace(ROUGH_DEEP, fold=fold).fit(sample, np.random.default_rng(0), Control())


def test_a_deep_network_levels_off_far_from_the_data():
    X, y, _, _ = table(600)
    graph = fit_alone(replace(ROUGH_DEEP, steps=500), X, y).graph
    far, further = graph(np.array([[1e3, 0, 0, 0], [1e4, 0, 0, 0]]))[:, 0]
    assert abs(far - further) < 0.05


def test_a_deep_network_stays_near_the_range_of_the_target():
    X, y, _, _ = table(600, truth=lambda X: X.sum(axis=1))
    fit = fit_alone(replace(ROUGH_DEEP, steps=500), X, y)
    assert fit.fitted.max() < fit.graph(np.full((1, 4), 6.0)).item() < 1.6 * fit.fitted.max()


def test_the_gradient_of_a_model_with_deep_members():
    X, y, X_test, _ = table(2000, 6, 0.05, truth=intricate)
    model = HierarchicalRegressor("fast").fit(X, y)
    assert deep_share(model) > 0
    assert_close(model.gradient(X_test[:20]), central_difference(model.predict, X_test[:20]), 1e-6)
