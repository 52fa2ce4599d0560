"""A text file as rows of cells."""

import csv
import io
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import multimode
from typing import Any, NamedTuple

from ogive._tables.cells import is_missing, is_value

SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of preference; a space is any run of blanks
NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
PROBE_ROWS = 200  # from which the separator and the header are judged
COMMENT = re.compile(r"\s*(#+|%+|!|//|-{3,}|={3,})")  # or a ruler


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]  # text, or a workbook's typed values

    @property
    def n_filled(self) -> int:
        return sum(map(is_filled, self.cells))

    @property
    def has_value(self) -> bool:
        return any(map(is_value, self.cells))


def is_filled(cell: Any) -> bool:
    return bool(str(cell).strip())


def is_read(line: int, args: Namespace) -> bool:
    skipped = args.skip_lines and any(line in lines for lines in args.skip_lines)
    return line >= (args.header_row or 1) and not skipped


def read_text(path: Path, args: Namespace) -> tuple[list[Row], str]:
    """The rows that are read and not empty, and the separator."""
    try:
        text = path.read_bytes().decode(args.encoding or "utf-8").removeprefix("\ufeff")
        if (place := text.find("\0")) >= 0:
            raise UnicodeError(f"line {len(text[: place + 1].splitlines())} has a NUL character")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as text ({error}). Name its encoding with --encoding, such "
            "as cp1252 or utf-16, or save it as .csv or .xlsx"
        ) from None
    csv.field_size_limit(2**31 - 1)
    # A line that is not read becomes empty, so that the others keep their numbers.
    numbered = enumerate(io.StringIO(text, newline=""), 1)
    lines = [line if is_read(k, args) else "\n" for k, line in numbered]
    separator = NAMED_SEPARATORS.get(args.separator, args.separator) or _separator(lines)
    if len(separator) != 1:
        raise ValueError(f"--separator is {separator!r}, but must be one character, tab or space")
    return list(_rows(path, lines, separator)), separator


def _rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    # Blanks after a separator are kept for the output, unless they would hide an opening quote.
    padded = separator == " " or bool(re.search(f'{re.escape(separator)} +"', "".join(lines)))
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=padded)
    # The extra line makes a quote that is still open at the end span lines, like any other.
    records, start = reader([*lines, "\n"]), 0
    try:
        for cells in records:
            if records.line_num > start + 1:
                own = lines[start : records.line_num]
                # A strict reader raises unless the quote closes at a cell's end.
                if _joins_rows(next(reader(own, strict=True)), own, separator):
                    raise csv.Error
            if "".join(cells).strip():
                yield Row(start + 1, tuple(cells))  # which the garbage collector soon passes over
            start = records.line_num
    except csv.Error:
        raise ValueError(
            f"a quote opens on line {start + 1} of {path} and is not closed there, so it would "
            "swallow the next lines. Close or remove it"
        ) from None


def _joins_rows(cells: list[str], lines: list[str], separator: str) -> bool:
    """Whether a row's lines are rows themselves, with numbers in the same places, as opposed to
    the lines of one cell's text."""
    places = [j for j, cell in enumerate(cells) if is_value(cell)]
    alone = (line.replace('"', "").split(None if separator == " " else separator) for line in lines)
    whole = [own for own in alone if len(own) >= len(cells)]
    return sum(all(is_value(own[j]) or is_missing(own[j]) for j in places) for own in whole) > 1


def _separator(lines: list[str]) -> str:
    """The one that splits the most rows alike. Blanks are a last resort, since text holds them."""
    lines = [line for line in lines if line.strip()]
    lines = ([line for line in lines if not COMMENT.match(line)] or lines)[:PROBE_ROWS]
    merits = {}
    for separator in SEPARATORS if lines else ():
        # Each line is split alone, so that a stray quote spoils only its own.
        reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
        tidied = (" ".join(line.split()) if separator == " " else line for line in lines)
        widths = [len(next(reader([line]))) for line in tidied]
        share = widths.count(width := max(multimode(widths))) / len(widths)
        # A tab before the last of several numbers is only one more blank.
        blanks = separator == "\t" and re.search(r"\d  +-?\d", "".join(lines))
        # Under a lone name, 1,5 and New York are single cells.
        words = separator == " " and share <= 0.9
        lone = widths[0] < width and (words or all(map(is_value, lines[1:])))
        if width > 1 and share > 0.5 and not blanks and not lone:
            merits[separator] = separator != " ", share
    decimal_commas = any("," in line for line in lines[1:] if is_value(line))
    return max(merits, key=merits.__getitem__, default=";" if decimal_commas else ",")
