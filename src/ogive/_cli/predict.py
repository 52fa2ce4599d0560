"""ogive predict"""

import math
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import ogive
from ogive._io.files import replacing
from ogive._tables.columns import Column
from ogive._tables.frames import positions
from ogive._tables.labels import key
from ogive._tables.typed import Field, TypedTable
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from . import group_folder
from .arguments import ways_to_read
from .output import (
    check_ending,
    check_output,
    listed,
    print_json,
    print_notes,
    write_csv,
    write_workbook,
)
from .table import Table
from .workbook import MOST_EXACT

PARTS = ("predicted", "lower", "upper")
OUTSIDE = "outside_data"  # the column that names a row's inputs that are new to the model
MARGIN = 1e-6  # of an input's range, for the digits that a file loses


@dataclass
class Answers:
    """What is added to a table."""

    table: Table
    columns: dict[str, Array] = field(default_factory=dict)
    outside: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))  # by row
    numbers: dict[int, Array] = field(default_factory=dict)  # the columns that were read as such
    notes: list[str] = field(default_factory=list)


def run(args: Namespace) -> int:
    column, paths = (
        group_folder.read_index(args.model) if args.model.is_dir() else (None, {"": args.model})
    )
    if not paths:
        raise ValueError(f"{args.model} holds no models")
    # A model is read before the table, so that swapped arguments are reported as such.
    first = ogive.load(next(iter(paths.values())))
    check_output(
        args.output, args.table, args.model, args.model / group_folder.INDEX, *paths.values()
    )
    check_ending(args.output, "", ".csv", ".tsv", ".txt", ".xlsx")
    wanted = [c.name for c in first.columns if first.named and c.categories != ()]
    errors = []
    for flags, way in ways_to_read(args, first.reading):
        try:
            answers = _answers(Table(way, wanted), first, column, paths, args.level)
        except ValueError as error:
            errors.append(error)
            continue
        _write(args, answers)
        used = [f"read with {' '.join(flags)}, as in the fit"] if flags else []
        print_notes(dict.fromkeys(used + answers.table.notes + answers.notes))
        return 0
    raise errors[0]


def _answers(
    table: Table, first: ogive.Model, column: str | None, paths: dict[str, Path], level: float
) -> Answers:
    labels = table.labels(column) if column else [""] * len(table)
    parts, paths = positions(map(key, labels)), {key(label): p for label, p in paths.items()}
    if parts.keys().isdisjoint(paths):
        raise ValueError(f"no value in column {column!r} of {table.path} has a model")
    answers, unknown = Answers(table), []

    @cache  # groups mostly read their columns alike
    def read(name: str, kind: Column) -> Field:
        if kind.categories == ():  # an identifier, which the table need not have
            return Field(kind, np.full(len(table), None))
        field = table.cells.read(j := table.find(name), kind)
        if kind.categories is None and not field.column.unit:
            answers.numbers[j] = field.values
        return field

    for label, rows in parts.items():
        if label not in paths:
            unknown += rows
            answers.outside.update({row: [str(column)] for row in rows})
            continue
        model = ogive.load(paths[label]) if column else first
        names = _names(model, table)
        fields = [read(name, _kind(c, name)) for name, c in zip(names, model.columns, strict=True)]
        _predict(model, TypedTable(fields).rows(rows), rows, level, answers)
    for target in first.outputs:
        with suppress(ValueError):  # the observed values need not be there
            read(target.name, Column(target.name))
    if unknown:
        lines = listed(table.lines[sorted(unknown)])
        answers.notes.append(f"no model for the {column!r} of {lines}, left blank")
    if answers.outside:
        lines = listed(table.lines[sorted(answers.outside)])
        answers.notes.append(f"outside what the model has seen, as {OUTSIDE} shows: {lines}")
    return answers


