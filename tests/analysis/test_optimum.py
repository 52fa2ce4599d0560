import pickle

import numpy as np
import pandas as pd
import pytest

from ogive import DataWarning, HierarchicalRegressor, InfeasibleError, Space, dumps, loads


def fitted(X, y):
    return loads(dumps(HierarchicalRegressor("fast").fit(X, y)))


@pytest.fixture(scope="module")
def plant():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((150, 2)), columns=["a", "b"])
    X = X.assign(k=rng.integers(0, 9, 150), seal=rng.choice(["lip", "gland"], 150))
    strength = 10 * X.a + 5 * X.b - (X.k - 4.4) ** 2 / 4 + (X.seal == "lip")
    return fitted(X, pd.DataFrame({"strength": strength + rng.normal(0, 0.3, 150), "wear": X.a**2}))


def test_independent_columns_reach_their_corner_and_whole_numbers_stay_whole(plant):
    inputs, prediction, std = best = plant.optimum()
    assert inputs == {"a": plant.columns[0].high, "b": plant.columns[1].high, "k": 4, "seal": "lip"}
    assert type(inputs["k"]) is int
    assert (prediction, std) == (best.predictions["strength"], best.stds["strength"])
    assert pickle.loads(pickle.dumps(best)).predictions == best.predictions


@pytest.mark.parametrize(("digits", "slack"), [(16, 1e-9), (2, 0.005)])
def test_fractions_still_add_up_to_one(digits, slack):
    X = pd.DataFrame(np.random.default_rng(0).dirichlet([1] * 4, 60), columns=list("abcd"))
    model = fitted(X.round(digits), X @ [10, 14, 8, 5] + 20 * X.a * X.b)
    best = model.optimum()
    assert sum(best.inputs.values()) == pytest.approx(1, abs=slack)
    assert best.prediction == pytest.approx(17.2, abs=0.3)
    assert sum(model.optimum(space={"c": 0.5}).inputs.values()) == pytest.approx(1, abs=slack)
    assert sum(model.optimum(space=dict.fromkeys("abcd", (0, 1))).inputs.values()) > 1.9


def test_one_of_several_indicators_stays_on():
    X = pd.get_dummies(pd.Series(list("pqr") * 20)).assign(x=np.linspace(0, 1, 60))
    best = fitted(X, X.p + 2 * X.q + X.x).optimum()
    assert best.inputs == {"p": 0, "q": 1, "r": 0, "x": 1}


def test_it_keeps_to_a_curved_band_of_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 400)
    X = pd.DataFrame({"x": x, "z": x**2 + rng.uniform(-0.1, 0.1, 400)})
    best = fitted(X, X.z - 2 * X.x**2 + rng.normal(0, 0.05, 400)).optimum().inputs
    assert best["z"] - best["x"] ** 2 < 0.35  # the corner of the ranges has 1.1


def test_coded_levels_are_not_taken_for_whole_numbers():
    X = np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)] * 8, float)
    y = np.random.default_rng(0).normal(0, 0.01, 72) - np.sum((X - [0.4, -0.3]) ** 2, axis=1)
    assert list(fitted(X, y).optimum().inputs.values()) == pytest.approx([0.4, -0.3], abs=0.03)


def test_a_space_is_searched_with_its_constraints(plant):
    space = Space({"a": (0, 1), "b": (0, 1), "seal": "gland"}, "a ** 2 + b ** 2 <= 0.8")
    best = plant.optimum(space=space, constraints=lambda run: run["k"] > 5).inputs
    near = {"a": pytest.approx(0.8, abs=0.03), "b": pytest.approx(0.4, abs=0.05)}
    assert best == near | {"k": 6, "seal": "gland"}
    assert 0.799 < best["a"] ** 2 + best["b"] ** 2 <= 0.8


@pytest.mark.parametrize(
    "cost", ["3 * a + b", {"a": 3, "b": 1}, lambda run: 3 * run["a"] + run["b"]]
)
def test_the_cheapest_run_just_meets_its_limit(plant, cost):
    best = plant.optimum(cost=cost, limits="strength >= 10", probability=0.95)
    lower = plant.predict_interval(pd.DataFrame([best.inputs]), 0.9)[0][0, 0]
    assert 10 <= lower < 10.01
    assert best.cost == pytest.approx(3 * best.inputs["a"] + best.inputs["b"])
    assert best.cost == pytest.approx(2.37, abs=0.08)


def test_a_goal_can_be_a_value_another_target_or_a_formula_of_targets(plant):
    assert plant.optimum(7.5).prediction == pytest.approx(7.5, abs=0.02)
    assert plant.optimum(limits={"wear": (None, 0.25)}).inputs["a"] == pytest.approx(0.5, abs=0.02)
    assert plant.optimum("min", target="wear").prediction < 0.01
    profit = plant.optimum("max", cost="strength - 20 * wear")
    assert profit.inputs["a"] == pytest.approx(0.25, abs=0.05)


def test_it_says_how_near_an_impossible_limit_comes(plant):
    with pytest.raises(InfeasibleError, match=r"strength >= 30 .* nearest has strength >= 15\."):
        plant.optimum(cost="a", limits={"strength": (30, None)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "best"}, "goal is 'best'"),
        ({"space": {"z": 1}}, "the space has 'z'"),
        ({"space": {"seal": ["lip", "none"]}}, "'none' in column 'seal'"),
        ({"space": {"seal": (0, 1)}}, "a range for 'seal'"),
        ({"space": {"a": ["x"]}}, "categories for 'a'"),
        ({"limits": {"mass": (0, 1)}}, "a limit names 'mass'"),
        ({"limits": {"wear": 3}}, "the limit on 'wear'"),
        ({"limits": "wear is low"}, "cannot be read"),
        ({"limits": ["wear >= 2", "wear <= 1"]}, "leave no room"),
        ({"cost": "a + z"}, "the cost 'a . z' names 'z'"),
        ({"probability": 90}, "between 0 and 1"),
    ],
)
def test_wrong_arguments_are_named(plant, options, message):
    with pytest.raises(ValueError, match=message):
        plant.optimum(**options)


def test_a_cost_function_sees_only_whole_numbers_in_a_wide_range():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 200, (60, 2)), columns=["m", "n"])
    model, prices = fitted(X, (X.m + 2 * X.n).rename("load")), np.arange(200) ** 2
    best = model.optimum(
        cost=lambda run: prices[run["m"]] + prices[run["n"]], limits="load > 249.5"
    )
    assert best.inputs == {"m": 50, "n": 100}


def test_a_value_out_of_reach_gives_the_nearest_run_and_a_warning(plant):
    with pytest.warns(DataWarning, match="no run was found with strength = 100"):
        assert plant.optimum(100).prediction == pytest.approx(plant.optimum().prediction, abs=0.1)


def test_a_limit_on_an_input_points_to_constraints(plant):
    with pytest.raises(ValueError, match=r"a limit names 'a'.*use a constraint"):
        plant.optimum(limits="a <= 0.5")
