import numpy as np
import pandas as pd
import pytest

CLEAN = "size,kind,y\n1.5,a,1200.25\n,b,-2\n3,a,0.5\n4.25,b,7\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
BLANKS = CLEAN.replace("\n,", "\n?,").replace(",", "   ")
PROSE = 'Solver 2.1, "draft\nSpeed = 0.5; size = 20; limit = 9\n' * 30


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
    "blanks": BLANKS,
    "a commented header": "# " + BLANKS,
    "a commented header with commas": "#" + CLEAN,
    "comments": "% made by the rig on a Monday\n% run 4\n" * 9 + "% " + BLANKS + "% end of run\n",
    "a ruler": BLANKS.replace("y\n", "y\n----  ----  ---\n"),
    "dashes for units": CLEAN.replace("y\n", "y\n-,,-\n"),
    "a label before the names": "VARIABLES = " + BLANKS,
    "Fortran exponents": BLANKS.replace("1.5", "0.15D+01"),
    "a separator after the header": CLEAN.replace(",", "\t").replace("y\n", "y\t\n"),
    "groups above the names": "inputs,,output\n" + CLEAN,
    "a title as wide as the table": "Rig 4,March,draft\n" + CLEAN,
    "a title that names the target": "Results for y on the rig\n" + BLANKS,
    "settings above the names": "Speed,0.5,Hz\nDate,2024-01-31\n" + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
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
        (PROSE + "Data:  " + BLANKS, "quot", ["--header-row", "61"]),
        (PROSE + BLANKS, "quot", ["--skip-lines", "1-60"]),
        (CLEAN.replace("y\n", "y,z,z\n").replace("7", "7,1,2"), "--ignore", ["--ignore", "z"]),
    ],
    ids=[
        "encoding",
        "no header",
        "stray word",
        "totals",
        "units",
        "prose",
        "a range",
        "a repeated name",
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, content, message, flags):
    with pytest.raises(ValueError, match=message):
        read(content)
    pd.testing.assert_frame_equal(read(content, *flags), read(CLEAN))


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
        (CLEAN.replace(",b,", ",b\0,"), "line 3 has a NUL"),
        ("size,kind,y\n", "no rows"),
        (CLEAN.replace("3,a", "3,5,a"), "line 4 .* has 4 cells"),
        (CLEAN.replace("kind", "size"), "two columns named 'size'"),
        (CLEAN.replace(",y", ",z"), "no column 'y'.*'size', 'kind', 'z'"),
        (CLEAN.replace("-2", "inf"), "line 3 has 'inf'"),
        (CLEAN.replace(",a,", ',"a,'), "a quote opens on line 2"),
        (CLEAN.replace(",b,", ',",'), "a quote opens on line 3"),
        (CLEAN.replace("4.25", '"4.25'), "a quote opens on line 5"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_quoted_cell_may_span_lines_and_later_rows_keep_their_numbers(read):
    text = CLEAN.replace("1.5,a", '1.5,"a, b\nc, d"')
    assert read(text).kind[0] == "a, b\nc, d"
    with pytest.raises(ValueError, match="line 6 has 'x'"):
        read(text.replace("4.25", "x"))


def test_cells_that_start_like_comments_are_data(read):
    text = CLEAN.replace("size", "# of runs").replace("kind", "% solids")
    assert read(text, named=True).columns.tolist() == ["# of runs", "% solids", "y"]
    frame = read("kind,y\n#12,1\n#FF0000,2\n# 3,3\n", named=True)
    assert frame.kind.tolist() == ["#12", "#FF0000", "# 3"]
    assert read("#;y\n#1;1\n#2;2\n", named=True).y.tolist() == [1, 2]


@pytest.mark.parametrize("cells", [("1,5", "2,25"), ("1 May 2024", "2 May 2024"), ("1", "2")])
def test_a_lone_column_is_not_split(table, cells):
    assert table("\n".join(["y", *cells]))[0].columns == [list(cells)]


def test_lines_of_prose_among_the_rows_are_reported(table):
    text = CLEAN.replace("\n3", "\n# restarted\n3") + "Source: the rig\n"
    assert table(text)[0].notes == ["Passed over, as comments: lines 4, 7."]


def test_a_cell_that_equals_the_targets_name_does_not_make_its_row_the_header(table):
    assert table(",passed,y\n0,y,1\n1,n,2\n")[0].names[2] == "y"
    assert table("# passed y\nn 1\ny 2\n")[0].columns == [["n", "y"], ["1", "2"]]


def test_no_row_is_lost_from_a_table_of_words_or_of_one_row(table):
    assert table("a,y,\nn,y\ny,n\n")[0].columns[:2] == [["n", "y"], ["y", "n"]]
    assert table("Rig 4\na,b,y\n1,2,3\nSource\n")[0].columns == [["1"], ["2"], ["3"]]


def test_a_misspelt_target_is_told_from_a_missing_header(read):
    with pytest.raises(ValueError, match=r"no column 'why'.*'size', 'kind', 'y'"):
        read("Rig 4, March\n" + CLEAN, "--target", "why")


def test_a_groups_label_has_one_unicode_form(table):
    labels = table("site,y\nNew York,1\nNew\xa0York,2\n,3\n")[0].labels("site")
    assert labels.tolist() == ["New York", "New York", ""]
