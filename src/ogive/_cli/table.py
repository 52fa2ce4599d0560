"""A file as named columns. Where it can be read in two ways, the error names the deciding flag."""

import re
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._tables import labels
from ogive._tables.cells import Cells
from ogive._util.typing import Array

from .layout import split_rows
from .output import abridged, listed
from .text_file import PROBE_LINES, Row, is_read, read_text
from .workbook import WORKBOOKS, Uncomputed, read_sheet

UNREADABLE = (".numbers", ".parquet")


def _key(name: Any) -> str:
    return re.sub(r"[\s_-]+", " ", labels.key(str(name))).strip().casefold()


class Table:
    """A file's cells, as they were written.

    Attributes
    ----------
    header, columns : list
        Each column's first cell, and its others.
    names : dict
        By position, for the columns that are not wholly empty. One with no name is "column N".
    cells : Cells
        Which types the columns.
    separator : str or None
        None for a workbook.
    """

    def __init__(self, args: Namespace, wanted: Sequence[str]) -> None:
        """The `wanted` names tell which of a workbook's sheets is the table."""
        self.path = args.table
        rows, self.separator = _read(args, wanted)
        self.header, rows, prose = split_rows(rows, self.separator, args)
        self.notes = [f"Passed over, as comments: {listed(prose)}."] if prose else []
        self.lines = np.array([row.line for row in rows])
        self.columns = [
            [cells[j] if j < len(cells) else "" for _, cells in rows]
            for j in range(len(self.header))
        ]
        self.names = {
            j: " ".join(str(name).split()) or f"column {j + 1}"
            for j, name in enumerate(self.header)
            if str(name).strip() or any(str(cell).strip() for cell in self.columns[j])
        }
        cells = {j: _blanked(self.columns[j], args.missing) for j in self.names}
        self.cells = Cells(cells, self.lines, args.decimal, args.date_order, self.separator == ";")

    def __len__(self) -> int:
        return len(self.lines)

    def find_all(self, name: str) -> list[int]:
        """The columns with this name or, failing that, with it in another case or spacing, or
        behind a comment's mark."""
        for key in str, _key, lambda name: _key(name).lstrip("#%!/ "):
            if found := [j for j, own in self.names.items() if key(own) == key(name)]:
                return found
        names = abridged([*map(repr, self.names.values())], 30)
        raise ValueError(f"{self.path} has no column {name!r}. Its columns are {names}")

    def find(self, name: str) -> int:
        """The one column with this name, whose cells are about to be used."""
        j, *others = self.find_all(name)
        if others:
            raise ValueError(
                f"{self.path} has two columns named {name!r}. Rename one, or if neither is needed "
                "for a fit, use --ignore"
            )
        if Uncomputed in (types := [*map(type, self.columns[j])]):
            from openpyxl.utils import get_column_letter

            raise ValueError(
                f"cell {get_column_letter(j + 1)}{self.lines[types.index(Uncomputed)]} of "
                f"{self.path} has a formula with no value. Open the file in a spreadsheet and "
                "save it, which computes the values"
            )
        return j

    def labels(self, name: str) -> Array:
        """A column as text, in one Unicode form for each value, with "" for an empty cell."""
        texts = [text or "" for text in labels.labels(self.cells.columns[self.find(name)])]
        forms = {labels.key(text): text for text in sorted(set(texts), reverse=True)}
        return np.array([forms[labels.key(text)] for text in texts], object)


def _blanked(cells: list[Any], missing: list[str]) -> list[Any]:
    return ["" if str(cell).strip() in missing else cell for cell in cells] if missing else cells


def _read(args: Namespace, wanted: Sequence[str]) -> tuple[list[Row], str | None]:
    path, ending = args.table, args.table.suffix.lower()
    if ending in UNREADABLE:
        raise ValueError(f"{path} is a {ending} file: save it as .xlsx or .csv")
    kind = "a workbook" if ending in WORKBOOKS else "text"
    for flag in ("separator", "encoding") if ending in WORKBOOKS else ("sheet",):
        if getattr(args, flag):
            raise ValueError(f"--{flag} does not apply to {path}, which is {kind}")
    if ending not in WORKBOOKS:
        return read_text(path, args)

    def is_table(rows: list[Row]) -> bool:
        keys = set(map(_key, wanted))
        return any(
            row.n_filled > 1 and keys <= {*map(_key, row.cells)} for row in rows[:PROBE_LINES]
        )

    return [row for row in read_sheet(path, args.sheet, is_table) if is_read(row.line, args)], None
