from dataclasses import replace

import numpy as np
import pytest
from reference import assert_close, central_difference, error, sample_of, table, tree

import ogive
from ogive import HierarchicalRegressor, _core
from ogive._ensemble.candidates import FAST
from ogive._ensemble.efforts import EFFORTS
from ogive._members.boosted_trees import BoostedTrees
from ogive._util.runner import Control

WITHOUT = replace(EFFORTS["fast"], candidates=FAST)
WITH_TREES = replace(WITHOUT, candidates=(*FAST, BoostedTrees()))


def corners(X):
    return 2 * (X[:, 0] > 0.2) * (X[:, 1] < 0.4) - (X[:, 2] > -0.5) + 0.5 * X[:, 3]


def tree_share(model):
    return sum(member.weight for member in model.members_ if "trees" in member.name)


def boosting(X, y, weights, depth=4, **options):
    seeds = list(range(len(weights)))
    settings = {"n_tried": X.shape[1], "least_rows": 5, "ridge": 1.0, "tree_rows": 150} | options
    return _core.Boosting(X, y, weights, seeds, depth, threads=1, **settings)


def fit_alone(X, y, control=None, **settings):
    sample, _ = sample_of(X, y)
    return BoostedTrees(**settings).fit(sample, np.random.default_rng(0), control or Control())


@pytest.fixture(scope="module")
def stepped():
    X, y, X_test, y_test = table(500, truth=corners)
    return HierarchicalRegressor(WITH_TREES).fit(X, y), X, y, X_test, y_test


@pytest.mark.parametrize("depth", [1, 4, 8])
def test_the_residuals_are_those_of_the_trees_that_are_returned(depth, instruction_set):
    X, y, _, _ = table(301, truth=corners)
    core = boosting(X, y, np.ones((2, len(y))), depth)
    bags = core.grow(np.full(20, 0.3), 1).astype(float)
    for trees, residuals in zip(bags, core.residuals(), strict=True):
        assert_close(y - sum(tree(weights, depth, X) for weights in trees), residuals, 1e-4)
        assert residuals.var() < 0.3 * y.var()


def test_the_targets_of_held_out_rows_change_no_tree():
    X, y, _, _ = table(300, truth=corners)
    seen = np.arange(300) >= 40
    first, second = (
        boosting(X, own, [seen]).grow(np.ones(5), 1) for own in (y, np.where(seen, y, 99))
    )
    np.testing.assert_array_equal(first, second)


def test_a_step_is_sharp_for_a_jump_and_gentle_for_a_slope():
    x = np.linspace(0, 1, 140)
    jump, slope = (boosting(x[:, None], y, [0 * x + 1], 1).grow([1.0], 1) for y in (x > 0.5, x))
    (_, start, steepness), (_, _, gentle) = jump[0, 0, :3], slope[0, 0, :3]
    assert 0.45 < start < 0.5 < start + 1 / steepness < 0.55
    assert 1 / gentle > 0.5


def test_on_few_rows_a_jump_is_placed_between_its_nearest_rows():
    x = np.linspace(0, 1, 100)
    for edge in 0.408, 0.428:
        weights = boosting(x[:, None], x > edge, [0 * x + 1], 1).grow([1.0], 1)[0, 0]
        assert np.abs(tree(weights, 1, x[:, None]) - (x > edge)).max() < 0.1


def test_no_step_or_region_comes_from_a_few_rows():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=140), np.arange(140) < 4]  # the second marks four rows
    trees = boosting(X, 9 * X[:, 1], np.ones((1, 140)), 3).grow(np.ones(30), 1)[0]
    positions, starts, _ = trees[:, :9].reshape(-1, 3).T
    assert not np.isin(starts[positions == 0], X[:, 0].astype(np.float32)).any()
    for weights in trees.astype(float):
        assert_close(tree(weights, 3, X), tree(weights, 3, X * [1, 0]), 1e-6)


def test_a_resumed_trial_equals_one_whole_fit():
    X, y, _, _ = table(300, truth=corners)
    trial, whole = fit_alone(X, y), fit_alone(X, y, Control(threads=2), rounds=99)
    sample, _ = sample_of(X, y)
    resumed = BoostedTrees().follow_ups(1)[0].fit(sample, None, Control(), trial.state)
    np.testing.assert_array_equal(resumed.fitted, whole.fitted)
    assert whole.noise < trial.noise


def test_boosting_stops_early_on_noise():
    X, y, _, _ = table(400, noise=1, truth=lambda X: 0 * X[:, 0])
    assert len(fit_alone(X, y, rounds=99).state.trees) <= 3  # of 15


def test_trees_win_on_steps_and_corners(stepped):
    model, X, y, X_test, y_test = stepped
    without = HierarchicalRegressor(WITHOUT).fit(X, y)
    assert tree_share(model) > 0.8
    assert error(model, X_test, y_test) < error(without, X_test, y_test) / 3
    low, high = model.predict_interval(X_test, kind="mean")
    assert np.mean((low < y_test) & (y_test < high)) > 0.75


def test_gradients_and_the_optimum_stay_useful(stepped):
    model, _, _, X_test, _ = stepped
    gradient = model.gradient(X_test)
    assert_close(gradient[:50], central_difference(model.predict, X_test[:50]), 1e-4)
    assert np.median(np.abs(gradient[:, 3] - 0.5)) < 0.25
    best = model.model_.optimum("max")
    assert corners(np.array([list(best.inputs.values())]))[0] > 2.3  # of 2.5


def test_a_model_with_trees_is_saved_whole(stepped):
    model, _, _, X_test, _ = stepped
    data = ogive.dumps(model)
    assert len(data) < 2**21
    np.testing.assert_array_equal(
        ogive.loads(data).predict(X_test, return_std=True), model.predict(X_test, return_std=True)
    )


@pytest.mark.parametrize("seed", range(3))
def test_trees_get_no_share_of_a_smooth_function(seed):
    X, y, _, _ = table(300, seed=seed)
    assert tree_share(HierarchicalRegressor(WITH_TREES).fit(X, y)) == 0
