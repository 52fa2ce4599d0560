"""`fit(X, y, gradients=G)` as a user calls it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reference import central_difference

import ogive
from ogive import GradientWarning, HierarchicalRegressor


def wave(X):
    return np.sin(3 * X[:, 0]) * np.exp(X[:, 1]) + X[:, 2] ** 2 * X[:, 0]


def runs(n, d=3, function=wave, seed=0):
    X = np.random.default_rng(seed).random((n, d))
    return X, function(X), central_difference(function, X)


def error(model, function=wave, d=3):
    X, y, _ = runs(300, d, function, seed=1)
    return np.mean((model.predict(X) - y) ** 2) / y.var()


def fast(*data, **keywords):
    return HierarchicalRegressor("fast").fit(*data, **keywords)


@pytest.fixture(scope="module")
def fitted():
    X, y, G = runs(15)
    return HierarchicalRegressor().fit(X, y, gradients=G)


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_exact_gradients_cut_the_error(effort):
    (X, y, G), model = runs(15), HierarchicalRegressor(effort)
    assert error(model.fit(X, y, gradients=G)) < 0.02 * error(model.fit(X, y))


def test_the_fit_has_the_slopes_that_it_was_given(fitted):
    X, _, G = runs(15)
    np.testing.assert_allclose(fitted.gradient(X), G, atol=0.01)


def test_fewer_runs_than_inputs_suffice_for_a_few_directions():
    directions = np.random.default_rng(2).normal(size=(100, 2)) / 5

    def function(X):
        a, b = ((X - 0.5) @ directions).T
        return np.tanh(a) + a * b

    X, y, G = runs(20, 100, function)
    assert error(fast(X, y, gradients=G), function, 100) < 0.01


def test_the_values_correct_slopes_that_are_biased():
    X, y, G = runs(25)
    assert error(fast(X, y, gradients=G + np.array([0.3, -0.2, 0.1]))) < 0.05 * error(fast(X, y))


def test_the_slopes_noise_is_learned_apart_from_the_values():
    (X, y, G), rng = runs(60), np.random.default_rng(0)
    noisy = y + 0.2 * rng.normal(size=60)
    noisy_values = fast(X, noisy, gradients=G)
    assert noisy_values.noise_std_ == pytest.approx(0.2, rel=0.25)
    assert error(noisy_values) < 0.5 * error(fast(X, noisy))
    noisy_slopes = fast(X, y, gradients=G + rng.normal(size=G.shape))
    assert noisy_slopes.noise_std_ < 0.01
    assert error(noisy_slopes) < 1.5 * error(fast(X, y))


def test_one_failed_run_does_no_harm():
    X, y, G = runs(20)
    G[4] *= 1e8
    assert error(fast(X, y, gradients=G)) < 0.05 * error(fast(X, y))


@pytest.mark.parametrize(
    ("factor", "advice"),
    [(-1, "about -1, so check their sign"), (1000, "0.001, so check their unit"), (0, "all zero")],
)
def test_a_column_that_contradicts_the_values_is_named_and_left_out(factor, advice):
    X, y, G = runs(30)
    X = pd.DataFrame(X, columns=["span", "chord", "twist"])
    with pytest.warns(GradientWarning, match=f"'chord' contradict.*{advice}") as caught:
        model = fast(X, y, gradients=G * [1, factor, 1])
    assert len(caught) == 1
    without = fast(X, y, gradients=G * [1, np.nan, 1])
    np.testing.assert_array_equal(model.predict(X / 2), without.predict(X / 2))


def test_gradients_that_are_all_wrong_give_the_fit_without_them():
    X, y, G = runs(30)
    with pytest.warns(GradientWarning, match="check their sign") as caught:
        model = fast(X, y, gradients=-G)
    assert len(caught) == 3
    np.testing.assert_array_equal(model.predict(X / 2), fast(X, y).predict(X / 2))


def test_categories_missing_values_replicates_and_unknown_slopes():
    X, y, G = runs(40)
    rng, rows = np.random.default_rng(0), np.tile(np.arange(40), 2)
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=rng.choice(["p", "q"], 40))
    table["idle"] = np.where(rng.random(40) < 0.2, np.nan, rng.random(40))
    y = (y + (table.kind == "q").to_numpy())[rows] + 0.05 * rng.normal(size=80)
    G = np.where(rng.random((80, 3)) < 0.3, np.nan, G[rows])
    table, slopes = (
        table.iloc[rows].reset_index(drop=True),
        pd.DataFrame(G, columns=["a", "b", "c"]),
    )
    X_test, truth, _ = runs(300, seed=1)
    test = pd.DataFrame(X_test, columns=["a", "b", "c"]).assign(kind="p", idle=0.5)
    with_slopes, without = (
        np.mean((fast(table, y, gradients=own).predict(test) - truth) ** 2)
        for own in (slopes[["c", "a", "b"]], None)
    )
    assert with_slopes < 0.3 * without


def test_neither_units_nor_order_nor_threads_change_the_fit(fitted):
    X, y, G = runs(15)
    units = np.array([2.0**-20, 1, 2.0**9])
    model = HierarchicalRegressor(n_jobs=2)
    model.fit(X[::-1] * units, 64 * y[::-1], gradients=64 * G[::-1] / units)
    np.testing.assert_allclose(model.predict(X / 2 * units) / 64, fitted.predict(X / 2), 1e-9)


def test_each_target_has_its_own_gradients():
    X, y, G = runs(15)
    model = fast(X, np.c_[y, X[:, 0] ** 2], gradients=np.stack([G, np.nan * G], axis=1))
    np.testing.assert_array_equal(
        model.predict(X / 2)[:, 0], fast(X, y, gradients=G).predict(X / 2)
    )
    np.testing.assert_array_equal(model.predict(X / 2)[:, 1], fast(X, X[:, 0] ** 2).predict(X / 2))


def test_intervals_hold_over_several_fits():
    (X_test, truth, _), held = runs(200, seed=99), []
    for seed in range(6):
        (X, y, G), rng = runs(14, seed=seed), np.random.default_rng(seed)
        model = fast(
            X, y + 0.02 * rng.normal(size=14), gradients=G + 0.1 * rng.normal(size=G.shape)
        )
        low, high = model.predict_interval(X_test, 0.9, "mean")
        held.append(np.mean((low < truth) & (truth < high)))
    assert 0.8 < np.mean(held) < 0.995


def test_a_saved_model_predicts_alike_and_holds_no_run(fitted, tmp_path):
    ogive.save(fitted, tmp_path / "model.ogive")
    loaded, (X, _, _) = ogive.load(tmp_path / "model.ogive"), runs(15)
    np.testing.assert_array_equal(loaded.predict(X / 2, True), fitted.predict(X / 2, True))
    target = loaded.targets[0]
    processes = [m for m in target.members if m.name.startswith("Gaussian process, with")]
    assert processes
    for member in processes:  # a kernel that was centred on a run would be one there
        (layer, first, _), *_ = (own for own in member.graph.walk() if own[0].activation == "exp")
        kernels = replace(member.graph, outputs=range(first, first + layer.width))
        assert kernels(target.basis(X)[:, member.reads]).max() < 1 - 1e-6


def test_fit_many_passes_gradients_on():
    X, y, G = runs(15)
    (result,) = ogive.fit_many(HierarchicalRegressor("fast"), [(X, y, {"gradients": G})])
    np.testing.assert_array_equal(result.estimator.predict(X), fast(X, y, gradients=G).predict(X))


def test_a_larger_table_goes_on_with_more_of_its_slopes():
    (X, y, G), rng = runs(900), np.random.default_rng(0)
    y, G = y + 0.3 * rng.normal(size=900), G + 0.1 * rng.normal(size=G.shape)
    assert error(fast(X, y, gradients=G)) < 0.3 * error(fast(X, y))


def test_too_few_runs_bring_a_warning():
    X, y, G = runs(2)
    with pytest.warns(GradientWarning, match="at least three runs"):
        fast(X, y, gradients=G)
