import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reference import messy

import ogive
from ogive._cli import main

FORMULA, MARKUP = "=1+cmd|x", "<script>$a_{$</script>"
FIT = "fit", "t.csv", "--target", "y", "--effort", "fast"


@pytest.fixture(autouse=True)
def frame(run):
    columns, y = messy()
    frame = pd.DataFrame(columns | {"y": y}).rename(columns={"a": MARKUP}).replace("red", FORMULA)
    frame.to_csv("t.csv", index=False)
    return frame


def test_fit_compares_with_a_line_and_says_what_was_chosen(run):
    text, result = run(*FIT), json.loads(run(*FIT, "--json"))
    scores = result["targets"]["y"]["cross_validation"]
    assert scores["rmse"] < 0.7 * scores["linear_rmse"]
    assert result["ignored"] == ["id"]
    assert text.count("'id' is ignored") == 1
    assert f"{scores['rmse']:.4g}" in text
    assert result["targets"]["y"]["members"][0]["name"] in text


def test_rows_with_no_target_and_suspects_are_named_by_line(run, frame):
    frame.loc[3, "y"], frame.loc[10, "y"] = np.nan, 500
    frame.to_csv("t.csv", index=False)
    text = run(*FIT, "--folds", 0)
    assert "no y: line 5." in text
    assert "looks like an error: line 12. They count" in text
    assert "counting from 0" not in text
    for choice, left_out in ("keep", []), ("drop", [12]):
        result = json.loads(run(*FIT, "--folds", 0, "--json", "--outliers", choice))["targets"]["y"]
        assert (result["suspect_lines"], result["outlier_lines"]) == ([12], left_out)
    run("report", *FIT[1:], "--folds", 2)
    assert "looks like an error: line 12." in Path("t.html").read_text("utf-8")


@pytest.mark.parametrize(("code", "flags"), [(-999, ()), (777, ("--missing-codes", 777, -1))])
def test_a_coded_target_is_named_once_and_spoils_no_score(run, frame, code, flags):
    frame.loc[10, "y"] = code
    frame.to_csv("t.csv", index=False)
    result = json.loads(run(*FIT, *flags, "--folds", 2, "--json"))
    scores = result["targets"]["y"]["cross_validation"]
    assert min(scores["r2"], scores["linear_r2"]) > 0.5
    assert result["targets"]["y"]["outlier_lines"] == [12]
    assert sum("--missing-codes" in note for note in result["notes"]) == 1
    assert "missing value" not in run(*FIT, "--folds", 0, "--missing-codes")


def test_the_quadratic_baseline_has_products_and_copes_with_many_categories(run):
    a, b = np.random.default_rng(0).normal(size=(2, 1200))
    store = np.arange(1200) % 120
    y = a * b + a**2 + np.sin(store)
    pd.DataFrame({"a": a, "b": b, "store": store, "y": y}).to_csv("t.csv", index=False)
    result = json.loads(run(*FIT, "--categorical", "store", "--folds", 3, "--json"))
    scores = result["targets"]["y"]["cross_validation"]
    assert scores["quadratic_rmse"] < 0.1 * scores["linear_rmse"]


