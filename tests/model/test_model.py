import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, messy, table

from ogive import HierarchicalRegressor, dumps, loads


def test_intervals_cover_as_they_claim():
    observed, mean = [], []
    for seed in range(8):
        X, y, X_test, y_test = table(150, noise=0.2, seed=seed)
        model = HierarchicalRegressor().fit(X, y)
        new = y_test + 0.2 * np.random.default_rng(seed).normal(size=len(y_test))
        for kind, truth, shares in ("observation", new, observed), ("mean", y_test, mean):
            low, high = model.predict_interval(X_test, 0.9, kind)
            shares.append(np.mean((low < truth) & (truth < high)))
    assert 0.87 < np.mean(observed) < 0.93
    assert 0.85 < np.mean(mean) < 0.99


def test_intervals_nest_and_widen_away_from_the_data():
    X, y, X_test, _ = table()
    model = HierarchicalRegressor().fit(X, y)
    bounds = [model.predict_interval(X_test, level) for level in (0.5, 0.9, 0.999999)]
    lows, highs = zip(*bounds, strict=True)
    assert (np.diff([*lows[::-1], model.predict(X_test), *highs], axis=0) > 0).all()
    stds = [model.predict(far * X_test, return_std=True)[1].mean() for far in (1, 2, 4)]
    assert stds[0] < stds[1] / 1.5 < stds[2] / 3
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X, 90)


def test_sobol_indices_of_the_ishigami_function():
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (300, 3))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    model = HierarchicalRegressor().fit(X, y)
    indices = model.sobol_indices()
    assert_close(indices.first_order, np.array([0.3139, 0.4424, 0]), 0.03)
    assert_close(indices.total_order, np.array([0.5576, 0.4424, 0.2437]), 0.03)
    assert model.sobol_indices(X * [1, 0, 1]).total_order[1] == 0


def test_sobol_indices_of_several_targets_and_of_a_constant():
    X = table()[0]
    indices = HierarchicalRegressor("fast").fit(X, np.c_[X[:, 1], np.ones(len(X))]).sobol_indices()
    assert_close(indices.total_order, np.array([[0, 1, 0, 0], [0, 0, 0, 0]]), 0.01)


def test_a_lone_column_explains_everything():
    X, y, _, _ = table()
    indices = HierarchicalRegressor("fast").fit(X[:, :1], y).sobol_indices()
    assert_close(np.r_[indices.first_order, indices.total_order], np.ones(2), 0.01)


def test_the_optimum_is_found_among_numbers_and_categories():
    frame = pd.DataFrame(messy()[0])[["a", "colour", "id"]]
    model = HierarchicalRegressor("fast").fit(
        frame, (frame.colour == "blue") - (frame.a - 0.4) ** 2
    )
    best = model.optimum()
    assert best.inputs == {"a": pytest.approx(0.4, abs=0.01), "colour": "blue", "id": None}
    assert best.prediction == pytest.approx(1, abs=0.01)
    assert model.optimum("min").inputs["a"] == pytest.approx(frame.a.min())


def test_a_switch_stays_on_or_off_and_a_date_stays_a_date():
    k = np.arange(60)
    frame = pd.DataFrame({"on": k % 2 == 0, "day": pd.date_range("2024-01-01", periods=60)})
    y = frame.on - ((k - 20) / 26.3) ** 2
    model = loads(dumps(HierarchicalRegressor("fast").fit(frame, y)))
    best = model.optimum().inputs
    assert best["on"] == 1
    assert abs(best["day"] - datetime(2024, 1, 21)) < timedelta(days=1)
    assert set(model.columns[0].spread(np.linspace(0, 1, 9))) == {0, 1}
    assert model.sobol_indices().first_order[0] == pytest.approx(0.25 / y.var(ddof=0), abs=0.02)


def test_a_network_and_a_loaded_model_need_no_scikit_learn_or_pandas(tmp_path):
    import ogive

    ogive.save(HierarchicalRegressor("fast").fit(*table()[:2]), tmp_path / "m")
    program = """
import sys, numpy as np, ogive
X, net = np.ones((99, 4)), ogive.Network(4)
ogive.load(sys.argv[1]).predict_interval(X)
ogive.least_squares(net, X, X[:, 0])
print({"sklearn", "pandas"} & set(sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"]).strip() == b"set()"
    )
