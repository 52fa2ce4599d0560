"""What the commands write: never over their input, and never half a file."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from ogive._util import checks

from .grid import Typed
from .numerals import is_number

GROUP_INDEX = "groups.json"  # in the folder of a fit by group: the column, and each value's file
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_SHEET_ROWS = 1_048_576


def check_output(output: Path | None, *inputs: Path, folder: bool = False) -> None:
    """Refuse a bad destination before any work is done."""
    if output is None:
        return
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is an input of this command. Choose another --output")
    if not output.resolve().parent.is_dir():
        raise ValueError(f"cannot write {output}: the folder {output.parent} does not exist")
    if output.exists() and output.is_dir() != folder:
        kind = "folder" if folder else "file"
        raise ValueError(f"--output must be a {kind}, but {output} is not")


def check_ending(output: Path | None, *endings: str) -> None:
    if output:
        checks.one_of(output.suffix.lower(), "the ending of --output", endings)


def abridged(items: Any, most: int) -> str:
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)


def listed(lines: Any) -> str:
    return f"line{'s' * (len(lines) > 1)} {abridged(lines, 10)}"


def on_terminal() -> bool:
    return sys.stderr.isatty()


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def write_csv(file: TextIO, rows: Iterable[Sequence[Any]], separator: str, mark: str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def cell(value: Any) -> str:
        if not isinstance(value, str):
            return "" if value is None else repr(value).replace(".", mark)
        formula = value.lstrip(" ").startswith(FORMULA_STARTS)
        return "'" + value if formula and value.strip("- ") and not is_number(value) else value

    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerows(map(cell, row) for row in rows)


def write_workbook(path: Path, rows: Sequence[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(rows) > MAX_SHEET_ROWS:
        raise ValueError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows. Write a .csv file")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if isinstance(value, Typed):
            return value.value
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value))
        text.data_type = "s"  # never a formula
        return text if value else None

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)
