"""A workbook's sheet as rows of cells."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError

from .text_file import PROBE_ROWS, Row, is_filled

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_EXACT = 1e15  # past which a whole number would lose digits


class Uncomputed(str):
    """A formula that was saved without its value, as programs other than spreadsheets do."""


def read_sheet(path: Path, sheet: str | None, has_names: Callable[[Row], bool]) -> list[Row]:
    """The rows that are not empty. Unless the sheet is named, it is the one that has the table."""
    data, ending = path.read_bytes(), path.suffix.lower()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [n for n in book.sheet_names if sheet is None or n.casefold() == sheet.casefold()]
        sheets = {name: rows for name in names if (rows := _rows(book, name, data, ending))}
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"{path} is not a readable workbook: {error}") from None
    tops = {name: [r for r in rows[:PROBE_ROWS] if r.n_filled > 1] for name, rows in sheets.items()}
    chosen = [name for name, top in tops.items() if len(sheets) == 1 or any(map(has_names, top))]
    if not names or (sheets and len(chosen) != 1):
        raise ValueError(f"{path} has the sheets {book.sheet_names}. Choose one with --sheet")
    return sheets[chosen[0]] if sheets else []


def _rows(book: CalamineWorkbook, name: str, data: bytes, ending: str) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=ending != ".ods")
    cells: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = {k: [*map(_plain, row)] for k, row in enumerate(cells) if row.count("") < len(row)}
    # calamine does not say where the merged cells of an .ods file are.
    if ending == ".ods" and re.search(rb'rows-spanned="(?!1")', _part(data, "content.xml")):
        raise CalamineError("its merged cells can be read only if it is saved as .xlsx")
    for (top, left), (bottom, right) in [] if ending == ".ods" else sheet.merged_cell_ranges:
        if left < len(first := rows.get(top, [])):
            # A title over several columns stays one cell, so that it is not taken for names.
            among_data = Row(0, first[:left] + first[left + 1 :]).has_value
            stop = min(right + 1, len(first)) if among_data else left + 1
            for k in filter(rows.get, range(top, bottom + 1)):
                rows[k][left:stop] = [first[left]] * (stop - left)
    for k, j, formula in _uncomputed(data, name) if ending in (".xlsx", ".xlsm") else ():
        row = rows.setdefault(k, [""] * len(cells[0] if cells else []))
        row += [""] * (j + 1 - len(row))
        row[j] = Uncomputed(formula)
    return [Row(k + 1, row) for k, row in sorted(rows.items()) if any(map(is_filled, row))]


def _part(data: bytes, name: str) -> bytes:
    return zipfile.ZipFile(io.BytesIO(data)).read(name)


def _plain(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < MOST_EXACT:
        return int(cell)
    return cell.value if isinstance(cell, CellError) else cell


def _uncomputed(data: bytes, name: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each formula with no value, which calamine reads as empty."""
    book = ElementTree.fromstring(_part(data, "xl/workbook.xml"))
    (own,) = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    (link,) = (value for key, value in own.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_part(data, "xl/_rels/workbook.xml.rels"))
    part = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    xml = _part(data, part[1:] if part.startswith("/") else f"xl/{part}")
    if not re.search(rb"[/:]f>", xml):
        return
    formulas = ElementTree.fromstring(xml).findall(".//{*}c[@r][{*}f]")
    # XlsxWriter gives every formula the value 0, and asks for them to be computed on loading.
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    zeros = stale and all(cell.findtext("{*}v") == "0" for cell in formulas)
    for cell in formulas:
        value = cell.findtext("{*}v")
        if zeros or value is None or (not value and cell.get("t") != "str"):
            from openpyxl.utils.cell import coordinate_to_tuple  # which is slow to import

            row, column = coordinate_to_tuple(cell.attrib["r"])
            yield row - 1, column - 1, f"={cell.findtext('{*}f')}"
