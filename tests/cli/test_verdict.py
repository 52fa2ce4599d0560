"""The verdict, the ways to hold out rows, and the test of lack of fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive
from ogive._cli.column_roles import read_data
from ogive._cli.folds import flattery, splits
from ogive._cli.held_out_scores import Trial
from ogive._cli.lack_of_fit import lack_of_fit
from ogive._cli.verdict import from_trial

rng = np.random.default_rng(0)
a, b, c = rng.uniform(size=(3, 80))
NOISE = rng.normal(size=80)


@pytest.fixture(scope="module")
def model():
    return ogive.HierarchicalRegressor("fast").fit(np.c_[a, b, c], a + b + c).model_


def trial(error, linear_error=0.5, reach=None):
    """Of a target with unit spread."""
    y, e, other = np.random.default_rng(1).normal(size=(3, 400, 1))
    own, reach = y + error * e, reach or 1.645 * error
    predictions = {"ogive": own, "linear": y + linear_error * other, "mean": 0 * y}
    rows = np.arange(400)
    return Trial(y, 1 + 0 * y, predictions, (own - reach, own + reach), rows, rows)


@pytest.mark.parametrize(
    ("error", "grade", "comparison"),
    [
        (0.05, "excellent", "less than that of the best baseline"),
        (0.3, "good", "less than that of the best baseline"),
        (0.5, "fair", "about as well as"),
        (0.78, "weak", "does worse than"),
        (1.1, "none", "not predict clearly better than the mean"),
    ],
)
def test_the_verdict_follows_the_errors(model, error, grade, comparison):
    verdict = from_trial(model, trial(error), ())
    assert verdict.grade == grade
    assert comparison in " ".join(verdict.reasons)
    assert not verdict.cautions or grade == "weak"


def test_narrow_intervals_and_few_rows_bring_cautions(model):
    assert "too narrow" in from_trial(model, trial(0.3, reach=0.3), ()).cautions[0]
    few = from_trial(model, trial(0.1).part(np.arange(400) < 12), ())
    assert "only 12 rows" in few.cautions[-1]
    assert "caution" in few.advice


def test_one_wild_value_does_not_hide_a_good_fit(model):
    (observed := trial(0.1).observed)[7] = 1000
    wild = replace(trial(0.1), observed=observed)
    assert not from_trial(model, wild, ()).is_useful
    verdict = from_trial(model, wild, [7])
    assert verdict.is_useful
    assert "comes from line 7" in verdict.cautions[0]


@pytest.mark.parametrize("y", [NOISE, 14.62], ids=["noise", "constant"])
def test_a_model_no_better_than_the_mean_shows_no_effects_or_optimum(run, fit_columns, page, y):
    result = fit_columns({"a": a, "b": b, "y": y}, command="report")["targets"]["y"]
    assert (result["verdict"]["grade"], result["maximum"]) == ("none", None)
    text, images = page()
    assert "y: no better than the mean" in text[:80]
    assert images == ["Predicted against observed", "Residuals"]
    text = run("fit", "t.csv", "--target", "y", "--effort", "fast", "--folds", 3)
    assert text.startswith("y: no better than the mean. Do not use it.")
    assert "maximum" not in text
    assert "relevance" not in text


def test_repeated_settings_are_named_and_can_be_held_out_together(fit_columns):
    columns = {name: np.repeat(x[:20], 4) for name, x in {"a": a, "b": b, "y": a + NOISE}.items()}
    columns["y"] += 0.01 * NOISE
    random, whole = (
        fit_columns(columns, *flag)["targets"]["y"] for flag in ([], ["--cv-settings"])
    )
    assert "60 of the 80 rows repeat the inputs of another" in str(random["verdict"]["cautions"])
    assert "flatter" not in str(whole["verdict"])
    assert whole["cross_validation"]["rmse"] > random["cross_validation"]["rmse"]


def test_what_makes_random_folds_flatter_is_told_from_what_does_not(model):
    def cautions(*X, errors=NOISE, own=model):
        return " ".join(flattery(own, np.transpose(X), NOISE, errors))

    grid = np.reshape(np.meshgrid(range(4), range(4), range(5)), (3, -1))
    assert cautions(a, b, c) == cautions(*grid) == ""
    assert "--cv-settings x0 x1 to" in cautions(np.repeat(a[:8], 10), np.repeat(b[:8], 10), c)
    assert "--cv-latest x1 to" in cautions(a, np.sort(b), c)
    assert "similar errors" in cautions(a, b, c, errors=np.cumsum(NOISE))
    dated = replace(model, columns=[replace(own, dated=True) for own in model.columns])
    assert "dated by x0" in cautions(a, b, c, own=dated)


def test_the_latest_rows_are_predicted_from_earlier_ones_only(table):
    days = np.random.default_rng(0).integers(1, 13, 80)
    text = pd.DataFrame({"day": [f"2024-03-{k:02}" for k in days], "y": a}).to_csv(index=False)
    for flags, times in (["day"], days), ([], np.arange(80)):
        parts = splits(read_data(*table(text, "--cv-latest", *flags))[0], 4, 0)
        assert all(times[train].max() < times[test].min() for train, test in parts)
        tested = np.concatenate([test for _, test in parts])
        assert sorted(tested) == np.flatnonzero(times >= np.sort(times)[40]).tolist()


def test_holding_out_the_latest_rows_shows_a_drift_that_random_folds_hide(fit_columns):
    columns = {"t": np.arange(80), "a": a, "y": a + np.sin((np.arange(80) / 25) ** 2)}
    random, latest = (fit_columns(columns, *f)["targets"]["y"] for f in ([], ["--cv-latest", "t"]))
    assert "--cv-latest t" in str(random["verdict"]["cautions"])
    assert latest["cross_validation"]["rmse"] > 3 * random["cross_validation"]["rmse"]


@pytest.mark.parametrize("hidden", [0, 0.5])
def test_replicates_show_what_the_model_lacks(hidden):
    X = np.repeat(np.c_[a, b][:20], 4, axis=0)
    y = 3 * X[:, 0] + hidden * np.repeat(NOISE[:20], 4) + 0.1 * NOISE[::-1]
    model, ones = ogive.HierarchicalRegressor("fast").fit(X, y).model_, np.ones(80)
    test = lack_of_fit(model, X, y, ones, ones)
    assert test.is_significant == bool(hidden)
    assert test.pure_freedom == 60
    pooled = np.sqrt(y.reshape(20, 4).var(axis=1, ddof=1).mean())
    assert test.pure_error == pytest.approx(pooled, 0.1)
    ratio = (test.fit_error / test.pure_error) ** 2
    assert test.p_value == pytest.approx(stats.f.sf(ratio, test.fit_freedom, 60))
    assert lack_of_fit(model, X, X[:, 0], ones, ones) is None  # copies
