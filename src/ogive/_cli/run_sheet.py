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
    """The runs with no more digits than a person would set, unless a constraint needs them."""
    points = np.array([[axis.encode(run[axis.name]) for axis in space.axes] for run in runs], float)
    for j, axis in enumerate(space.axes):
        if axis.count == math.inf and not axis.dated:
            shorter = points.copy()
            shorter[:, j] = [_rounded(axis, value) for value in points[:, j].tolist()]
            points = np.where(space.region.holds(shorter)[:, None], shorter, points)
    return runs_of(space.axes, points)


def _rounded(axis: Axis, value: float) -> float:
    size = min(value, axis.high - axis.low) if axis.log else axis.high - axis.low
    return min(max(round(value, DIGITS - math.ceil(math.log10(size))), axis.low), axis.high)


def write_sheet(
    output: Path | None, rows: Sequence[Sequence[Any]], separator: str = ",", mark: str = "."
) -> None:
    if output is None:
        write_csv(sys.stdout, rows, separator, mark)
        return
    with replacing(output) as draft:
        if output.suffix.lower() == ".xlsx":
            write_workbook(draft, rows)
            return
        with draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, rows, "\t" if output.suffix.lower() == ".tsv" else separator, mark)
