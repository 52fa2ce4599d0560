"""Reading a table for a model that was saved earlier."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from ogive._model.head import Separate
from ogive._model.model import Model
from ogive._tables.columns import Column
from ogive._tables.labels import key, labels
from ogive._tables.missing_codes import USUAL_CODES, codes_for
from ogive._tables.typed import Field, TypedTable
from ogive._util.typing import Array

from .arguments import class_column, ways_to_read
from .numeric_rows import Data
from .output import listed
from .table import Table


def is_curve(model: Model) -> bool:
    """Whether it has many outputs that follow from a few fitted ones."""
    return not (isinstance(model.head, Separate) or model.classes or model.flat)


def input_kind(column: Column, name: str) -> Column:
    """Only what decides how a column's cells are read."""
    categories = column.categories and ("",)
    return Column(name, categories, dated=column.dated, notation=column.notation)


def input_columns(model: Model, table: Table, targets: Sequence[str] = ()) -> list[str]:
    """The table's name for each of the model's columns."""
    if model.named:
        return [column.name for column in model.columns]
    skipped = {*map(table.find, targets)}
    names = [name for j, name in table.names.items() if j not in skipped]
    if len(names) != len(model.columns):
        raise ValueError(
            f"the model has no column names, so {table.path} must have just its "
            f"{len(model.columns)} columns in order, but it has {len(names)}"
        )
    return names


def read_test(model: Model, args: Namespace) -> tuple[Data, list[str]]:
    """The rows of `args.table` that have a value of what the model predicts, and notes."""
    names = [output.name for output in model.outputs]
    if model.classes:
        names = args.target[:1] or [class_column(model.reading)]
    errors = []
    for _, way in ways_to_read(args, model.reading):
        try:
            return _read(model, Table(way, names), names)
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _read(model: Model, table: Table, targets: list[str]) -> tuple[Data, list[str]]:
    fields = [
        Field(column, np.full(len(table), None))  # an identifier, which the table need not have
        if column.categories == ()
        else table.cells.read(table.find(name), input_kind(column, name))
        for name, column in zip(input_columns(model, table, targets), model.columns, strict=True)
    ]
    read = _codes if model.classes else _numbers
    Y = np.transpose([read(model, table, name) for name in targets])
    if not (known := np.isfinite(Y)).any():
        raise ValueError(f"no row of {table.path} has a value of {targets[0]!r} to test against")
    notes = list(table.notes)
    if len(lines := table.lines[~known.all(axis=1)]):
        lacked = "a class that the model knows" if model.classes else "a value of a target"
        notes.append(f"Not scored where they lack {lacked}: {listed(lines)}.")
    classes = tuple(map(str, model.classes)) if model.classes else None
    data = Data(
        TypedTable(fields), targets, np.where(known, Y, 0), known * 1.0, table.lines, classes
    )
    return data.rows(np.flatnonzero(known.any(axis=1))), notes


def _codes(model: Model, table: Table, name: str) -> Array:
    codes = {key(label or ""): k for k, label in enumerate(labels(model.classes or ()))}
    return np.array([codes.get(key(cell), np.nan) for cell in table.labels(name)], float)


def _numbers(model: Model, table: Table, name: str) -> Array:
    y = table.cells.numeric(table.find(name), name).values
    return np.where(np.isin(y, codes_for(y, np.array(USUAL_CODES))), np.nan, y)
