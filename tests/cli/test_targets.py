"""Classes, what is known of a target, gradients, and many targets."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from reference import curves

import ogive
from ogive._cli.column_roles import read_data

a, b, NOISE = np.random.default_rng(0).uniform(size=(3, 60))
X = {"a": a, "b": b}
y = np.sin(3 * a) + b + 0.1 * NOISE
KINDS = np.array(["=low", "none", "<b>high"])[np.digitize(a + 0.2 * NOISE, [0.4, 0.8])]


def predictions(run, *flags):
    return pd.read_csv(io.StringIO(run("predict", "m.ogive", "t.csv", *flags)))


def test_a_text_target_is_classified_and_predict_writes_each_probability(run, fit_columns):
    result = fit_columns(X | {"y": KINDS}, "-o", "m.ogive")
    scores = result["targets"]["y"]["cross_validation"]
    assert scores["log_loss"] < 0.6 * scores["mean_log_loss"]
    assert scores["mean_log_loss"] > scores["linear_log_loss"]
    assert any("'none' counts as a class" in note for note in result["notes"])
    expected = ogive.HierarchicalClassifier("fast").fit(pd.DataFrame(X), KINDS)
    out = predictions(run)
    chances = out[[f"y_probability_{label}" for label in expected.classes_]]
    np.testing.assert_allclose(chances, expected.predict_proba(pd.DataFrame(X)), atol=1e-6)
    assert out.y_predicted.str.lstrip("'").tolist() == expected.predict(pd.DataFrame(X)).tolist()
    assert "'=low" in set(out.y_predicted)
    assert "y_probability_none_upper" in predictions(run, "--level", 0.8)
    assert "Probability of none" in run("optimum", "m.ogive", "--maximize", "none")


def test_numbers_are_classes_only_if_declared_so(run, fit_columns):
    columns = X | {"y": ["NA", *np.where(a[1:] > 0.5, 10, 2)]}
    assert "classes" not in fit_columns(columns, folds=0)["targets"]["y"]
    result = fit_columns(columns, "--categorical", "y", "-o", "m.ogive", folds=0)
    assert (result["rows"], result["targets"]["y"]["classes"]) == (59, [2, 10])
    records = json.loads(run("predict", "m.ogive", "t.csv", "--json"))
    assert {record["y_predicted"] for record in records} == {2, 10}


@pytest.mark.parametrize("cells", [[1.5] * 9 + ["bad"], [1.5] * 3 + ["bad"] * 7, None], ids=str)
def test_measurements_with_stray_text_do_not_become_classes(fit_columns, cells):
    cells = cells or [f"{k}.5 kg" for k in range(10)]
    error = fit_columns({"a": a[:10], "y": cells}, fails=True)
    assert "column 'y' must hold numbers" in error
    assert "name it in --categorical" in error


def test_a_class_with_one_row_is_scored_though_a_fold_lacks_it(fit_columns):
    scores = fit_columns({"a": a[:9], "y": ["rare"] + ["usual"] * 8})["targets"]["y"]
    assert 0.2 < scores["cross_validation"]["log_loss"] < 1


def test_what_is_known_reaches_the_estimator(run, fit_columns):
    flags = "--bounds", 0, "none", "--increasing", "B", "--noise", 0.05, "-o", "m.ogive"
    fit_columns(X | {"y": y}, *flags, folds=0)
    options = {"target_bounds": (0, None), "monotonic_cst": {"b": 1}, "noise": 0.05}
    expected = ogive.HierarchicalRegressor("fast", **options).fit(pd.DataFrame(X), y)
    out = predictions(run, "--quantiles", 0.1, 0.5)
    quantiles = expected.predict_quantiles(pd.DataFrame(X), [0.1, 0.5])
    np.testing.assert_allclose(out[["y_q0.1", "y_q0.5"]], quantiles, 1e-6)
    fit_columns(X | {"y": np.rint(3 * y)}, "--likelihood", "count", "-o", "m.ogive", folds=0)
    assert ogive.load("m.ogive").targets[0].noise.family.name == "count"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--bounds 0 5", "y is -1 on line 4, but --bounds allows only 0 to 5"),
        ("--bounds 5 0", "--bounds must be LOW HIGH"),
        ("--likelihood count", "y is -1 on line 4, but a count cannot be negative"),
        ("--likelihood share", "on line 3, but --likelihood share needs values from 0 to 1, or "),
        ("--likelihood positive", "or a lower end in --bounds"),
        (
            "--likelihood count --noise 1",
            "--noise is that of a Gaussian, but --likelihood is count",
        ),
        ("--noise -1", "error: --noise "),
        ("--noise 0 --increasing a", "--noise 0 and --increasing or --decreasing cannot both"),
        ("--decreasing kind", "--decreasing names kind, but its categories have no order"),
        ("--increasing z", "no column 'z'"),
        ("--increasing a --decreasing a", "--increasing and --decreasing both name 'a'"),
        ("--increasing y", "--target and --increasing both name 'y'"),
        ("--noise 0 --estimator greedy", "--noise applies only to --estimator hierarchical"),
        ("--target kind --estimator greedy", "classes can be given only to --estimator hier"),
        ("--target kind y", "'kind' holds classes, so it must be the only --target"),
        ("--target kind --bounds 0 1", "--bounds needs a target of numbers"),
        ("--target kind --increasing a", "--increasing or --decreasing needs two classes, but the"),
        ("--target same", "the target has one class only, 'x'"),
        ("--gradients slope", "names 1 column(s) for 1 target(s) and 2 numeric input(s)"),
        ("--gradients kind=slope", "'kind' before an equals sign"),
        ("--gradients a=slope", "but line 5 has 'inf'"),
        ("--gradients a=y", "--target and --gradients both name 'y'"),
    ],
)
def test_an_error_names_lines_and_flags(fit_columns, flags, message):
    columns = {
        "a": a[:6],
        "b": b[:6],
        "kind": [*"pqrpqr"],
        "same": "x",
        "y": [None, 2, -1, 3, 1, 1],
    }
    slopes = {"slope": [1, 1, 1, np.inf, 1, 1]} if "slope" in flags else {}
    assert message in fit_columns(columns | slopes, *flags.split(), fails=True)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("g1,g2,g3,g4", "g1..g4"),
        ("g1,g2,g3,g4", "g*"),
        ("dy_da,dy_db,dz_da,dz_db", "dz_db dy_db dz_da dy_da"),
        ("p,q,r,s", "z/b=s y/a=p z/a=r y/b=q"),
    ],
)
def test_gradients_are_paired_by_order_by_name_or_as_stated(table, header, flags):
    text = f"a,kind,b,y,z,{header}\n1,u,2,3,4,11,12,21,\n2,v,3,4,5,0,0,0,22"
    data, _, notes = read_data(*table(text, "--target", "y", "z", "--gradients", *flags.split()))
    assert data.X.columns == ["a", "kind", "b"]
    np.testing.assert_equal(data.gradients[0], [[11, np.nan, 12], [21, np.nan, np.nan]])
    assert "of y along a" in notes[-1]


def test_a_name_is_preferred_to_a_range_or_a_pattern(table):
    text = "x,t=0.5,t=1.0,t=1.5,a*b,ab\n" + "1,2,3,4,5,6\n" * 2
    data = read_data(*table(text, "--target", "t=0.5..T=1.5", "--ignore", "a*b"))[0]
    assert (data.targets, data.X.columns) == (["t=0.5", "t=1.0", "t=1.5"], ["x", "ab"])
    assert read_data(*table("A title\n" + text, "--target", "t=*"))[0].targets == data.targets


def test_many_unrelated_targets_get_a_line_each(run):
    Y = np.random.default_rng(0).normal(size=(20, 13))
    pd.DataFrame(Y).add_prefix("y").assign(a=a[:20]).to_csv("t.csv", index=False)
    text = run("fit", "t.csv", "--target", "y*", "--estimator", "greedy", "--folds", 2)
    assert text.startswith("13 targets were fitted apart")
    assert text.count("\n") < 25


def test_gradients_reach_every_fit(fit_columns):
    u, v = 2 * a[:18], 2 * b[:18]
    columns = {"a": u, "b": v, "y": np.sin(u * v)}
    slopes = {"dy_db": u * np.cos(u * v), "dy_da": v * np.cos(u * v)}
    without = fit_columns(columns)["targets"]["y"]["cross_validation"]
    result = fit_columns(columns | slopes, "--gradients", "dy_*", "-o", "m.ogive")
    assert result["inputs"] == ["a", "b"]
    assert result["targets"]["y"]["cross_validation"]["rmse"] < 0.7 * without["rmse"]


def test_a_curve_has_one_short_verdict_and_its_own_page(run, page):
    X, Y = curves(40)
    frame = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y).add_prefix("t="))
    frame.to_csv("t.csv", index=False)
    flags = "t.csv", "--target", "t=0..t=39", "--effort", "fast", "--folds"
    text = run("fit", *flags, 0, "-o", "m.ogive")
    assert text.startswith("t=0..t=39: ")
    assert text.count("\n") < 30
    out = predictions(run)
    expected = ogive.load("m.ogive").predict(frame)
    np.testing.assert_allclose(out.loc[:, "t=0_predicted":"t=39_predicted"], expected)
    assert run("optimum", "m.ogive", "--maximize", "t=3").count("Predicted") == 1

    result = json.loads(run("report", *flags, 2, "--json"))
    errors = [own["cross_validation"]["rmse"] for own in result["targets"].values()]
    assert result["curve"]["cross_validation"]["rmse"] == pytest.approx(
        np.mean(np.square(errors)) ** 0.5
    )
    assert {"The error along the curve", "The worst curve"} <= set(page()[1])
    run("report", "m.ogive", "--target", "t=3")
    assert "Where the optimum lies" in page("m.html")[0]
