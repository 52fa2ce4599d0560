"""A sheet of runs, whose results the user fills in."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ogive._io.files import replacing
from ogive._search.axis import Axis
from ogive._search.constraints import Run
from ogive._search.space import Space

from .output import check_ending, check_output, write_csv, write_workbook

DIGITS = 4  # of a value that no constraint reads. One that is constrained needs all of its digits


def check_sheet_output(output: Path | None, *inputs: Path) -> None:
    check_output(output, *inputs)
    check_ending(output, ".csv", ".tsv", ".txt", ".xlsx")
    if output and output.exists():
        raise ValueError(f"{output} exists, and may hold results. Choose another --output")


def rounded(space: Space, run: Run) -> Run:
    """The run with no more digits than a person would set."""
    exact = space.region.tied | bool(space.region.conditions)
    return {
        axis.name: run[axis.name] if keep else _rounded(axis, run[axis.name])
        for axis, keep in zip(space.axes, exact, strict=True)
    }


def _rounded(axis: Axis, value: Any) -> Any:
    if axis.count < math.inf or axis.dated:
        return value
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
