"""A file as named columns. Where it can be read in two ways, the error names the deciding flag."""

import re
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ogive._tables import labels
from ogive._tables.cells import Cells
from ogive._tables.frames import positions
from ogive._util.typing import Array

from .header_search import split_rows
from .output import abridged, listed
from .text_file import Row, is_filled, is_read, read_text
from .workbook import WORKBOOKS, Uncomputed, read_sheet


def _key(name: Any) -> str:
    return re.sub(r"[\s_-]+", " ", labels.key(str(name))).strip().casefold()


def _bare(name: Any) -> str:
    return _key(name).lstrip("#%!/ ")


# For comparing names, the strictest first.
KEYS: list[Callable[[Any], str]] = [str, _key, _bare]


def _spanned(text: str, names: Mapping[int, Any]) -> list[int]:
    """The columns in a range FIRST..LAST, or those that match a pattern with * for any text."""
    if "*" in text:
        pattern = re.compile(".*".join(map(re.escape, text.split("*"))))
        return [j for j, name in names.items() if pattern.fullmatch(str(name).strip())]
    for dots in re.finditer(r"(?=\.\.)", text):
        ends = text[: dots.start()], text[dots.start() + 2 :]
        for key in KEYS if all(ends) else ():
            first, last = ([j for j, own in names.items() if key(own) == key(e)] for e in ends)
            if first and last:
                low, high = sorted([first[0], last[-1]])
                return [j for j in names if low <= j <= high]
    return []


def selected(text: str, names: Mapping[int, str], owner: object) -> list[int]:
    """Among a model's outputs, those that a name, a range or a pattern stands for."""
    for key in KEYS:
        if found := [k for k, name in names.items() if key(name) == key(text)]:
            return found[:1]
    if found := _spanned(text, names):
        return found
    known = abridged([*map(repr, names.values())], 12, last=True)
    raise ValueError(f"{owner} does not predict {text!r}. It predicts {known}")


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
    has_other_lines : bool
        Whether the file has more than the header and the rows, such as a title or comments.
    """

    def __init__(self, args: Namespace, wanted: Sequence[str]) -> None:
        """The `wanted` names tell the header from a title, and the table from other sheets."""

        def has_names(row: Row) -> bool:
            bare, cells = {*map(_bare, row.cells)}, dict(enumerate(row.cells))
            return bool(wanted) and all(_bare(w) in bare or _spanned(w, cells) for w in wanted)

        self.path = args.table
        rows, self.separator = _read(args, has_names)
        n_lines = len(rows)
        self.header, rows, prose = split_rows(rows, has_names, self.separator, args)
        self.notes = [f"Passed over, as comments: {listed(prose)}."] if prose else []
        self.has_other_lines = bool(args.skip_lines) or n_lines > len(rows) + 1
        self.lines = np.array([row.line for row in rows])
        width = len(self.header)
        flat = [cell for _, cells in rows for cell in [*cells, *[""] * width][:width]]
        self.columns = [flat[j::width] for j in range(width)]
        self.names = {
            j: " ".join(str(name).split()) or f"column {j + 1}"
            for j, name in enumerate(self.header)
            if is_filled(name) or any(map(is_filled, self.columns[j]))
        }
        cells = {j: _blanked(self.columns[j], args.missing) for j in self.names}
        self.cells = Cells(cells, self.lines, args.decimal, args.date_order, self.separator == ";")
        self._indexes = [positions(map(key, self.names.values())) for key in KEYS]
        self._places = list(self.names)

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, name: str) -> bool:
        return _bare(name) in self._indexes[-1]

    def select(self, text: str, used: bool = True) -> list[int]:
        """The columns that a name, a range or a pattern stands for. If they are not to be `used`,
        a name may be that of several."""
        spanned = [] if self.has(text) else _spanned(text, self.names)
        if not used:
            return spanned or self.find_all(text)
        return [self.find(self.names[j]) for j in spanned] or [self.find(text)]

    def find_all(self, name: str) -> list[int]:
        """The columns with this name or, failing that, with it in another case or spacing, or
        behind a comment's mark."""
        for key, index in zip(KEYS, self._indexes, strict=True):
            if found := index.get(key(name)):
                return [self._places[k] for k in found]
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
                f"{self.path} has a formula with no value. Open it in a spreadsheet and save it"
            )
        return j

    def labels(self, name: str) -> Array:
        """A column as text, in one Unicode form for each value, with "" for an empty cell."""
        texts = [text or "" for text in labels.labels(self.cells.columns[self.find(name)])]
        forms = {labels.key(text): text for text in sorted(set(texts), reverse=True)}
        return np.array([forms[labels.key(text)] for text in texts], object)


def _blanked(cells: list[Any], missing: list[str]) -> list[Any]:
    return ["" if str(cell).strip() in missing else cell for cell in cells] if missing else cells


def _read(args: Namespace, has_names: Callable[[Row], bool]) -> tuple[list[Row], str | None]:
    workbook = args.table.suffix.lower() in WORKBOOKS
    for flag in ("separator", "encoding") if workbook else ("sheet",):
        if getattr(args, flag):
            kind = "a workbook" if workbook else "text"
            raise ValueError(f"--{flag} does not apply to {args.table}, which is {kind}")
    if not workbook:
        return read_text(args.table, args)
    rows = read_sheet(args.table, args.sheet, has_names)
    return [row for row in rows if is_read(row.line, args)], None
