"""A sheet of runs, whose results the user fills in."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ogive._io.files import replacing
from ogive._search.axis import Axis
from ogive._search.constraints import Run, runs_of
from ogive._search.space import Space

from .output import check_ending, check_output, write_csv, write_workbook

DIGITS = 4  # of a column's range


def check_sheet_output(output: Path | None, *inputs: Path) -> None:
    check_output(output, *inputs)
    check_ending(output, ".csv", ".tsv", ".txt", ".xlsx")
    if output and output.exists():
        raise ValueError(f"{output} exists, and may hold results. Choose another --output")


def rounded(space: Space, runs: list[Run]) -> list[Run]:
    """The runs with no more digits than a person would set, unless a constraint needs them.

    One column is rounded at a time, and the later ones make up for it, so a mixture still adds up.
    """
    region = space.region
    points = np.array([[axis.encode(run[axis.name]) for axis in space.axes] for run in runs], float)
    ranges = [j for j, axis in enumerate(space.axes) if axis.count == math.inf and not axis.dated]
    loose = np.zeros(points.shape, bool)  # the cells that are still to be rounded
    for j in ranges:
        loose[:, j] = [_roundings(space.axes[j], x)[0] != x for x in points[:, j].tolist()]
    for j in sorted(ranges, key=lambda j: -region.spans[j]):  # the coarsest first
        options = np.array([_roundings(space.axes[j], x) for x in points[:, j].tolist()])
        loose[:, j], waiting = False, np.arange(len(points))
        for values in options.T:
            shorter = points[waiting]
            shorter[:, j] = values[waiting]
            shorter = region.rebalanced(shorter, loose[waiting])
            allowed = region.holds(shorter)
            points[waiting[allowed]], waiting = shorter[allowed], waiting[~allowed]
    days = [axis.name for axis in space.axes if axis.dated and axis.step]
    return [run | {name: run[name].date() for name in days} for run in runs_of(space.axes, points)]


def _roundings(axis: Axis, value: float) -> list[float]:
    """The nearest short number, the one on its other side, and then ones with more digits."""
    size = min(value, axis.high - axis.low) if axis.log else axis.high - axis.low
    digits = DIGITS - math.ceil(math.log10(size))
    nearest = round(value, digits)
    other = round(nearest + math.copysign(10.0**-digits, value - nearest), digits)
    options = [nearest, other, round(value, digits + 2), round(value, digits + 5)]
    return [min(max(axis.low, own + 0.0), axis.high) for own in options]  # + 0.0 turns -0.0 to 0.0


def write_sheet(
    output: Path | None,
    rows: Sequence[Sequence[Any]],
    separator: str = ",",
    mark: str = ".",
    encoding: str | None = None,
) -> None:
    if output is None:
        write_csv(sys.stdout, rows, separator, mark)
        return
    with replacing(output) as draft:
        if output.suffix.lower() == ".xlsx":
            write_workbook(draft, rows, "runs")
            return
        # Excel reads UTF-8 as such only after a byte-order mark.
        plain = all(str(cell).isascii() for row in rows for cell in row)
        encoding = encoding or ("utf-8" if plain else "utf-8-sig")
        with draft.open("w", encoding=encoding, newline="") as file:
            write_csv(file, rows, "\t" if output.suffix.lower() == ".tsv" else separator, mark)
