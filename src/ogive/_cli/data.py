"""A table's columns in their roles: inputs, targets, weights and groups."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._util.typing import Array

from .output import listed
from .table import Table


@dataclass(frozen=True)
class Data:
    X: Any
    Y: Any  # a frame, with a column for each target
    weight: Array  # rows by targets, and zero where a row lacks a target
    cv_groups: Array | None
    lines: Array

    def rows(self, rows: Array | list[int]) -> "Data":
        groups = None if self.cv_groups is None else self.cv_groups[rows]
        X, Y = self.X.iloc[rows], self.Y.iloc[rows]
        return Data(X, Y, self.weight[rows], groups, self.lines[rows])

    def for_fit(self) -> tuple[Any, Any, Array]:
        if lacking := list(self.Y.columns[~self.weight.any(axis=0)]):
            raise ValueError(f"{lacking[0]!r} has too few values to fit and cross-validate")
        if self.Y.shape[1] == 1:
            return self.X, self.Y.iloc[:, 0], self.weight[:, 0]
        return self.X, self.Y, self.weight

    def known(self, k: int) -> tuple[Array, Array]:
        """The positions of the rows that have target k, and its values there."""
        rows = np.flatnonzero(self.weight[:, k])
        return rows, self.Y.to_numpy()[rows, k]


def read_data(table: Table, args: Namespace) -> tuple[Data, Array, list[str]]:
    """The rows that have a target and weight, their positions in the table, and notes."""
    targets = list(dict.fromkeys(map(table.find, args.target)))
    X, notes = _inputs(table, args, targets)
    Y = table.frame(dict.fromkeys(targets, True))
    for name in targets:
        if len(lines := table.lines[Y[name].isna().to_numpy()]):
            notes.append(f"Left out {len(lines)} rows with no {name}: {listed(lines)}.")
    weight = _weights(table, args.weight)[:, None] * Y.notna().to_numpy()
    if lacking := list(Y.columns[~weight.any(axis=0)]):
        raise ValueError(f"no row of {table.path} has both {lacking[0]!r} and a weight above zero")
    groups = np.array(table.labels(table.find(args.cv_group)), str) if args.cv_group else None
    kept = np.flatnonzero(weight.any(axis=1))
    return Data(X, Y.fillna(0), weight, groups, table.lines).rows(kept), kept, notes


def _inputs(table: Table, args: Namespace, targets: list[str]) -> tuple[Any, list[str]]:
    """The columns that have no other role, as a frame, and notes on them."""
    roles = [args.weight, args.cv_group, getattr(args, "group", None), *args.ignore]
    others = {table.find(name) for name in roles if name} | set(targets)
    counters = [name for name in table.unnamed if name not in others and _counts_rows(table, name)]
    inputs = [name for name in table.columns if name not in others and name not in counters]
    if not inputs:
        raise ValueError(f"{table.path} has no column left to predict from. Check --separator")
    categorical = set(map(table.find, args.categorical))
    X = table.frame({name: name not in categorical and table.is_numeric(name) for name in inputs})
    notes = {
        "Left out {}, which has no name and only numbers the rows.": counters,
        "No values in: {}.": [name for name in inputs if X[name].isna().all()],
        "Read as text: {}.": [name for name in inputs if X[name].dtype == "category"],
    }
    return X, [note.format(", ".join(names)) for note, names in notes.items() if names]


def _counts_rows(table: Table, name: str) -> bool:
    return table.is_numeric(name) and bool(np.all(np.diff(table.numbers(name)) == 1))


def _weights(table: Table, name: str | None) -> Array:
    weight = table.numbers(table.find(name)) if name else np.ones(len(table))
    if not (weight >= 0).all():
        line = table.lines[np.argmin(weight >= 0)]
        raise ValueError(
            f"the weight on line {line} is missing or negative, but must be zero or above"
        )
    return weight
