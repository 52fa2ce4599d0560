"""ogive predict"""

import json
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import ogive

from .._files import replacing
from .._typing import Array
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


def run(args: Namespace) -> int:
    column, paths = _models(args.model)
    # A lone model is read before the table, so that swapped arguments are reported as such.
    lone = None if column else ogive.load(args.model)
    check_output(args.output, args.table, args.model, args.model / GROUP_INDEX, *paths.values())
    check_ending(args.output, "", ".csv", ".tsv", ".txt", ".xlsx")
    table = Table(args)
    labels = np.array(
        [label or "" for label in table.labels(table.find(column))] if column else [""] * len(table)
    )
    answers: dict[str, Array] = {}
    frame: dict[Any, Any] = {}
    for label in dict.fromkeys(labels.tolist()).keys() & paths.keys():
        model, rows = lone or ogive.load(paths[label]), np.flatnonzero(labels == label)
        X = _inputs(table, model, frame).iloc[rows]
        _mention_new_categories(X, model, table.lines[rows])
        values = np.reshape(
            [model.predict(X), *model.predict_interval(X, args.level)], (3, len(rows), -1)
        )
        for k, target in enumerate(model.targets):
            for part, own in zip(PARTS, values[:, :, k], strict=True):
                answers.setdefault(f"{target.name}_{part}", np.full(len(table), np.nan))[rows] = own
    unknown = ~np.isin(labels, list(paths))
    if unknown.all():
        raise ValueError(f"no value in column {column!r} has a model in {args.model}")
    if unknown.any():
        print(
            f"ogive: no model for the {column!r} of {listed(table.lines[unknown])}, left blank",
            file=sys.stderr,
        )
    _write(
        args,
        table,
        {name: [None if v != v else v for v in a.tolist()] for name, a in answers.items()},
    )
    return 0


def _models(path: Path) -> tuple[str | None, dict[str, Path]]:
    """The grouping column if there is one, and each group's file."""
    if not path.is_dir():
        return None, {"": path}
    try:
        index = json.loads((path / GROUP_INDEX).read_text())
        return str(index["column"]), {
            key: path / Path(name).name for key, name in index["files"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path / GROUP_INDEX} is damaged: {error}") from None


def _inputs(table: Table, model: ogive.Model, cache: dict[Any, Any]) -> Any:
    """The table in a model's columns. Groups mostly share theirs, so frames are cached."""
    if not model.named and len(table.columns) != len(model.columns):
        raise ValueError(
            f"the model has no column names, so {table.path} must have just its "
            f"{len(model.columns)} columns in order, but it has {len(table.columns)}"
        )
    names = [column.name for column in model.columns] if model.named else table.columns
    kinds = tuple(
        (n, c.categories is None)
        for n, c in zip(names, model.columns, strict=True)
        if c.categories != ()
    )
    if kinds not in cache:
        cache[kinds] = table.frame(dict(kinds)).reindex(range(len(table)))
    return cache[kinds].reindex(columns=list(names))


def _mention_new_categories(X: Any, model: ogive.Model, lines: Array) -> None:
    new = np.isnan(model.encode(X)) & X.notna().to_numpy()
    for name, column, cells in zip(X, model.columns, new.T, strict=True):
        if column.categories and cells.any():
            example, where = X[name].iloc[cells.argmax()], listed(lines[cells])
            print(
                f"ogive: {name!r} has rare or new values such as {example!r}, taken as "
                f"gaps: {where}",
                file=sys.stderr,
            )


def _write(args: Namespace, table: Table, answers: dict[str, list[float | None]]) -> None:
    to_workbook = args.output and args.output.suffix.lower() in WORKBOOKS
    columns: dict[str, Any] = dict(table.columns)
    for name in columns if to_workbook or args.json else ():
        with suppress(ValueError):
            if table.is_numeric(name) and not any(
                cell.isalpha() and is_number(cell) for cell in columns[name]
            ):
                numbers = table.numbers(name).tolist()
                columns[name] = [
                    v if abs(v) < 1e15 else cell or None
                    for v, cell in zip(numbers, columns[name], strict=True)
                ]
    for name, values in answers.items():
        while name in columns:
            name += "_new"
        columns[name] = values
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
