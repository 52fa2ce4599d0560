"""A file as rows of text cells."""

import csv
import io
import re
import warnings
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of preference; a space is any run of blanks
NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
PROBE_LINES = 200
WORKBOOKS, UNREADABLE = (".xlsx", ".xlsm"), (".xls", ".ods", ".numbers", ".parquet")


class Typed(str):
    """The text of a workbook's number, truth or date, which a new workbook gets back as it was."""

    value: Any

    def __new__(cls, value: Any) -> "Typed":
        text = super().__new__(cls, value)
        text.value = value
        return text


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_grid(path: Path, args: Namespace) -> tuple[list[Row], str]:
    """The rows that are not empty, and the separator."""
    if path.suffix.lower() in UNREADABLE:
        raise ValueError(f"{path} is a {path.suffix} file: save it as .xlsx or .csv")
    if path.suffix.lower() in WORKBOOKS:
        return _workbook(path, args.sheet), ","
    try:
        text = path.read_text(args.encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as text ({error}). Name its encoding with --encoding, such "
            "as cp1252 or utf-16"
        ) from None
    if "\0" in text:
        raise ValueError(f"{path} is not text in that encoding. Try --encoding utf-16")
    hint = re.match(r"sep=(.)\n", text)  # which Excel reads
    separator = NAMED_SEPARATORS.get(args.separator, args.separator) or (hint and hint[1])
    text = "\n" + text[hint.end() :] if hint else text
    if separator and len(separator) != 1:
        raise ValueError(
            f"--separator is {separator!r}, but it must be one character, 'tab' or 'space'"
        )
    separator = separator or _separator("\n".join(text.split("\n", PROBE_LINES)[:PROBE_LINES]))
    try:
        return _split(text, separator, strict=True), separator
    except csv.Error as error:
        raise ValueError(f"{path} has a broken quotation: {error}") from None


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    counts = Counter(len(row.cells) for row in rows)
    width = max(counts, key=lambda width: (counts[width], width), default=0)
    return width, counts[width] / max(len(rows), 1)


def _split(text: str, separator: str, strict: bool = False) -> list[Row]:
    lines: Any = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [Row(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    if strict and rows and rows[-1].cells[-1].count("\n") > 1:
        line = rows[-2].line if len(rows) > 1 else 0
        raise csv.Error(f"one that opens after line {line} never closes")
    return rows


def _separator(text: str) -> str:
    """The one that splits the most rows alike. Blanks are a last resort, since text holds them."""

    def merit(separator: str) -> tuple[bool, float]:
        try:
            rows = _split(text, separator)
        except csv.Error:
            return False, 0
        width, share = usual_width(rows)
        # A tab before the last of several numbers is only one more blank.
        blanks = separator == "\t" and re.search(r"\d  +-?\d", text)
        regular = width > 1 and share > 0.5 and not blanks
        if regular and separator == " ":
            return False, share * (len(rows[0].cells) >= width or share > 0.9)
        return regular, share * regular

    return max(SEPARATORS, key=merit)


def _workbook(path: Path, sheet: str | None) -> list[Row]:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            book = load_workbook(file, data_only=True)
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise ValueError(f"{path} is not a readable workbook: {error}") from None
    sheets = {s.title: rows for s in book.worksheets if (rows := _sheet(s))}
    chosen = [name for name in sheets if sheet is None or name.casefold() == sheet.casefold()]
    if len(chosen) != 1 and sheets:
        raise ValueError(f"{path} has data on the sheets {list(sheets)}. Choose one with --sheet")
    return sheets[chosen[0]] if sheets else []


def _sheet(sheet: Any) -> list[Row]:
    def text(value: Any) -> str:
        return "" if value is None else value if isinstance(value, str) else Typed(value)

    lines = enumerate(sheet.iter_rows(values_only=True), 1)
    rows = (Row(line, [*map(text, cells)]) for line, cells in lines)
    return [row for row in rows if "".join(row.cells).strip()]
