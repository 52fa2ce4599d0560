"""Which column holds the slope of which target along which input."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ogive._tables.typed import Field
from ogive._util.typing import Array

from .output import abridged
from .table import Table

Slope = tuple[str, str]  # the names of a target and of an input


def gradient_columns(table: Table, words: Sequence[str]) -> dict[int, str | None]:
    """The columns that --gradients names, each with what stands before its equals sign."""
    columns: dict[int, str | None] = {}
    for word in words:
        slope, _, name = word.partition("=")
        if name and not table.has(word):
            columns[table.find(name.strip())] = slope.strip()
        else:
            columns |= dict.fromkeys(table.select(word))
    return columns


def read_gradients(
    table: Table, columns: dict[int, str | None], inputs: list[Field], targets: list[str]
) -> tuple[Array, str]:
    """Rows by targets by inputs, with NaN where unknown, and a note on how they were paired."""
    names = [field.column.name for field in inputs]
    numeric = [field.column.name for field in inputs if field.column.categories is None]
    slopes = {j: _stated(table, text, numeric, targets) for j, text in columns.items() if text}
    free = [j for j in columns if j not in slopes]
    slopes |= zip(free, _paired([table.names[j] for j in free], numeric, targets), strict=True)

    gradients, seen = np.full((len(table), len(targets), len(inputs)), np.nan), set()
    for j, (target, along) in slopes.items():
        if (target, along) in seen:
            raise ValueError(f"--gradients has two columns for {target!r} along {along!r}")
        seen.add((target, along))
        values = table.cells.numeric(j, table.names[j]).values
        gradients[:, targets.index(target), names.index(along)] = values
    pairs = [f"{table.names[j]} of {target} along {along}" for j, (target, along) in slopes.items()]
    return gradients, f"Read as slopes: {abridged(pairs, 4, last=True)}."


def _stated(table: Table, text: str, inputs: list[str], targets: list[str]) -> Slope:
    """From INPUT or TARGET/INPUT. Either name may itself hold a slash."""
    cuts = [(text[:k], text[k + 1 :]) for k, letter in enumerate(text) if letter == "/"]
    for cut in [(targets[0], text)] * (len(targets) == 1) + cuts:
        if all(map(table.has, cut)):
            target, along = (table.names[table.find(name)] for name in cut)
            if target in targets and along in inputs:
                return target, along
    form = "an input" if len(targets) == 1 else "TARGET/INPUT, for a target and an input"
    raise ValueError(
        f"--gradients has {text!r} before an equals sign, but that must be {form} that holds "
        f"numbers: {abridged(inputs, 12)}"
    )


def _paired(names: list[str], inputs: list[str], targets: list[str]) -> list[Slope]:
    """By their names if those settle it, and otherwise by their order."""
    named = [slope for name in names if (slope := _named(name, inputs, targets))]
    if len(set(named)) == len(names):
        return named
    if len(names) == len(targets) * len(inputs):
        return list(product(targets, inputs))
    raise ValueError(
        f"--gradients names {len(names)} column(s) for {len(targets)} target(s) and {len(inputs)} "
        f"numeric input(s), which are {abridged(inputs, 12, last=True)}. Leave out any that are "
        f"not inputs with --ignore, or pair each as {'TARGET/' * (len(targets) > 1)}INPUT=NAME"
    )


def _named(name: str, inputs: list[str], targets: list[str]) -> Slope | None:
    """A name such as dlift_dangle ends with its input, and holds its target among several."""
    name = name.casefold()
    along = max((own for own in inputs if name.endswith(own.casefold())), key=len, default="")
    rest = name.removesuffix(along.casefold())
    found = [own for own in targets if own.casefold() in rest or len(targets) == 1]
    return (max(found, key=len), along) if along and found else None
