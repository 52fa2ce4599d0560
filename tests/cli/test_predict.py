import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

FIT = "fit", "t.csv", "--target", "y", "--effort", "fast", "--folds", 0, "-o", "m.ogive"


@pytest.fixture
def predict(run):
    def predict(text, *flags, **options):
        Path("new.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        out = run("predict", "m.ogive", "new.csv", *flags, **options)
        return json.loads(out) if "--json" in flags else out

    return predict


@pytest.fixture
def fit(run):
    def fit(header="x,y", row="{k},{k}", *flags, encoding="utf-8"):
        rows = [row.format(k=k, parity=["even", "odd"][k % 2]) for k in range(1, 21)]
        Path("t.csv").write_text("\n".join([header, *rows]), encoding)
        run(*FIT, *flags)

    return fit


def test_a_model_remembers_the_notation_of_its_columns(fit, predict):
    fit("x\ty", "{k}.000\t{k},0", "--decimal", ",")
    assert predict("id\tx\na\t3.500", "--json")[0]["y_predicted"] == pytest.approx(3.5, 0.01)
    assert "--decimal" in predict("z\tx\n0.5\t3.500", fails=True)
    fit("day,y", "{k}/03/2024,{k}")
    assert predict("day\n02/03/2024", "--json")[0]["y_predicted"] == pytest.approx(2, 0.01)
    assert "must hold dates" in predict("day\n45353", fails=True)


def test_an_order_of_dates_that_nothing_shows_needs_its_flag(fit, predict):
    fit("day,y", "2024-03-{k:02},{k}")
    assert "--date-order dmy or --date-order mdy" in predict("day\n02/03/2024", fails=True)
    (record,) = predict("day\n03/02/2024", "--date-order", "mdy", "--json")
    assert record["y_predicted"] == pytest.approx(2, 0.01)


def test_remembered_flags_apply_only_to_a_file_that_needs_them(fit, predict):
    flags = "--encoding", "cp1252", "--skip-lines", 2, "--missing", "broken"
    fit("x,y\nµm,kg", "{k},{k}", *flags, encoding="cp1252")
    assert len(predict(Path("t.csv").read_bytes(), "--json")) == 20
    assert [record["x"] for record in predict("x\n1\nbroken", "--json")] == [1, "broken"]


def test_rows_outside_the_data_are_marked(fit, predict):
    fit("x,kind,y", "{k},{parity},{k}")
    records = predict("x,kind\n1,odd\n20,even\n21,odd\n5,new\n,odd\n0,new", "--json")
    assert [record["outside_data"] for record in records] == [
        None,
        None,
        "x",
        "kind",
        "x",
        "x, kind",
    ]


def test_cells_that_the_model_does_not_read_pass_through(fit, predict):
    fit()
    rows = [
        ["", "my  note", "my  note", "x"],
        ["1.10", " a\rb ", "12%", "1"],
        ["007", "", "$3", "2"],
    ]
    csv.writer(text := io.StringIO()).writerows(rows)
    out = csv.reader(io.StringIO(predict(text.getvalue()), newline=""))
    assert [row[:4] for row in out] == rows
    record = predict(text.getvalue(), "--json")[0]
    assert list(record.values())[:4] == ["1.10", " a\rb ", "12%", 1]
    predict(text.getvalue(), "-o", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[2][:4] == ("007", None, "$3", 2)


def test_one_column_gives_commas(fit, predict):
    fit()
    assert predict("x\n1\n2").startswith("x,y_predicted,")


@pytest.mark.parametrize(
    ("text", "cause"), [("a" * 32_768, "32,767"), ("\uffff", "U+FFFF")], ids=["long", "U+FFFF"]
)
def test_text_that_a_workbook_cannot_hold_is_refused(fit, predict, text, cause):
    fit()
    assert cause in predict(f"x,note\n1,{text}", "-o", "out.xlsx", fails=True)


@pytest.mark.parametrize("flags", [("-o", "out.xlsx"), ("-o", "out.csv"), ()], ids=str)
def test_a_failed_write_is_one_line(fit, flags):
    resource = pytest.importorskip("resource")
    fit()
    with Path("stdout").open("w") as stdout:
        done = subprocess.run(
            [sys.executable, "-B", "-m", "ogive", "predict", "m.ogive", "t.csv", *flags],
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1), done.stderr
    assert {path.name for path in Path().iterdir()} == {"m.ogive", "t.csv", "stdout"}
