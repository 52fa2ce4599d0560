"""A table's columns in their roles: inputs, targets, weights and groups."""

from argparse import Namespace
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from ogive._tables.columns import Column
from ogive._tables.typed import Field, TypedTable
from ogive._util.typing import Array

from .output import listed
from .table import Table

ROLES = ("target", "categorical", "ignore", "weight", "counts", "group", "cv_group")
# Pairs of roles that one column can have without contradiction.
COMPATIBLE = [{"ignore", "weight"}, {"ignore", "counts"}] + [
    {role, grouping} for role in ("ignore", "categorical") for grouping in ("group", "cv_group")
]


@dataclass(frozen=True)
class Data:
    X: TypedTable
    targets: list[str]
    Y: Array  # rows by targets, and zero where a row lacks a target
    weight: Array  # likewise
    counts: Array | None
    cv_groups: Array | None
    lines: Array

    def rows(self, rows: Array | list[int]) -> "Data":
        counts, groups = (None if a is None else a[rows] for a in (self.counts, self.cv_groups))
        X, Y = self.X.rows(rows), self.Y[rows]
        return Data(X, self.targets, Y, self.weight[rows], counts, groups, self.lines[rows])

    @property
    def total_weight(self) -> Array:
        return self.weight if self.counts is None else self.weight * self.counts[:, None]

    def fit(self, estimator: Any) -> Any:
        if not (known := self.weight.any(axis=0)).all():
            name = self.targets[known.argmin()]
            raise ValueError(f"{name!r} has too few values to fit and cross-validate")
        fields = [Field(Column(name), y) for name, y in zip(self.targets, self.Y.T, strict=True)]
        y, weight = (
            (TypedTable(fields), self.weight) if fields[1:] else (fields[0], self.weight[:, 0])
        )
        return estimator.fit(self.X, y, weight, counts=self.counts, groups=self.cv_groups)

    def known(self, k: int) -> tuple[Array, Array]:
        """The positions of the rows that have target k, and its values there."""
        rows = np.flatnonzero(self.weight[:, k])
        return rows, self.Y[rows, k]


def read_data(table: Table, args: Namespace) -> tuple[Data, Array, list[str]]:
    """The rows that have a target and weight, their positions in the table, and notes."""
    roles = _roles(table, args)
    inputs, notes = _inputs(table, roles)
    targets = [table.cells.numeric(j, table.names[j]) for j in roles["target"]]
    notes = table.notes + notes + _kinds([*inputs, *targets])
    names, Y = [field.column.name for field in targets], np.transpose([f.values for f in targets])
    for name, y in zip(names, Y.T, strict=True):
        if len(lines := table.lines[np.isnan(y)]):
            notes.append(f"Left out {len(lines)} rows with no {name}: {listed(lines)}.")
    weight = _weights(table, args.weight)[:, None] * ~np.isnan(Y)
    counts = _counts(table, args.counts) if args.counts else None
    weight = weight if counts is None else weight * (counts > 0)[:, None]
    if not (known := weight.any(axis=0)).all():
        name = names[known.argmin()]
        raise ValueError(f"no row of {table.path} has both {name!r} and a weight above zero")
    groups = table.labels(args.cv_group) if args.cv_group else None
    kept = np.flatnonzero(weight.any(axis=1))
    data = Data(TypedTable(inputs), names, np.nan_to_num(Y), weight, counts, groups, table.lines)
    return data.rows(kept), kept, notes


def _roles(table: Table, args: Namespace) -> dict[str, list[int]]:
    """The columns that each flag names."""
    roles = {}
    for role in ROLES:
        given = getattr(args, role, None) or []
        names = [given] if isinstance(given, str) else given
        found = (table.find_all(n) if role == "ignore" else [table.find(n)] for n in names)
        roles[role] = list(dict.fromkeys(j for columns in found for j in columns))
    for pair in combinations(ROLES, 2):
        if set(pair) not in COMPATIBLE and (both := set(roles[pair[0]]) & set(roles[pair[1]])):
            flags = " and ".join(f"--{role.replace('_', '-')}" for role in pair)
            raise ValueError(f"{flags} both name {table.names[min(both)]!r}. Keep one of them")
    return roles


def _inputs(table: Table, roles: dict[str, list[int]]) -> tuple[list[Field], list[str]]:
    """The columns that have no other role, and notes on them."""
    others = {j for role, columns in roles.items() if role != "categorical" for j in columns}
    fields, notes = [], []
    for name in (name for j, name in table.names.items() if j not in others):
        if (j := table.find(name)) in roles["categorical"]:
            fields.append(replace(table.cells.read(j, Column(name, categories=())), declared=True))
        elif _counts_rows(field := table.cells.infer(j, name)) and not str(table.header[j]).strip():
            notes.append(f"Left out {name}, which has no name and only numbers the rows.")
        else:
            fields.append(field)
    if not fields:
        raise ValueError(f"{table.path} has no column left to predict from. Check --separator")
    return fields, notes


def _counts_rows(field: Field) -> bool:
    numbers = field.column.categories is None and not field.column.unit
    return numbers and bool(np.all(np.diff(field.values) == 1))


def _kinds(fields: list[Field]) -> list[str]:
    """Notes on the columns that are not plain numbers."""
    columns = [field.column for field in fields]
    kinds = {
        "text": [column.name for column in columns if column.categories is not None],
        "dates, in days since 1970": [column.name for column in columns if column.dated],
        "times, in days": [column.name for column in columns if column.duration],
    }
    return [f"Read as {kind}: {', '.join(names)}." for kind, names in kinds.items() if names]


def _weights(table: Table, name: str | None) -> Array:
    weight = table.cells.numeric(table.find(name), name).values if name else np.ones(len(table))
    if not (weight >= 0).all():
        line = table.lines[np.argmin(weight >= 0)]
        raise ValueError(
            f"the weight on line {line} is missing or negative, but must be zero or above"
        )
    return weight


def _counts(table: Table, name: str) -> Array:
    counts = table.cells.numeric(table.find(name), name).values
    if not (valid := (counts >= 0) & (counts == np.rint(counts))).all():
        raise ValueError(
            f"the count on line {table.lines[valid.argmin()]} must be a whole number, zero or "
            "above. For other weights, use --weight"
        )
    return counts
