import datetime as dt
import zipfile

import openpyxl
import pytest

ROWS = [["size", "kind", "y"], [1.5, "a", 1], [1.5, "a", 2], [3, "b", 3], [3, "b", 4]]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in ["Rig 4"], [], *ROWS:
        book.active.append(row)
    return book


@pytest.fixture
def saved(tmp_path):
    def saved(book, *replacements):
        """The workbook's path, with these changes to its XML."""
        book.save(tmp_path / "plain.xlsx")
        path = tmp_path / "t.xlsx"
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                text = old.read(name).decode()
                for before, after in replacements:
                    text = text.replace(before, after)
                new.writestr(name, text)
        return path

    return saved


def test_the_sheet_with_the_target_is_read_unless_there_are_two(read, book, saved):
    book.create_sheet("notes", 0).append(["hello"])
    assert read(saved(book)).values.tolist() == ROWS[1:]
    book.copy_worksheet(book["Sheet"])
    with pytest.raises(ValueError, match="--sheet"):
        read(saved(book))
    assert read(saved(book), "--sheet", "sheet").values.tolist() == ROWS[1:]


def test_a_merged_cell_counts_in_each_row_and_a_merged_title_stays_a_title(read, book, saved):
    for cells in "A1:C1", "A4:A5", "B6:B7":
        book.active.merge_cells(cells)
    assert read(saved(book)).values.tolist() == ROWS[1:]


def test_a_formatted_cell_in_the_last_row_is_not_data(table, book, saved):
    book.active["A1048576"].number_format = "0.00"
    assert table(saved(book))[0].lines.tolist() == [4, 5, 6, 7]


def test_strict_open_xml_is_read(read, book, saved):
    old, new = "http://schemas.openxmlformats.org/", "http://purl.oclc.org/ooxml/"
    strict = [
        (old + "spreadsheetml/2006/main", new + "spreadsheetml/main"),
        (old + "officeDocument/2006/relationships", new + "officeDocument/relationships"),
    ]
    assert read(saved(book, *strict)).values.tolist() == ROWS[1:]


def test_a_formula_needs_its_value_if_its_column_is_used(read, book, saved):
    book.active["A5"] = "=A4*2"
    value = "</f><v />", "</f><v/>", "</f><v></v>"  # which depends on the XML library
    for changes in [], [(empty, "</f><v>0</v>") for empty in value]:
        with pytest.raises(ValueError, match=r"cell A5 .* formula with no value"):
            read(saved(book, *changes))
    assert read(saved(book), "--ignore", "size", named=True).y.tolist() == [1, 2, 3, 4]
    assert read(saved(book, *((empty, "</f><v>3</v>") for empty in value)))["size"][1] == 3


@pytest.mark.parametrize(
    ("cell", "days"),
    [(dt.timedelta(hours=36), 1.5), (dt.time(6), 0.25), (dt.datetime(1970, 1, 2, 12), 1.5)],
)
def test_dates_and_times_are_days(read, book, saved, cell, days):
    for row in range(4, 8):
        book.active.cell(row, 1, cell)
    assert read(saved(book))["size"].tolist() == [days] * 4


def test_a_spreadsheets_error_and_a_damaged_file_are_named(read, book, saved):
    book.active["A5"] = "#DIV/0!"
    with pytest.raises(ValueError, match="line 5 has '#DIV/0!'"):
        read(path := saved(book))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="not a readable workbook"):
        read(path)
