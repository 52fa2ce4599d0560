"""Which of a file's rows is the header, and which are data."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import takewhile
from statistics import median_high, multimode
from typing import Any

from ogive._tables.cells import is_missing, is_value

from .text_file import COMMENT, PROBE_ROWS, Row, is_filled

FOOTER_ROWS = 6
TOTALS = re.compile(
    r"(grand |sub)?totals?|sum|average|avg|mean|median|(std|standard) ?dev\w*|stdev", re.IGNORECASE
)


def split_rows(
    rows: list[Row], has_names: Callable[[Row], bool], separator: str | None, args: Namespace
) -> tuple[Sequence[Any], list[Row], list[int]]:
    """The header's cells, the rows of data, and the lines below the header that are only prose.
    A workbook has no separator."""
    if not rows:
        where = f" from line {args.header_row} on" if args.header_row else ""
        raise ValueError(f"{args.table} is empty{where}")
    unmarked = [row for row in rows if not (separator and COMMENT.match(row.cells[0]))] or rows
    width = max(multimode(len(row.cells) for row in unmarked))
    comments = {r.line: r for r in rows if separator and _is_comment(r, width, unmarked[0].line)}
    plain = [row for row in rows if row.line not in comments] or rows
    header = rows[0] if args.header_row else _header(plain, comments, has_names, width, args)
    below = [row for row in plain if row.line > header.line]
    if not (body := _without_footer(below, width, args)):
        raise ValueError(f"{args.table} has no rows of data")
    footnotes = [] if args.skip_footer else [row.line for row in below[len(body) :]]
    names = _without_mark(header.cells, width) if separator else header.cells
    _check_widths(names, body, separator, args)
    return names, body, sorted(line for line in [*comments, *footnotes] if line > header.line)


def _is_comment(row: Row, width: int, first_unmarked: int) -> bool:
    """A cell of data may also start with a comment's mark, as #12 and #FF0000 do."""
    if not (mark := COMMENT.match(row.cells[0])):
        return False
    apart = not row.cells[0][mark.end() :][:1].strip()
    return len(row.cells) != width or (apart and (row.line < first_unmarked or not row.has_value))


def _without_mark(names: Sequence[str], width: int) -> Sequence[str]:
    """The names in a header such as "# x y", "#x,y", "Data: y x" or "VARIABLES = x y"."""
    extra = len(names) - width
    if extra > 0 and (COMMENT.fullmatch(names[extra - 1]) or names[extra - 1].endswith((":", "="))):
        return names[extra:]
    # A lone #, "# of runs" and "% solids" are names.
    return [re.sub(r"^\s*(#+|!|//)(?! ?of\b)\s*(?=[^#\s])", "", names[0]), *names[1:]]


def _header(
    rows: list[Row],
    comments: dict[int, Row],
    has_names: Callable[[Row], bool],
    width: int,
    args: Namespace,
) -> Row:
    """The row with the wanted names or, failing that, the likeliest one above the values."""
    rows = rows[:PROBE_ROWS]
    usual = median_high(row.n_filled for row in rows)
    full = [row for row in rows if row.n_filled > usual / 2]
    if args.no_header:
        return Row(full[0].line - 1, [str(j + 1) for j in range(width)])
    above = takewhile(lambda row: not row.has_value or len(row.cells) < width, full)
    header = max(
        [*filter(has_names, full)] or [*above] or full[:1],
        # A title may hold a value, or more words than there are columns, or too few cells.
        key=lambda row: (not row.has_value, row.n_filled <= width and len(row.cells) >= usual),
    )
    below = [row.cells for row in full if row.line > header.line][:9] or [header.cells]
    pairs = (pair for cells in below for pair in zip(header.cells, cells, strict=False))
    above_values = [name for name, cell in pairs if is_value(cell) and not is_missing(name)]
    if not above_values or not all(map(is_value, above_values)):
        return header
    for comment in reversed(comments.values()):
        if comment.line < header.line and len(_without_mark(comment.cells, width)) == width:
            return comment
    raise ValueError(
        f"{args.table} seems to have no header: line {header.line} holds numbers. Use --no-header, "
        f"which names the columns 1 to {width}, or --header-row {header.line} if they are names"
    )


def _without_footer(rows: list[Row], width: int, args: Namespace) -> list[Row]:
    if args.skip_footer is not None:
        return rows[: max(len(rows) - args.skip_footer, 0)]
    # A line of prose, with no separator in it, cannot be a row.
    while rows and width > 1 and len(rows[-1].cells) == 1 and not rows[-1].has_value:
        rows = rows[:-1]
    for back in range(min(FOOTER_ROWS, len(rows)), 0, -1):
        word = str(first := rows[-back].cells[0]).strip(" :.")
        if TOTALS.fullmatch(word) and sum(row.cells[0] == first for row in rows) == 1:
            raise ValueError(
                f"line {rows[-back].line} of {args.table} starts with {word!r}, "
                f"so the data may end before it. Say so with --skip-footer {back}, or keep "
                "every row with --skip-footer 0"
            )
    return rows


def _check_widths(
    names: Sequence[Any], rows: list[Row], separator: str | None, args: Namespace
) -> None:
    """A row may stop early, unless blanks separate its cells: later ones may then have shifted."""
    n_named = max((j + 1 for j, name in enumerate(names) if is_filled(name)), default=0)
    short = [row for row in rows if len(row.cells) < n_named]
    long = (row for row in rows if any(map(is_filled, row.cells[len(names) :])))
    shifted = short and (separator == " " or len(short) == len(rows) > 1)
    if row := next(long, None) or (shifted and short[0]):
        advice = "Mark each missing value with ?, or check" if row in short else "Check its quotes,"
        raise ValueError(
            f"line {row.line} of {args.table} has {len(row.cells)} cells, but the header has "
            f"{len(names)}. {advice} --separator and --header-row"
        )
