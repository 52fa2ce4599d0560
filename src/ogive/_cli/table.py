"""A file as named columns. Where it can be read in two ways, the error names the deciding flag."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ogive._tables.frames import NUMERIC_SHARE, days, label
from ogive._util.typing import Array

from .grid import Row, read_grid, usual_width
from .numerals import MARKS, is_code, is_missing, is_number, leading_values, readings
from .output import abridged

PROBE_ROWS, FOOTER_ROWS = 200, 6
TOTALS = re.compile(
    r"(grand |sub)?totals?|sum|average|avg|mean|median|(std|standard) ?dev\w*|stdev", re.IGNORECASE
)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class Table:
    """The cells stay text until a column is asked for."""

    def __init__(self, args: Namespace) -> None:
        self.path, self.args = args.table, args
        rows, self.separator = read_grid(self.path, args)
        skipped = set(args.skip_lines)
        header, rows = self._split_header([row for row in rows if row.line not in skipped])
        rows = self._without_footer(rows, len(header))
        if not rows:
            raise ValueError(f"{self.path} has no rows of data")
        for line, cells in rows:
            if "".join(cells[len(header) :]).strip():
                raise ValueError(
                    f"line {line} of {self.path} has {len(cells)} cells, but the header has "
                    f"{len(header)}. Check its quotes, --separator and --header-row"
                )
        self.lines = np.array([row.line for row in rows])
        self.columns: dict[str, list[str]] = {}
        self.unnamed = []
        self._read: dict[str, list[Array]] = {}
        for j, name in enumerate(" ".join(cell.split()) for cell in header):
            column = [cells[j] if j < len(cells) else "" for _, cells in rows]
            if name in self.columns:
                raise ValueError(f"{self.path} has two columns named {name!r}. Rename one")
            if not name and "".join(column).strip():
                self.unnamed.append(name := f"column {j + 1}")
            if name:
                self.columns[name] = column
        self._check_short_rows(rows, len(header))

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str:
        """The column with this name, in any letter case."""
        if name in self.columns:
            return name
        found = [column for column in self.columns if _key(column) == _key(name)]
        if len(found) != 1:
            names = abridged([*map(repr, self.columns)], 30)
            problem = "more than one column like" if found else "no column"
            raise ValueError(f"{self.path} has {problem} {name!r}. Its columns are {names}")
        return found[0]

    def is_numeric(self, name: str) -> bool:
        cells = self._cells(name)
        digits = all(cell.strip().isdigit() or is_missing(cell) for cell in cells)
        if digits and any(map(is_code, set(cells))):
            return False
        if len(self) in map(len, self._readings(name)):
            return True
        counts = Counter(cell for cell in cells if not is_missing(cell))
        numbers = sum(count for cell, count in counts.items() if is_number(cell))
        return numbers >= NUMERIC_SHARE * counts.total()

    def labels(self, name: str) -> list[str | None]:
        return [label(cell) for cell in self._cells(name)]

    def numbers(self, name: str) -> Array:
        """A column's values, with NaN for a missing value."""
        cells, (point, comma) = self._cells(name), self._readings(name)
        longer = max(point, comma, key=len)
        if len(longer) < len(self):
            if all(
                is_missing(cell) or (not is_number(cell) and days(cell.strip())) for cell in cells
            ):
                return np.array([days(cell.strip()) for cell in cells], float)
            words = (k for k, cell in enumerate(cells) if not (is_missing(cell) or is_number(cell)))
            row = next(words, len(longer))
            raise ValueError(
                f"column {name!r} must hold numbers, all written alike, but line {self.lines[row]} "
                f"has {cells[row]!r}. Correct it, read it as missing with --missing, leave the "
                "line out with --skip-lines, or for an input use --categorical or --ignore"
            )
        if len(point) != len(comma) or np.array_equal(point, comma, equal_nan=True):
            return longer
        row = int(np.argmax(np.abs(point - comma) > 0))
        mark = self.args.decimal or self._likely_mark(cells[row])
        if not mark:
            raise ValueError(
                f"{cells[row]!r} in column {name!r}, line {self.lines[row]}, could be "
                f"{point[row]:g} or {comma[row]:g}. Give the decimal mark with --decimal . "
                "or --decimal ,"
            )
        return point if mark == "." else comma

    def frame(self, numeric: dict[str, bool]) -> Any:
        """The columns with these names, each as numbers or as categories."""
        import pandas as pd

        def values(name: str, as_numbers: bool) -> Any:
            return self.numbers(name) if as_numbers else pd.Categorical(self.labels(name))

        return pd.DataFrame({name: values(self.find(name), flag) for name, flag in numeric.items()})

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks of the numbers that can be read in only one way."""
        pairs = {
            tuple(v is None for v in readings(cell))
            for cells in self.columns.values()
            for cell in cells[: 10 * PROBE_ROWS]
        }
        return {MARKS[pair.index(False)] for pair in pairs if sum(pair) == 1}

    def _likely_mark(self, cell: str) -> str | None:
        """For a cell such as 1.234, the decimal mark that the rest of the file bears out."""
        if "," in cell:
            return next(iter(self.marks)) if len(self.marks) == 1 else None
        # Beside decimal commas, a point may group thousands or be the habit of another source.
        return "." if self.marks == {"."} or not (self.marks or self.separator == ";") else None

    def _cells(self, name: str) -> list[str]:
        cells, missing = self.columns[name], set(self.args.missing)
        return ["" if cell.strip() in missing else cell for cell in cells] if missing else cells

    def _readings(self, name: str) -> list[Array]:
        """A column with each decimal mark, as far as it can be read that way."""
        if name not in self._read:
            self._read[name] = [leading_values(self._cells(name), mark) for mark in MARKS]
        return self._read[name]

    def _split_header(self, rows: list[Row]) -> tuple[list[str], list[Row]]:
        """Titles above the header are passed over: they fill few of the table's columns."""
        if not rows:
            raise ValueError(f"{self.path} is empty")
        if self.args.header_row is not None:
            rows = [row for row in rows if row.line >= self.args.header_row] or rows[-1:]
            return rows[0].cells, rows[1:]
        width = usual_width(rows)[0]
        filled = [_n_filled(row.cells) for row in rows[:PROBE_ROWS]]
        start = next(k for k, count in enumerate(filled) if count > max(filled) / 2)
        if self.args.no_header:
            return [str(j + 1) for j in range(width)], rows[start:]

        def all_text(row: Row) -> bool:
            return not any(map(is_number, row.cells))

        # A title may itself hold separators, and then a fuller row of text follows it.
        while (
            start + 2 < len(filled)
            and all_text(rows[start + 1])
            and filled[start + 1] > filled[start]
            and len(rows[start].cells) != width
        ):
            start += 1
        header, body = rows[start].cells, rows[start + 1 :]
        numeric = [
            name
            for j, name in enumerate(header)
            if sum(is_number(cells[j]) for _, cells in body[:PROBE_ROWS] if j < len(cells))
            > len(body[:PROBE_ROWS]) / 2
        ]
        if any(map(is_number, numeric)) and all(
            is_number(name) or is_missing(name) for name in numeric
        ):
            line = rows[start].line
            raise ValueError(
                f"{self.path} seems to have no header: line {line} holds numbers. Use --no-header, "
                f"which names the columns 1 to {width}, or --header-row {line} if they are names"
            )
        return header, body

    def _without_footer(self, rows: list[Row], width: int) -> list[Row]:
        if self.args.skip_footer is not None:
            return rows[: max(len(rows) - self.args.skip_footer, 0)]
        # A line of prose, with no separator in it, cannot be a row.
        while rows and width > 1 and len(rows[-1].cells) == 1 and not is_number(rows[-1].cells[0]):
            rows = rows[:-1]
        firsts = [row.cells[0].strip(" :.") for row in rows]
        for back in range(min(FOOTER_ROWS, len(rows)), 0, -1):
            if TOTALS.fullmatch(firsts[-back]) and firsts.count(firsts[-back]) == 1:
                raise ValueError(
                    f"line {rows[-back].line} of {self.path} starts with {firsts[-back]!r}, "
                    f"so the data may end before it. Say so with --skip-footer {back}, or keep "
                    "every row with --skip-footer 0"
                )
        return rows

    def _check_short_rows(self, rows: list[Row], width: int) -> None:
        """Between blanks an empty cell leaves no trace, so the later ones would shift."""
        short = [row for row in rows if len(row.cells) < width]
        if short and (self.separator == " " or len(short) == len(rows) > 1):
            raise ValueError(
                f"line {short[0].line} of {self.path} has {len(short[0].cells)} cells, but the "
                f"header has {width}. Mark each missing value with ?, or check --separator and "
                "--header-row"
            )


def _n_filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