def _kind(column: Column, name: str) -> Column:
    """Only what decides how a column's cells are read."""
    categories = column.categories and ("",)
    return Column(name, categories, dated=column.dated, notation=column.notation)


def _names(model: ogive.Model, table: Table) -> list[str]:
    if model.named:
        return [column.name for column in model.columns]
    if len(table.names) != len(model.columns):
        raise ValueError(
            f"the model has no column names, so {table.path} must have just its "
            f"{len(model.columns)} columns in order, but it has {len(table.names)}"
        )
    return list(table.names.values())


def _predict(
    model: ogive.Model, cells: TypedTable, rows: list[int], level: float, answers: Answers
) -> None:
    with collecting() as warnings:
        X = model.encode(cells)
        parts = [model.predict(cells), *model.predict_interval(cells, level)]
    answers.notes += map(str, warnings)
    for k, target in enumerate(model.outputs):
        for part, values in zip(PARTS, parts, strict=True):
            blank = np.full(len(answers.table), np.nan)
            column = answers.columns.setdefault(f"{target.name}_{part}", blank)
            column[rows] = values.reshape(len(rows), -1)[:, k]
    for j, name in enumerate(cells.columns):
        for k in np.flatnonzero(_outside(model, j, X[:, j])).tolist():
            answers.outside[rows[k]].append(name)


def _outside(model: ogive.Model, j: int, x: Array) -> Array:
    """Where input j is past its range, an unseen category, or unexpectedly missing."""
    column = model.columns[j]
    margin = MARGIN * (column.high - column.low or abs(column.high))
    beyond = (x < column.low - margin) | (x > column.high + margin)
    expected = column.categories == () or all(target.saw_missing(j) for target in model.targets)
    return beyond | (np.isnan(x) & (not expected))


def _typed(answers: Answers, j: int) -> Sequence[Any]:
    """A column for a workbook or JSON, which tell numbers from text. Text that the model did not
    read becomes numbers only if they would be written in just the same way."""
    cells = answers.table.columns[j]
    if j in answers.numbers:
        return [
            value if type(cell) is str and abs(value) < MOST_EXACT and not cell.isalpha() else cell
            for value, cell in zip(answers.numbers[j].tolist(), cells, strict=True)
        ]
    if answers.table.separator:
        with suppress(ValueError):
            values = [cell and (float(cell) if "." in cell else int(cell)) for cell in cells]
            if [*map(str, values)] == cells and all(len(cell) <= 15 for cell in cells):
                return values
    return cells


def _write(args: Namespace, answers: Answers) -> None:
    table, ending = answers.table, args.output and args.output.suffix.lower()
    added: dict[str, Sequence[Any]] = {
        name: ["" if math.isnan(value) else value for value in values.tolist()]
        for name, values in answers.columns.items()
    }
    added[OUTSIDE] = [", ".join(answers.outside.get(row, ())) for row in range(len(table))]
    names = _distinct([*table.names.values(), *added])
    header = [*(table.header[j] for j in table.names), *names[len(table.names) :]]

    def rows(typed: bool) -> list[Sequence[Any]]:
        own = (_typed(answers, j) if typed else table.columns[j] for j in table.names)
        return [header, *zip(*own, *added.values(), strict=True)]

    separator = "\t" if ending == ".tsv" else (table.separator or ",").replace(" ", ",")
    mark = "," if table.separator and (args.decimal == "," or table.cells.marks == {","}) else "."
    if ending == ".xlsx":
        with replacing(args.output) as draft:
            write_workbook(draft, rows(typed=True))
    elif args.output:
        with replacing(args.output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, rows(typed=False), separator, mark)
    elif not args.json:
        write_csv(sys.stdout, rows(typed=False), separator, mark)
    if args.json:
        records = (zip(names, row, strict=True) for row in rows(typed=True)[1:])
        print_json([{name: None if cell == "" else cell for name, cell in own} for own in records])


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_new"
        taken[name] = None
    return list(taken)
