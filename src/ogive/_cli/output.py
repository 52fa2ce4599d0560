"""What the commands write: never over their input, and never half a file."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from ogive._tables.cells import NUMBERS
from ogive._util import checks

# How a formula starts. The commonest negative numbers are ruled out here, which is quicker.
FORMULA = re.compile(r" *(?!-\d+([.,]\d+)?(e[-+]\d+)?\Z)[-=+@\t\r]", re.ASCII)
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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


def abridged(items: Any, most: int, last: bool = False) -> str:
    """The first few and, if asked, the last."""
    if len(items) > most:
        items = [*items[: most - 1], "...", items[-1]] if last else [*items[:most], "..."]
    return ", ".join(map(str, items))


def listed(lines: Any) -> str:
    more = f" and {len(lines) - 10:,} more" * (len(lines) > 10)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:10]))}{more}"


def on_terminal() -> bool:
    return sys.stderr.isatty()


def print_json(value: Any) -> None:
    """Dates and times, which JSON lacks, are written as text."""
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


def print_notes(notes: Iterable[object]) -> None:
    for note in notes:
        print("ogive:", note, file=sys.stderr)


def write_csv(file: TextIO, rows: Sequence[Sequence[Any]], separator: str, mark: str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def cell(value: Any) -> str:
        if not isinstance(value, str):
            return repr(value).replace(".", mark) if isinstance(value, float) else str(value)
        formula = FORMULA.match(value) and value.strip("- ") and not NUMBERS.holds(value)
        return "'" + value if formula else value

    plain = csv.writer(file, delimiter=separator, lineterminator="\n")
    # Before Python 3.13, the writer leaves a carriage return unquoted, where it would end the row.
    quoting = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [c if type(c) is str and c[:1].isalnum() else cell(c) for c in row]
        (quoting if "\r" in "".join(cells) else plain).writerow(cells)


def write_workbook(path: Path, rows: Sequence[Sequence[Any]], title: str = "predictions") -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    _check_fits_a_sheet(rows)
    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)

    def cell(value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith(("=", "#"))):
            return None if value == "" else value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # never a formula or an error
        return text

    archive = io.BytesIO()
    try:
        for row in rows:
            sheet.append([cell(value) for value in row])
        book.save(archive)
    except OSError:
        # Left open, the sheet's temporary file would fail again at exit, with a traceback.
        with suppress(Exception):
            sheet.close()
        raise
    path.write_bytes(archive.getvalue())


def _check_fits_a_sheet(rows: Sequence[Sequence[Any]]) -> None:
    if len(rows) > MAX_SHEET_ROWS or len(rows[0]) > MAX_SHEET_COLUMNS:
        raise ValueError(
            f"a sheet holds at most {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns. "
            "Write a .csv file"
        )
    for number, row in enumerate(rows, 1):
        for name, text in zip(rows[0], row, strict=True):
            if not isinstance(text, str):
                continue
            if illegal := NOT_IN_XML.search(text):
                found = f"the character U+{ord(illegal[0]):04X}"
            elif len(text) > MAX_CELL_CHARACTERS:
                found = f"more than {MAX_CELL_CHARACTERS:,} characters"
            else:
                continue
            raise ValueError(
                f"row {number} of column {name!r} has {found}, which a workbook's cell cannot "
                "hold. Write a .csv file"
            )
