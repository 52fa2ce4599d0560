"""ogive predict"""

import json
import math
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import ogive
from ogive._io.files import replacing
from ogive._tables.frames import positions
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .grid import WORKBOOKS
from .numerals import is_number
from .output import (
    GROUP_INDEX,
    check_ending,
    check_output,
    listed,
    print_json,
    write_csv,
    write_workbook,
)
from .table import Table

PARTS = ("predicted", "lower", "upper")
MOST_EXACT = 1e15  # past which a whole number would lose digits, so it stays text
Kinds = tuple[tuple[str, bool], ...]  # columns, and whether each holds numbers


def run(args: Namespace) -> int:
    column, paths = _models(args.model)
    # A lone model is read before the table, so that swapped arguments are reported as such.
    lone = None if column else ogive.load(args.model)
    check_output(args.output, args.table, args.model, args.model / GROUP_INDEX, *paths.values())
    check_ending(args.output, "", ".csv", ".tsv", ".txt", ".xlsx")
    table = Table(args)
    labels = table.labels(table.find(column)) if column else [None] * len(table)
    groups = positions(label or "" for label in labels)
    if groups.keys().isdisjoint(paths):
        raise ValueError(f"no value in column {column!r} has a model in {args.model}")

    @cache  # groups mostly read their columns alike
    def frame(kinds: Kinds) -> Any:
        return table.frame(dict(kinds)).reindex(range(len(table)))

    answers: dict[str, Array] = defaultdict(lambda: np.full(len(table), np.nan))
    unknown = []
    for label, rows in groups.items():
        if label not in paths:
            unknown += rows
            continue
        model = lone or ogive.load(paths[label])
        with collecting() as warnings:
            X = _encoded(model, table, frame, rows)
            parts = [model.predict(X), *model.predict_interval(X, args.level)]
        for message in dict.fromkeys(map(str, warnings)):
            _warn(message)
        for k, target in enumerate(model.targets):
            for part, values in zip(PARTS, parts, strict=True):
                answers[f"{target.name}_{part}"][rows] = values.reshape(len(rows), -1)[:, k]
    if unknown:
        _warn(f"no model for the {column!r} of {listed(table.lines[sorted(unknown)])}, left blank")
    _write(args, table, answers)
    return 0


def _warn(message: str) -> None:
    print("ogive:", message, file=sys.stderr)


def _models(path: Path) -> tuple[str | None, dict[str, Path]]:
    """The grouping column if there is one, and each group's file."""
    if not path.is_dir():
        return None, {"": path}
    try:
        index = json.loads((path / GROUP_INDEX).read_text())
        files = {key: path / Path(name).name for key, name in index["files"].items()}
        return str(index["column"]), files
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path / GROUP_INDEX} is damaged: {error}") from None


def _encoded(
    model: ogive.Model, table: Table, frame: Callable[[Kinds], Any], rows: list[int]
) -> Array:
    """Some of the table's rows as a model's numeric array."""
    if not model.named and len(table.columns) != len(model.columns):
        raise ValueError(
            f"the model has no column names, so {table.path} must have just its "
            f"{len(model.columns)} columns in order, but it has {len(table.columns)}"
        )
    names = [column.name for column in model.columns] if model.named else list(table.columns)
    columns = list(zip(names, model.columns, strict=True))
    kinds = tuple((name, c.categories is None) for name, c in columns if c.categories != ())
    cells = frame(kinds).iloc[rows].reindex(columns=names)
    X = model.encode(cells)
    for (name, column), codes in zip(columns, X.T, strict=True):
        if column.categories and (new := np.isnan(codes) & cells[name].notna().to_numpy()).any():
            example, where = cells[name].iloc[new.argmax()], listed(table.lines[rows][new])
            _warn(f"{name!r} has rare or new values such as {example!r}, taken as missing: {where}")
    return X


def _typed(table: Table, name: str) -> Sequence[Any]:
    """A column as numbers, if it has nothing that would be changed by that."""
    cells = table.columns[name]
    truths = any(cell.isalpha() and is_number(cell) for cell in cells)
    with suppress(ValueError):
        if table.is_numeric(name) and not truths:
            pairs = zip(table.numbers(name).tolist(), cells, strict=True)
            return [value if abs(value) < MOST_EXACT else cell or None for value, cell in pairs]
    return cells


def _write(args: Namespace, table: Table, answers: dict[str, Array]) -> None:
    to_workbook = args.output and args.output.suffix.lower() in WORKBOOKS
    columns: dict[str, Sequence[Any]] = dict(table.columns)
    if to_workbook or args.json:
        columns = {name: _typed(table, name) for name in columns}
    for name, values in answers.items():
        while name in columns:
            name += "_new"
        columns[name] = [None if math.isnan(value) else value for value in values.tolist()]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    separator = "," if table.separator == " " else table.separator
    mark = "," if table.marks == {","} else "."
    if args.json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows[1:]])
    elif not args.output:
        write_csv(sys.stdout, rows, separator, mark)
    if args.output:
        with replacing(args.output) as draft:
            if to_workbook:
                write_workbook(draft, rows)
            else:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    write_csv(file, rows, separator, mark)
