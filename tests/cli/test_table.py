import numpy as np
import openpyxl
import pandas as pd
import pytest

from ogive._cli import numerals
from ogive._cli.arguments import parser
from ogive._cli.data import read_data
from ogive._cli.table import Table

CLEAN = "size,kind,y\n1.5,a,1200.25\n,b,-2\n3,a,0.5\n4.25,b,7\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, *flags):
        path = tmp_path / "t.csv" if isinstance(content, str | bytes) else content
        if path is not content:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        args = parser().parse_args(
            ["fit", str(path), *flags, *["--target", "y"] * ("--target" not in flags)]
        )
        data = read_data(Table(args), args)[0]
        return pd.concat([data.X, data.Y], axis=1).set_axis(["size", "kind", "y"], axis=1)

    return read


def test_a_clean_file(read):
    frame = read(CLEAN)
    np.testing.assert_array_equal(
        frame[["size", "y"]].T, [[1.5, np.nan, 3, 4.25], [1200.25, -2, 0.5, 7]]
    )
    assert frame.kind.tolist() == ["a", "b", "a", "b"]


VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks": CLEAN.replace("\n,", "\n?,").replace(",", "   "),
    "padding": CLEAN.replace(",", " , "),
    "decimal commas": SEMICOLONS,
    "grouped thousands": SEMICOLONS.replace("1200", "1.200"),
    "quoted currency": CLEAN.replace("1200.25", '"$1,200.25"').replace("-2", "\N{MINUS SIGN}2"),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\n3", "\n\n,,\n3") + ",,\n\n",
    "a title": "Rig 4 results\n\n" + CLEAN,
    "a title with a comma": "Rig 4, March\n" + CLEAN,
    "a padded title": "Rig 4,,\n,,\n" + CLEAN,
    "a footnote": CLEAN + "Source: the rig\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "letter case": CLEAN.replace("size,kind,y", "Size,KIND, Y "),
    "marked missing values": CLEAN.replace("\n,", "\nN/A,"),
    "a pandas index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.split())),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message", "flags"),
    [
        (CLEAN.encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
        (CLEAN.partition("\n")[2], "--no-header", ["--no-header", "--target", "3"]),
        (
            CLEAN.replace("\n,", "\nbroken,"),
            "line 3 has 'broken'.*--missing",
            ["--missing", "broken"],
        ),
        (CLEAN + "Total,,1205.75\n", "--skip-footer 1", ["--skip-footer", "1"]),
        (CLEAN.replace("y\n", "y\nmm,,kg\n"), "line 2 has 'mm'", ["--skip-lines", "2"]),
    ],
    ids=["encoding", "no header", "stray word", "totals", "units"],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, content, message, flags):
    with pytest.raises(ValueError, match=message):
        read(content)
    pd.testing.assert_frame_equal(read(content, *flags), read(CLEAN))


@pytest.mark.parametrize("mark", numerals.MARKS)
def test_a_whole_column_is_read_as_each_cell_alone_would_be(mark):
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("0123456789.,-+eE "), k % 7)) for k in range(5000)]
    for cell in cells:
        alone = np.nan if numerals.is_missing(cell) else numerals.readings(cell)[mark == ","]
        expected = [1] if alone is None else [1, alone]
        np.testing.assert_array_equal(numerals.leading_values(["1", cell], mark), expected, cell)


def test_thousands_or_decimals_is_never_guessed(read):
    text = 'size,kind,y\n"1,5",a,25.461\n"2,5",a,28.972\n'
    with pytest.raises(ValueError, match=r"could be 25\.461 or 25461.*--decimal"):
        read(text)
    assert read(text, "--decimal", ",").iloc[0].tolist() == [1.5, "a", 25461]
    assert read(text, "--decimal", ".").iloc[0].tolist() == [1.5, "a", 25.461]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("size,kind,y\n", "no rows"),
        (CLEAN.replace("3,a", "3,5,a"), "line 4 .* has 4 cells"),
        (CLEAN.replace("kind", "size"), "two columns named 'size'"),
        (CLEAN.replace(",y", ",z"), "no column 'y'.*'size', 'kind', 'z'"),
        (CLEAN.replace("-2", "inf"), "line 3 has 'inf'"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_workbook_with_a_title_and_a_second_sheet(read, tmp_path):
    book = openpyxl.Workbook()
    for row in ["Rig 4"], [], ["size", "kind", "y"], *read(CLEAN).values.tolist():
        book.active.append(["" if cell != cell else cell for cell in row])
    book.create_sheet("notes").append(["hello"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="--sheet"):
        read(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(read(tmp_path / "t.xlsx", "--sheet", "sheet"), read(CLEAN))