def test_counts_and_groups_reach_the_estimator(run):
    dose = np.repeat(np.linspace(0, 1, 10), 2)
    failed = np.arange(20) % 2
    n = np.rint(200 * np.where(failed, 0.1 + 0.8 * dose, 0.9 - 0.8 * dose))
    frame = pd.DataFrame({"dose": dose, "n": n, "batch": np.arange(20) // 4, "y": failed})
    frame.to_csv("t.csv", index=False)
    X, model = frame[["dose"]], ogive.HierarchicalRegressor("fast")
    out = run(*FIT, "--counts", "n", "--ignore", "batch", "-o", "m.ogive", "--json")
    assert json.loads(out)["targets"]["y"]["cross_validation"]["r2"] > 0.2
    expected = model.fit(X, failed, counts=n).predict(X)
    np.testing.assert_allclose(ogive.load("m.ogive").predict(X), expected, 1e-6)
    run(*FIT, "--cv-group", "batch", "--folds", 0, "-o", "m.ogive")
    expected = model.fit(X := frame[["dose", "n"]], failed, groups=frame.batch).predict(X, True)
    np.testing.assert_allclose(ogive.load("m.ogive").predict(X, True), expected, 1e-6)


def test_a_row_that_lacks_one_target_still_counts_for_the_other(run, frame):
    frame.assign(z=frame.y.where(frame.index % 2 == 0)).to_csv("t.csv", index=False)
    flags = "--folds", 2, "--json"
    both = json.loads(run("report", *FIT[1:], "--target", "z", *flags))["targets"]
    alone = json.loads(run(*FIT, "--ignore", "z", *flags))["targets"]
    assert both["y"]["cross_validation"] == pytest.approx(alone["y"]["cross_validation"])
    assert both["z"]["cross_validation"]["r2"] > 0.5


def test_a_table_after_a_list_of_names_gets_a_hint(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--target", "y", "t.csv"])
    assert "Name it first" in capsys.readouterr().err


def test_holding_out_whole_groups_shows_what_random_folds_hide(run):
    def scores(*flags):
        return json.loads(run(*FIT, "--json", *flags))["targets"]["y"]["cross_validation"]

    grouped, ignored = scores("--cv-group", "colour"), scores("--ignore", "colour")
    # The baseline is not told of the groups, so it shows the effect of the folds alone.
    assert grouped["quadratic_rmse"] > 1.3 * ignored["quadratic_rmse"]
    assert grouped["rmse"] > ignored["rmse"] > 3.1 * scores()["rmse"]


@pytest.mark.parametrize("estimator", ["hierarchical", "greedy"])
def test_predict_keeps_every_row_in_order_and_text_stays_text(run, frame, estimator):
    run(*FIT[:4], "--estimator", estimator, "--folds", 0, "-o", "m.ogive")
    frame.drop(columns="y").rename(columns={"c": "C"}).iloc[:, ::-1].to_csv("new.csv", index=False)
    out = pd.read_csv(io.StringIO(run("predict", "m.ogive", "new.csv")))
    np.testing.assert_allclose(out.y_predicted, ogive.load("m.ogive").predict(frame), 1e-12)
    assert out.id.tolist() == frame.id.tolist()
    assert (out.y_lower < out.y_upper).all()
    assert "'" + FORMULA in set(out.colour)

    run("predict", "m.ogive", "new.csv", "-o", "out.xlsx")
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == FORMULA} == {"s"}
    records = json.loads(run("predict", "m.ogive", "new.csv", "--json"))
    np.testing.assert_allclose([record["y_predicted"] for record in records], out.y_predicted)


def test_a_model_for_each_group(run, frame):
    result = json.loads(run(*FIT, "--group", "colour", "--json", "-o", "models", "--folds", 2))
    assert set(result["groups"]) == set(frame.colour)
    frame.assign(colour=frame.colour.where(frame.index != 4, "new")).to_csv("new.csv", index=False)
    out = pd.read_csv(io.StringIO(run("predict", "models", "new.csv")))
    assert np.flatnonzero(out.y_predicted.isna()).tolist() == [4]
    assert np.nanmean((out.y - out.y_predicted) ** 2) < 0.05


def test_the_report_is_self_contained_and_names_stay_text(run):
    run("report", *FIT[1:], "--target", "c")
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed(Path("t.html").read_text("utf-8"))
    assert MARKUP in texts
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert {attributes["src"][:5] for tag, attributes in tags if tag == "img"} == {"data:"}


def test_a_file_that_was_not_named_is_replaced_only_if_ogive_wrote_it(run):
    Path("t.html").write_text("mine")
    Path("groups.json").write_text("mine")
    report = "report", *FIT[1:], "--folds", 2
    assert "t.html exists" in run(*report, fails=True)
    assert "not written by ogive" in run(*FIT, "--group", "colour", "-o", ".", fails=True)
    assert Path("t.html").read_text() == Path("groups.json").read_text() == "mine"
    run(*report, "-o", "t.html")
    assert "Wrote t.html" in run(*report)


def test_export_writes_what_the_library_would(run):
    run(*FIT, "--folds", 0, "-o", "m.ogive")
    run("export", "m.ogive", "-o", "m.c")
    run("export", "m.ogive", "-o", "m.onnx")
    ogive.export_c(ogive.load("m.ogive"), "same.c", prefix="m")
    assert Path("m.c").read_text() == Path("same.c").read_text()
    assert Path("m.onnx").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit", "none.csv", "--target", "y"), "none.csv: No such file"),
        (("fit", "t.csv", "--target", "z"), "no column 'z'"),
        (("fit", "t.csv", "--target", "id"), "must hold numbers"),
        ((*FIT, "-o", "./t.csv"), "is an input"),
        (("report", *FIT[1:], "-o", "t.csv"), "is an input"),
        ((*FIT, "-o", "no/m.ogive"), "does not exist"),
        ((*FIT, "-o", "results.csv"), "should end in .ogive"),
        ((*FIT, "--no-header", "--header-row", 1), "conflict"),
        ((*FIT, "--skip-lines", "1-2", "--header-row", 2), "both name line 2"),
        ((*FIT, "--ignore", "Y"), "--target and --ignore both name 'y'"),
        ((*FIT, "--sheet", "one"), "--sheet does not apply"),
        ((*FIT, "--counts", "c"), "count on line 2 must be a whole number"),
        ((*FIT, "--folds", 1), "--folds is 1"),
        (("predict", "t.csv", "t.csv"), "not a valid ogive model"),
        (("export", "t.csv", "-o", "m.rs"), "'.c', '.onnx'"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(*arguments, fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_truths_codes_and_dates_mean_the_same_in_python_and_in_files(run):
    k = np.arange(60)
    X = pd.DataFrame(
        {
            "on": k % 2 == 0,
            "rig": pd.Categorical(k % 3 * 1.0),
            "day": pd.date_range("2024-01-01", periods=60),
        }
    )
    y = 5 * X.on + 3 * (k % 3 == 1) + k / 60
    X.assign(y=y).to_csv("t.csv", index=False)
    X.to_excel("t.xlsx", index=False)
    ogive.save(ogive.HierarchicalRegressor("fast").fit(X, y.rename("y")), "python.ogive")
    for table in "t.csv", "t.xlsx":
        out = pd.read_csv(io.StringIO(run("predict", "python.ogive", table)))
        np.testing.assert_allclose(out.y_predicted, y, atol=0.01)
    run("predict", "python.ogive", "t.xlsx", "-o", "out.xlsx")
    pd.testing.assert_frame_equal(
        *(pd.read_excel(name, usecols="A:C", engine="openpyxl") for name in ("out.xlsx", "t.xlsx"))
    )
    run(*FIT, "--categorical", "rig", "--folds", 0, "-o", "command.ogive")
    assert np.std(ogive.load("command.ogive").predict(pd.read_csv("t.csv")) - y) < 0.01
