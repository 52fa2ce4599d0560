"""A table's columns in their roles: inputs, targets, weights and groups."""

from argparse import Namespace
from dataclasses import replace
from itertools import combinations

import numpy as np

from ogive._data.rows import labels
from ogive._tables.columns import Column
from ogive._tables.typed import Field, TypedTable
from ogive._util.typing import Array

from .class_column import Classes, holds_classes, read_classes
from .fit_flags import flag
from .gradient_columns import gradient_columns, read_gradients
from .numeric_rows import Data
from .output import abridged, listed
from .table import Table

NOT_INPUTS = ("target", "ignore", "weight", "counts", "gradients", "group", "cv_group")
ROLES = ("target", "categorical", *NOT_INPUTS[1:], "increasing", "decreasing")
# Pairs of roles that one column can have without contradiction.
COMPATIBLE = [{"ignore", "weight"}, {"ignore", "counts"}, {"target", "categorical"}] + [
    {role, grouping} for role in ("ignore", "categorical") for grouping in ("group", "cv_group")
]
MOST_NOTES = 12  # on targets that lack values


def read_data(table: Table, args: Namespace) -> tuple[Data, Array, list[str]]:
    """The rows that have a target and weight, their positions in the table, and notes."""
    roles = _roles(table, args)
    inputs, notes = _inputs(table, roles)
    targets, classes, on_classes = _targets(table, roles)
    notes = table.notes + notes + _kinds([*inputs, *targets]) + on_classes
    names, Y = [field.column.name for field in targets], np.transpose([f.values for f in targets])
    if len(names) > len(args.target):
        notes.append(f"Read as {len(names):,} targets: {abridged(names, 6, last=True)}.")
    notes += lacking(names, Y, table.lines)
    weight = _weights(table, args.weight)[:, None] * ~np.isnan(Y)
    counts = _counts(table, args.counts) if args.counts else None
    weight = weight if counts is None else weight * (counts > 0)[:, None]
    if not (known := weight.any(axis=0)).all():
        name = names[known.argmin()]
        raise ValueError(f"no row of {table.path} has both {name!r} and a weight above zero")
    data = Data(TypedTable(inputs), names, np.nan_to_num(Y), weight, table.lines, classes, counts)
    if args.gradients:
        columns = gradient_columns(table, args.gradients)
        gradients, note = read_gradients(table, columns, inputs, names)
        data, notes = replace(data, gradients=gradients), [*notes, note]
    kept = np.flatnonzero(weight.any(axis=1))
    return _with_holding_out(data, table, args).rows(kept), kept, notes


def monotonic_signs(table: Table, args: Namespace) -> dict[str, int]:
    """By the input's name: 1 if the target can only rise with it, and -1 for the reverse."""
    roles, signs = _roles(table, args), {"increasing": 1, "decreasing": -1}
    return {table.names[j]: sign for role, sign in signs.items() for j in roles[role]}


def lacking(names: list[str], Y: Array, lines: Array) -> list[str]:
    """Notes on the rows that lack a target."""
    gaps = [
        (name, own) for name, y in zip(names, Y.T, strict=True) if len(own := lines[np.isnan(y)])
    ]
    if len(gaps) > MOST_NOTES:
        own = lines[np.isnan(Y).any(axis=1)]
        return [
            f"{len(own):,} rows lack some targets, and count only for the others: {listed(own)}."
        ]
    return [f"Left out {len(own)} rows with no {name}: {listed(own)}." for name, own in gaps]


def _roles(table: Table, args: Namespace) -> dict[str, list[int]]:
    """The columns that each flag names."""
    roles = {}
    for role in ROLES:
        given = getattr(args, role, None) or []
        if isinstance(given, str):
            roles[role] = [table.find(given)]
        elif role == "gradients":
            roles[role] = list(gradient_columns(table, given))
        else:
            found = (j for text in given for j in table.select(text, used=role != "ignore"))
            roles[role] = list(dict.fromkeys(found))
    for pair in combinations(ROLES, 2):
        if set(pair) not in COMPATIBLE and (both := set(roles[pair[0]]) & set(roles[pair[1]])):
            flags = " and ".join(map(flag, pair))
            raise ValueError(f"{flags} both name {table.names[min(both)]!r}. Keep one of them")
    return roles


def _targets(
    table: Table, roles: dict[str, list[int]]
) -> tuple[list[Field], Classes | None, list[str]]:
    """The targets' values, the classes if those are positions among them, and notes."""
    chosen = roles["target"]
    if not (
        labelled := [j for j in chosen if j in roles["categorical"] or holds_classes(table, j)]
    ):
        return [_numeric_target(table, j) for j in chosen], None, []
    name = table.names[labelled[0]]
    if len(chosen) > 1:
        raise ValueError(f"{name!r} holds classes, so it must be the only --target. Fit it apart")
    classes, codes, notes = read_classes(table, labelled[0])
    return [Field(Column(name), codes)], classes, notes


def _numeric_target(table: Table, j: int) -> Field:
    try:
        return table.cells.numeric(j, table.names[j])
    except ValueError as error:
        for_inputs = "for an input use --categorical or --ignore"
        for_targets = "if the target holds classes, name it in --categorical too"
        raise ValueError(str(error).replace(for_inputs, for_targets)) from None


def _with_holding_out(data: Data, table: Table, args: Namespace) -> Data:
    """The data with its rows' groups, settings or times."""
    if args.cv_group:
        groups = table.labels(args.cv_group)
        return replace(data, groups=groups, together=groups)
    if args.cv_latest is not None:
        times = table.lines.astype(float)
        if args.cv_latest:
            times = table.cells.numeric(table.find(args.cv_latest), args.cv_latest).values
        if (unknown := ~np.isfinite(times) & data.weight.any(axis=1)).any():
            lines = listed(table.lines[unknown])
            raise ValueError(f"--cv-latest names {args.cv_latest!r}, which has no value on {lines}")
        return replace(data, times=times)
    # With counts, a setting's rows are its different outcomes, so each alone would mislead the fit.
    if args.cv_settings is None and not args.counts:
        return data
    named = [table.names[j] for text in args.cv_settings or () for j in table.select(text)]
    inputs = {field.column.name: field.values.astype(str) for field in data.X.fields}
    columns = (inputs[name] if name in inputs else table.labels(name) for name in named or inputs)
    return replace(data, together=labels(columns))


def _inputs(table: Table, roles: dict[str, list[int]]) -> tuple[list[Field], list[str]]:
    """The columns that have no other role, and notes on them."""
    others = {j for role in NOT_INPUTS for j in roles[role]}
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
