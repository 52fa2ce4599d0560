"""ogive predict"""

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
from .arguments import class_column, ways_to_read
from .held_out_scores import LEVEL
from .output import (
    check_ending,
    check_output,
    listed,
    print_json,
    print_notes,
    write_csv,
    write_workbook,
)
from .saved_model import input_columns, input_kind, is_curve
from .table import Table
from .workbook import MOST_EXACT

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
            answers = _answers(Table(way, wanted), first, column, paths, args)
        except ValueError as error:
            errors.append(error)
            continue
        _write(args, answers)
        used = [f"read with {' '.join(flags)}, as in the fit"] if flags else []
        print_notes(dict.fromkeys(used + answers.table.notes + answers.notes))
        return 0
    raise errors[0]


def _answers(
    table: Table, first: ogive.Model, column: str | None, paths: dict[str, Path], args: Namespace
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
        names = input_columns(model, table)
        fields = [
            read(name, input_kind(c, name)) for name, c in zip(names, model.columns, strict=True)
        ]
        _predict(model, TypedTable(fields).rows(rows), rows, args, answers)
    for name in () if first.classes else filter(table.has, (own.name for own in first.outputs)):
        with suppress(ValueError):  # the observed values need not be numbers
            read(name, Column(name))
    if unknown:
        lines = listed(table.lines[sorted(unknown)])
        answers.notes.append(f"no model for the {column!r} of {lines}, left blank")
    if answers.outside:
        lines = listed(table.lines[sorted(answers.outside)])
        answers.notes.append(f"outside what the model has seen, as {OUTSIDE} shows: {lines}")
    return answers


def _predict(
    model: ogive.Model, cells: TypedTable, rows: list[int], args: Namespace, answers: Answers
) -> None:
    with collecting() as warnings:
        X = model.encode(cells)
        columns = _columns(model, cells, args)
    answers.notes += map(str, warnings)
    for name, values in columns.items():
        answers.columns.setdefault(name, np.full(len(answers.table), "", object))[rows] = values
    for j, name in enumerate(cells.columns):
        for k in np.flatnonzero(_outside(model, j, X[:, j])).tolist():
            answers.outside[rows[k]].append(name)


def _columns(model: ogive.Model, cells: TypedTable, args: Namespace) -> dict[str, Array]:
    """What is added for these rows, by its name."""
    shape, columns = (len(cells), len(model.outputs)), {}
    parts = {"_predicted": model.predict(cells).reshape(shape)}
    if args.level or not model.classes:
        bounds = model.predict_interval(cells, args.level or LEVEL)
        parts |= {"_lower": bounds[0].reshape(shape), "_upper": bounds[1].reshape(shape)}
    if args.quantiles:
        quantiles = model.predict_quantiles(cells, args.quantiles).reshape(*shape, -1)
        parts |= {f"_q{level}": quantiles[..., k] for k, level in enumerate(args.quantiles)}
    names = [output.name for output in model.outputs]
    if model.classes:
        target, chances = class_column(model.reading), parts.pop("_predicted")
        columns[f"{target}_predicted"] = np.array(model.classes, object)[chances.argmax(axis=1)]
        names, parts = [f"{target}_probability_{name}" for name in names], {"": chances} | parts
    pairs = [(k, part) for k in range(len(names)) for part in parts]
    if is_curve(model):  # so that a range of columns is one curve
        pairs = [(k, part) for part in parts for k in range(len(names))]
    return columns | {names[k] + part: parts[part][:, k] for k, part in pairs}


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
    added: dict[str, Sequence[Any]] = {name: own.tolist() for name, own in answers.columns.items()}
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
