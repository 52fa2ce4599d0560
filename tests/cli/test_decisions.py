import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import ogive
from ogive._cli import main

SPACE = """
a = {low = 0, high = 1}
b = {low = 0, high = 1}
rate = {low = 0.001, high = 1, log = true}
k = {low = 1, high = 3, step = 1}
gap = {low = 0.1, high = 0.3, step = 0.1}
seal = ["lip", "=gland"]
constraints = ["a + b == 1"]
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("space.toml").write_text(SPACE)

    def run(line, *more, status=0):
        assert main([*line.split(), *more]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def sheet(command):
    command("design space.toml --runs 12 --target gain mass -o runs.csv")
    runs = pd.read_csv("runs.csv")
    assert list(runs) == ["a", "b", "rate", "k", "gap", "seal", "gain", "mass"]
    runs = runs.assign(gain=runs.k - (runs.a - 0.3) ** 2, mass=runs.k + runs.b, note="007")
    runs.to_csv("runs.csv", index=False)
    return runs


def test_the_next_runs_are_added_to_the_sheet(command, sheet):
    sheet = sheet.astype({"gain": object})
    sheet.loc[[0, 1], "gain"] = ["", "failed"]
    sheet.to_csv("runs.csv", index=False)
    notes = command("suggest runs.csv --space space.toml --maximize gain --runs 2 -o next.csv").err
    assert "under way: line 2" in notes
    assert Path("next.csv").read_text().startswith(Path("runs.csv").read_text())
    runs = pd.read_csv("next.csv")
    assert (len(runs), runs.k[12], runs.gain[12:].isna().all()) == (14, 3, True)
    assert (runs.a + runs.b - 1).abs().max() < 1e-12
    assert (set(runs.gap), set(runs.seal)) == ({0.1, 0.2, 0.3}, {"lip", "'=gland"})


def test_a_workbook_keeps_numbers_as_numbers_and_text_as_text(command, sheet):
    command("suggest runs.csv --space space.toml --hit mass=2.5 -o next.xlsx")
    book = pd.read_excel("next.xlsx", engine="openpyxl", dtype=object)
    assert (book.note[0], book.gain[0]) == ("007", pytest.approx(sheet.gain[0]))
    assert book.k[12] + book.b[12] == pytest.approx(2.5, abs=0.05)
    found = command(
        "suggest next.xlsx --space space.toml --maximize gain --json --limit", "mass < 3"
    )
    assert json.loads(found.out)[0]["k"] == 2


def test_runs_can_explore_or_come_before_any_result(command, sheet):
    explored = command("suggest runs.csv --space space.toml --explore gain --runs 3").out
    assert len(pd.read_csv(io.StringIO(explored)).drop_duplicates()) == 3
    command("design space.toml --target gain -o empty.xlsx")
    assert json.loads(command("suggest empty.xlsx --space space.toml --minimize gain --json").out)


def test_the_cheapest_run_of_a_saved_model(command, sheet):
    ogive.save(ogive.HierarchicalRegressor("fast").fit(sheet[["a", "b", "k"]], sheet.mass), "m")
    best = json.loads(command("optimum m --cost b --fix k=2 --json --limit", "mass >= 2.5").out)
    assert best["inputs"] == pytest.approx({"a": 0.5, "b": 0.5, "k": 2}, abs=0.01)
    assert "k = 1\n" in command("optimum m --minimize mass").out
    assert "no run that" in command("optimum m --cost b --limit", "mass > 9", status=1).err
    assert "just one of" in command("optimum m", status=1).err


def test_a_mixture_is_rounded_and_still_adds_up(command):
    parts = "".join(f"{name} = {{low = 0.05, high = 0.7}}\n" for name in "abc")
    Path("space.toml").write_text(parts + 'constraints = ["a + b + c == 1", "a * b <= 0.1"]')
    runs = pd.DataFrame(json.loads(command("design space.toml --runs 30 --json").out))
    assert runs.equals(runs.round(4))
    assert (runs.sum(axis=1) - 1).abs().max() < 1e-12
    assert (runs.a * runs.b).max() <= 0.1


def test_days_are_written_without_a_time_and_read_back(command):
    Path("space.toml").write_text("day = {low = 2024-01-01, high = 2024-01-03}")
    command("design space.toml --runs 2 --target y -o runs.csv")
    last = command("suggest runs.csv --space space.toml --maximize y").out
    assert {*(Path("runs.csv").read_text() + last).split()} == {
        "day,y",
        *(f"2024-01-0{d}," for d in "123"),
    }


def test_a_failed_run_is_avoided_even_if_it_has_another_result(command):
    Path("space.toml").write_text("x = {low = 0, high = 10}")
    rows = [f"{x},{x if x < 6 else 'failed'},{x % 2}\n" for x in range(11)]
    Path("runs.csv").write_text("".join(["x,gain,mass\n", *rows]))
    line = "suggest runs.csv --space space.toml --maximize GAIN --json --limit MASS<9"
    assert json.loads(command(line).out)[0]["x"] < 6


def test_the_next_sheet_keeps_its_encoding_and_words_and_says_what_it_lacks(command):
    Path("space.toml").write_text('"°C" = {low = 0, high = 9}\non = [true, false]', "utf-8")
    Path("runs.csv").write_text("March\n°C,on,y\n1,True,2\n70,False,3\n", "cp1252")
    line = "suggest runs.csv --space space.toml --maximize y --encoding cp1252 -o "
    notes = command(line + "next.csv").err
    assert "'°C' is outside the space on line 4" in notes
    assert "no other line of runs.csv" in notes
    assert Path("next.csv").read_text("cp1252").startswith("°C,on,y\n1,True,2\n")
    command(line + "next.xlsx")
    assert openpyxl.load_workbook("next.xlsx")["runs"]["B3"].value == "False"
    command("design space.toml -o first.csv")
    assert Path("first.csv").read_text("utf-8").startswith("\ufeff°C")


@pytest.mark.parametrize(
    ("line", "space", "message"),
    [
        ("design space.toml -o runs.csv", SPACE, "may hold results"),
        ("design space.toml --target a", SPACE, "--target names 'a'"),
        ("design space.toml", "a = 0..1", "not a space in TOML"),
        ("design space.toml", "a = {min = 0, max = 1}", "column 'a' has the keys"),
        ("design space.toml", "a = {low = 2, high = 1}", "column 'a' runs from 2 down to 1"),
        ("design space.toml", 'a = [1, 2]\nconstraint = ["a < 2"]', "write constraints ="),
        ("design space.toml", '[a]\nlow = 1\nconstraints = ["a < 2"]', "to the top of the file"),
        ("design space.toml", 'a = {low = 1, high = 2, log = "no"}', "must be true or false"),
        ("suggest runs.csv --space space.toml --maximize a", SPACE, "a column of space.toml"),
        ("suggest runs.csv --space space.toml", SPACE, "say what the runs are for"),
        ("suggest runs.csv --space space.toml --maximize gain", "z = 1", "has no column 'z'"),
        ("suggest runs.csv --space space.toml --maximize a --minimize a", SPACE, "both name 'a'"),
    ],
)
def test_a_mistake_is_one_clear_line(command, sheet, line, space, message):
    Path("space.toml").write_text(space)
    assert message in command(line, status=1).err
