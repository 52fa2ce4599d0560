"""The one typing of columns of cells, for a data frame's text and for a file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, filterfalse, takewhile
from typing import Any, NamedTuple

import numpy as np

from ogive._util.typing import Array

from .columns import Column
from .labels import labels
from .numerals import MARKS, number, plain_numbers
from .times import CLOCKS, DATE_ORDERS, moment, span
from .typed import Field

# A column with this share of numbers, or of dates, holds them, and its other cells are errors.
LEAST_SHARE = 0.6
PROBE_CELLS = 1000  # from which a column's kind, or a table's decimal mark, is judged
FIRST_CELLS = 20  # which decide between the kinds that a column is allowed to hold
_BLANKS = {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
MISSING_WORDS = _BLANKS | {"na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none", "<na>"}


class CellType(NamedTuple):
    """What a numeric column can hold. All of its cells must be in one of the notations."""

    name: str
    notations: tuple[str, ...]
    read: Callable[[Any, str], float | None]

    def holds(self, cell: Any) -> bool:
        return any(self.read(cell, notation) is not None for notation in self.notations)


NUMBERS = CellType("numbers", MARKS, number)
DATES = CellType("dates", DATE_ORDERS, moment)
DURATIONS = CellType("times", CLOCKS, span)
KINDS = NUMBERS, DATES, DURATIONS


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING_WORDS


def is_value(cell: Any) -> bool:
    """Whether it is a number, a date or a time, as opposed to a word."""
    return any(kind.holds(cell) for kind in KINDS)


@dataclass(frozen=True)
class Cells:
    """A table's columns of cells, each of which is text or a typed value. An empty one is "".

    Attributes
    ----------
    columns : mapping
        By position in the table.
    lines : ndarray or None
        Each row's line, if the table is a file. Errors then name lines and the command's flags.
    decimal, date_order : str or None
        The user's word on how to read 1.234 and 01/02/2024.
    semicolons : bool
        Whether those separate the cells, which hints at decimal commas.
    """

    columns: Mapping[int, Sequence[Any]]
    lines: Array | None = None
    decimal: str | None = None
    date_order: str | None = None
    semicolons: bool = False

    def infer(self, j: int, name: str) -> Field:
        """Column j as what its cells show it to be."""
        filled = [*filterfalse(is_missing, self.columns[j])]
        # They are sorted so that the order of the rows makes no difference.
        probe = sorted(filled, key=str)[:: len(filled) // PROBE_CELLS + 1]
        if any(isinstance(cell, complex | np.complexfloating) for cell in probe):
            raise ValueError(f"Complex data not supported: column {name!r} must hold real numbers")
        for kind in () if _are_codes(filled) else KINDS:
            if sum(map(kind.holds, probe)) >= LEAST_SHARE * len(probe):
                return self._numeric(j, Column(name), [kind])
        return self.read(j, Column(name, categories=()))

    def read(self, j: int, column: Column) -> Field:
        """Column j as what a model's column holds."""
        if column.categories is not None:
            return Field(column, labels(self.columns[j]))
        return self._numeric(j, column, [DATES] if column.dated else [NUMBERS, DURATIONS])

    def numeric(self, j: int, name: str) -> Field:
        """Column j as numbers, dates or times, such as a target must be."""
        return self._numeric(j, Column(name), KINDS)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks of the table's numbers that can be read in only one way."""
        texts = {
            c for cells in self.columns.values() for c in cells[:PROBE_CELLS] if type(c) is str
        }
        fitting = ([mark for mark in MARKS if number(text, mark) is not None] for text in texts)
        return {marks[0] for marks in fitting if len(marks) == 1}

    def _numeric(self, j: int, column: Column, kinds: Sequence[CellType]) -> Field:
        filled = [not is_missing(cell) for cell in self.columns[j]]
        cells, rows = [*compress(self.columns[j], filled)], np.flatnonzero(filled)
        kind = max(kinds, key=lambda kind: sum(map(kind.holds, cells[:FIRST_CELLS])))
        given = self.date_order if kind is DATES else None
        readings = {
            way: _leading(kind, cells, way) for way in ([given] if given else kind.notations)
        }
        if (k := max(map(len, readings.values()))) < len(cells):
            k = next((k for k, cell in enumerate(cells) if not kind.holds(cell)), k)
            raise self._error(
                f"column {column.name!r} must hold {kind.name}"
                f"{f' in the order {given}' if given else ''}, all written alike, but "
                f"{self._place(rows[k])} has {str(cells[k])!r}",
                "Correct or empty that cell. For labels, give an input a categorical type, "
                "or a target to HierarchicalClassifier",
                "Correct it, read it as missing with --missing, leave the line out with "
                "--skip-lines, or for an input use --categorical or --ignore",
            )
        whole = {way: read for way, read in readings.items() if len(read) == len(cells)}
        notation, values = self._settled(column, kind, whole, cells, rows)
        spread = np.full(len(filled), np.nan)
        spread[rows] = values
        dated, duration = kind is DATES, kind is DURATIONS
        return Field(replace(column, dated=dated, duration=duration, notation=notation), spread)

    def _settled(
        self,
        column: Column,
        kind: CellType,
        readings: dict[str, Array],
        cells: list[Any],
        rows: Array,
    ) -> tuple[str | None, Array]:
        """Of the notations that read every cell, the right one and its values. The notation is
        None if it makes no difference here."""
        (first, values), *others = readings.items()
        if not others:
            return first, values
        if not (differs := np.ptp([*readings.values()], axis=0) > 0).any():
            return self.decimal if kind is NUMBERS else None, values
        cell = cells[k := int(differs.argmax())]
        if kind is NUMBERS:
            flag, chosen = "--decimal", self.decimal or self._likely_mark(cell, column.notation)
            options = [f"{read[k]:.15g}" for read in readings.values()]
        else:
            # 31/01/24 could start with its year, but only ISO's dashes make that likely.
            likely = [order for order in readings if order != "ymd" or "/" not in cell]
            flag, chosen = "--date-order", column.notation or (None if likely[1:] else likely[0])
            options = [str(np.datetime64(int(read[k] // 1), "D")) for read in readings.values()]
        if chosen in readings:
            return chosen, readings[chosen]
        raise self._error(
            f"{cell!r} in column {column.name!r}, {self._place(rows[k])}, could be "
            + " or ".join(dict.fromkeys(options)),
            f"Convert the column to {kind.name} first",
            "Say which with " + " or ".join(f"{flag} {way}" for way in readings),
        )

    def _likely_mark(self, cell: str, remembered: str | None) -> str | None:
        """For a cell such as 1.234, the decimal mark that the fit or the other cells bear out."""
        if remembered in MARKS:
            return remembered if remembered in self.marks or not self.marks else None
        if "," in cell:
            return next(iter(self.marks)) if len(self.marks) == 1 else None
        # Beside decimal commas, a point may group thousands or be the habit of another source.
        return "." if self.marks == {"."} or not (self.marks or self.semicolons) else None

    def _place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def _error(self, fault: str, in_python: str, in_the_command: str) -> ValueError:
        return ValueError(f"{fault}. {in_python if self.lines is None else in_the_command}")


def _are_codes(cells: Sequence[Any]) -> bool:
    """Whole numbers are labels if some have a leading zero, as 007 has."""
    whole = all(str(cell).strip().isdigit() for cell in cells)
    return whole and any(re.match(r"\s*0\d", str(cell)) for cell in cells)


def _leading(kind: CellType, cells: Sequence[Any], notation: str) -> Array:
    """The cells' values in this notation, up to the first that has none."""
    if kind is NUMBERS and (plain := plain_numbers(cells, notation)) is not None:
        return plain
    values = (kind.read(cell, notation) for cell in cells)
    return np.array([*takewhile(lambda value: value is not None, values)], float)
