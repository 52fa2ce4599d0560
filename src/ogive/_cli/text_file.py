"""A text file as rows of cells."""

import csv
import io
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ogive._tables.cells import is_missing, is_value

SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of preference; a space is any run of blanks
NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
PROBE_LINES = 200
COMMENT = re.compile(r"\s*(#+|%+|!|//)")


class Row(NamedTuple):
    line: int
    cells: list[Any]  # text, or a workbook's typed values

    @property
    def n_filled(self) -> int:
        return sum(cell != "" and not str(cell).isspace() for cell in self.cells)

    @property
    def has_value(self) -> bool:
        return any(map(is_value, self.cells))


def is_read(line: int, args: Namespace) -> bool:
    return line >= (args.header_row or 1) and not any(line in lines for lines in args.skip_lines)


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    counts = Counter(len(row.cells) for row in rows)
    width = max(counts, key=lambda width: (counts[width], width), default=0)
    return width, counts[width] / max(len(rows), 1)


def read_text(path: Path, args: Namespace) -> tuple[list[Row], str]:
    """The rows that are read and not empty, and the separator."""
    try:
        text = path.read_bytes().decode(args.encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as text ({error}). Name its encoding with --encoding, such "
            "as cp1252 or utf-16"
        ) from None
    if (place := text.find("\0")) >= 0:
        raise ValueError(
            f"line {text.count(chr(10), 0, place) + 1} of {path} has a NUL character. Remove it, "
            "or if the file is in UTF-16, use --encoding utf-16"
        )
    hint = re.match(r"sep=(.)[\r\n]", text)  # which Excel reads
    separator = NAMED_SEPARATORS.get(args.separator, args.separator) or (hint and hint[1])
    if separator and len(separator) != 1:
        raise ValueError(
            f"--separator is {separator!r}, but it must be one character, 'tab' or 'space'"
        )
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    # A line that is not read becomes empty, so that the others keep their numbers.
    numbered = enumerate(io.StringIO(text[5:] if hint else text, newline=""), 1)
    lines = [line if is_read(k, args) else "\n" for k, line in numbered]
    separator = separator or _separator(lines)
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
                next(
                    reader(own, strict=True)
                )  # which raises unless the quote closes at a cell's end
                if _joins_rows(cells, own, separator):
                    raise csv.Error
            if "".join(cells).strip():
                yield Row(start + 1, cells)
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
    lines = ([line for line in lines if not COMMENT.match(line)] or lines)[:PROBE_LINES]

    def merit(separator: str) -> tuple[bool, float]:
        # Each line is split alone, so that a stray quote spoils only its own.
        reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
        tidied = (" ".join(line.split()) if separator == " " else line for line in lines)
        rows = [Row(0, next(reader([line]))) for line in tidied]
        width, share = usual_width(rows)
        # A tab before the last of several numbers is only one more blank.
        blanks = separator == "\t" and re.search(r"\d  +-?\d", "".join(lines))
        if width < 2 or share <= 0.5 or blanks:
            return False, 0
        short_header = len(rows[0].cells) < width
        if short_header and all(map(is_value, lines[1:])):  # one column, of 1,5 or 1 May 2024
            return False, 0
        return separator != " ", share * (separator != " " or not short_header or share > 0.9)

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best][1]:
        return best
    # There is one column, and its decimal commas must not split it.
    return ";" if any("," in line for line in lines[1:] if is_value(line)) else ","
