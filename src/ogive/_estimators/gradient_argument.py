"""The `gradients` argument of `fit`, checked and turned into numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive._tables import frames
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array
from ogive._util.warnings import GradientWarning, warn


def checked_gradients(
    gradients: Any, X: Any, columns: Sequence[Column], values: Array, targets: list[str], flat: bool
) -> Array:
    """Rows by targets by columns, with NaN where a slope is unknown. `values` is X in numbers."""
    n, d = values.shape
    if not isinstance(gradients, Mapping) and frames.as_frame(gradients) is None:
        shape = (n, d) if flat else (n, len(targets), d)
        G = _array(gradients, "gradients", shape).reshape(n, len(targets), d)
    else:
        G = np.full((n, len(targets), d), np.nan)
        for target, table in _by_target(gradients, targets).items():
            name = "gradients" if table is gradients else f"gradients[{target!r}]"
            frames.check_indexes(X, **{name: table})
            G[:, targets.index(target)] = _table(table, name, columns, n)

    def first(where: Array) -> str:
        row, k, j = np.argwhere(where)[0]
        target = "" if flat else f" of target {targets[k]!r}"
        return f"gradients has {G[row, k, j]:g} at row {row}{target} for column {columns[j].name!r}"

    if (infinite := np.isinf(G)).any():
        raise ValueError(f"{first(infinite)}, but a slope must be finite, or NaN if it is unknown")
    known = ~np.isnan(G)
    if (impossible := known & [column.categories is not None for column in columns]).any():
        raise ValueError(
            f"{first(impossible)}, but that column holds categories, which have no slope. Pass NaN "
            "for it, or leave it out of a data frame"
        )
    if (adrift := known & np.isnan(values)[:, None]).any():
        warn(
            f"{first(adrift)}, whose value is missing there. The {np.count_nonzero(adrift):,} "
            "slope(s) at missing values are left out",
            GradientWarning,
        )
    return np.where(adrift, np.nan, G)


def _by_target(gradients: Any, targets: list[str]) -> Mapping[str, Any]:
    if not isinstance(gradients, Mapping):
        if len(targets) > 1:
            raise ValueError(
                f"gradients is one data frame, but y has {len(targets)} targets. Pass a dict from "
                "a target's name to its frame, or an array of rows by targets by columns"
            )
        return {targets[0]: gradients}
    if unknown := [key for key in gradients if key not in targets]:
        raise ValueError(f"gradients has the key(s) {unknown}, but the targets are {targets}")
    return gradients


def _table(table: Any, name: str, columns: Sequence[Column], n_rows: int) -> Array:
    """One target's slopes. A frame with names is matched by them, and may omit columns."""
    frame, names = frames.as_frame(table), [column.name for column in columns]
    if (given := frames.names_of(frame)) is None:
        return _array(table, name, (n_rows, len(names)))
    if unknown := [own for own in given if own not in names]:
        raise ValueError(
            f"{name} has the column(s) {unknown}, but each must be named after the column of X "
            f"that it is the slope along: {names}"
        )
    if len(frame) != n_rows:
        raise ValueError(f"{name} has {len(frame)} rows and X has {n_rows}, but they must be equal")
    slopes = np.full((n_rows, len(names)), np.nan)
    for own, series in zip(given, frame.iter_columns(), strict=True):
        known = ~series.is_null().to_numpy()
        slopes[known, names.index(own)] = checks.numbers(
            series.drop_nulls().to_numpy(), f"column {own!r} of {name}"
        )
    return slopes


def _array(gradients: Any, name: str, shape: tuple[int, ...]) -> Array:
    """An axis for the targets or the columns may be left out if there is only one."""
    G = checks.numbers(gradients, name)
    if G.shape[:1] != shape[:1] or [k for k in G.shape if k != 1] != [k for k in shape if k != 1]:
        axes = "rows by columns of X" if len(shape) == 2 else "rows by targets by columns of X"
        raise ValueError(
            f"{name} has shape {G.shape}, but it must have shape {shape}: {axes}, with NaN where "
            "a slope is unknown"
        )
    return G.reshape(shape)
