import json

import numpy as np
import pandas as pd
import pytest

import ogive

a, b, NOISE = np.random.default_rng(0).uniform(size=(3, 90))
ON = np.where(np.arange(90) % 4, "no", "yes")
COLUMNS = {"a": a, "b": b, "on": ON, "y": 4 * a * (ON == "yes") + b + 0.1 * NOISE}


def test_the_report_opens_with_the_verdict_and_folds_the_members_away(fit_columns, page):
    fit_columns(COLUMNS, command="report")
    text, images = page()
    assert text.split()[:6] == ["Model", "of", "t.csv", "y:", "an", "excellent"]
    assert "on = no" in text
    assert "The ± is the standard deviation of a new run" in text
    assert {"The effect of a", "The effect of a and on"} <= set(images)
    assert text.index("How the model is made") < text.index("Members chosen")


@pytest.mark.parametrize("edges", [[0.6], [0.4, 0.8]], ids=["two", "three"])
def test_classes_get_their_own_page(fit_columns, page, edges):
    labels = np.array(["<i>p", "$q{$", "r"])[np.digitize(a + 0.2 * NOISE, edges)]
    fit_columns({"a": a, "b": b, "y": labels}, command="report", folds=2)
    text, images = page()
    assert {"Calibration", "The effect of a"} <= set(images)
    assert "picked <i>p" in text
    assert "log loss" in text
    assert "RMSE" not in text


def test_a_saved_model_gets_a_report_and_can_be_tested_on_new_rows(run, fit_columns, page):
    frame = pd.DataFrame(COLUMNS)
    fit_columns(frame[:60], "-o", "m.ogive", folds=0)
    assert run("report", "m.ogive") == "Wrote m.html\n"
    text, images = page("m.html")
    assert "It holds no rows" in text
    assert "The effect of a and on" in images
    assert "Residuals" not in images

    frame[60:].assign(y=frame.y.where(frame.index != 70)).to_csv("new.csv", index=False)
    result = json.loads(run("report", "m.ogive", "new.csv", "--json"))
    errors = (ogive.load("m.ogive").predict(frame) - frame.y)[60:].drop(70)
    scores = result["targets"]["y"]["cross_validation"]
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert "line 12" in result["notes"][0]

    for arguments, message in [
        (["t.csv"], "a table needs --target"),
        (["t.csv", "new.csv", "--target", "y"], "only a model takes a second file"),
        (["m.ogive", "--noise", 0], "--noise applies to a fit"),
        (["m.ogive", "--target", "z"], "does not predict 'z'"),
        (["m.ogive", "new.csv", "-o", "new.csv"], "is an input"),
    ]:
        assert message in run("report", *arguments, fails=True)
