"""Which of a file's rows is the header, and which are data."""

import re
from argparse import Namespace
from typing import Any

from ogive._tables.cells import is_missing, is_value

from .text_file import COMMENT, Row, usual_width

PROBE_ROWS, FOOTER_ROWS = 200, 6
TOTALS = re.compile(
    r"(grand |sub)?totals?|sum|average|avg|mean|median|(std|standard) ?dev\w*|stdev", re.IGNORECASE
)
RULER = re.compile(r"[-=_\s]*")  # a line under the names, or dashes in place of their units


def split_rows(
    rows: list[Row], separator: str | None, args: Namespace
) -> tuple[list[Any], list[Row], list[int]]:
    """The header's cells, the rows of data, and the lines below the header that are only prose.
    A workbook has no separator."""
    rows = [row for row in rows if not _is_ruler(row)]
    if not rows:
        where = f" from line {args.header_row} on" if args.header_row else ""
        raise ValueError(f"{args.table} is empty{where}")
    width = usual_width([row for row in rows if not COMMENT.match(str(row.cells[0]))] or rows)[0]
    top = next((row.line for row in rows if not COMMENT.match(str(row.cells[0]))), 0)
    comments = {r.line: r for r in rows if separator and _is_comment(r, width, r.line < top)}
    plain = [row for row in rows if row.line not in comments] or rows
    if args.header_row:
        header = rows[0]
    elif args.no_header:
        header = Row(plain[_first_full(plain)].line - 1, [str(j + 1) for j in range(width)])
    else:
        header = _header(plain, list(comments.values()), width, args)
    body = _without_footer([row for row in plain if row.line > header.line], width, args)
    if not body:
        raise ValueError(f"{args.table} has no rows of data")
    kept = {row.line for row in body}
    last = body[-1].line if args.skip_footer else rows[-1].line
    prose = [row.line for row in rows if header.line < row.line <= last and row.line not in kept]
    names = _without_mark(header.cells, usual_width(body)[0]) if separator else header.cells
    _check_widths(names, body, separator, args)
    return names, body, prose


def _is_ruler(row: Row) -> bool:
    """A lone dash is a missing value instead."""
    dashes = all(RULER.fullmatch(str(cell)) for cell in row.cells)
    return dashes and len(",".join(row.cells).strip()) > 2


def _is_comment(row: Row, width: int, leading: bool) -> bool:
    """A cell of data may also start with a comment's mark, as #12 and #FF0000 do."""
    if not (mark := COMMENT.match(row.cells[0])):
        return False
    apart = not row.cells[0][mark.end() :][:1].strip()
    return len(row.cells) != width or (apart and (leading or not row.has_value))


def _without_mark(names: list[str], width: int) -> list[str]:
    """The names in a header such as "# x y", "#x,y", "Data: y x" or "VARIABLES = x y"."""
    extra = len(names) - width
    if extra > 0 and (COMMENT.fullmatch(names[extra - 1]) or names[extra - 1].endswith((":", "="))):
        return names[extra:]
    # A lone #, "# of runs" and "% solids" are names.
    return [re.sub(r"^\s*(#+|!|//)(?! ?of\b)\s*(?=[^#\s])", "", names[0]), *names[1:]]


def _first_full(rows: list[Row]) -> int:
    """Titles above the table are passed over: they fill few of its columns."""
    filled = [row.n_filled for row in rows[:PROBE_ROWS]]
    return next(k for k, count in enumerate(filled) if count > max(filled) / 2)


def _header(rows: list[Row], comments: list[Row], width: int, args: Namespace) -> Row:
    start = _first_full(rows)
    # A title with separators in it, or a row that groups the names, is above a fuller row of text.
    while (
        start + 2 < len(rows)
        and not rows[start + 1].has_value
        and rows[start + 1].n_filled > rows[start].n_filled
        and (len(rows[start].cells) != width or any(r.has_value for r in rows[start + 2 :][:3]))
    ):
        start += 1
    header, body = rows[start], rows[start + 1 : start + PROBE_ROWS] or rows[start:]
    above_values = [
        name
        for j, name in enumerate(header.cells)
        if any(is_value(row.cells[j]) for row in body[:9] if j < len(row.cells))
    ]
    if not any(map(is_value, above_values)) or not all(
        is_value(name) or is_missing(name) for name in above_values
    ):
        return header
    for comment in reversed(comments):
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
    firsts = [str(row.cells[0]).strip(" :.") for row in rows]
    for back in range(min(FOOTER_ROWS, len(rows)), 0, -1):
        if TOTALS.fullmatch(firsts[-back]) and firsts.count(firsts[-back]) == 1:
            raise ValueError(
                f"line {rows[-back].line} of {args.table} starts with {firsts[-back]!r}, "
                f"so the data may end before it. Say so with --skip-footer {back}, or keep "
                "every row with --skip-footer 0"
            )
    return rows


def _check_widths(
    names: list[Any], rows: list[Row], separator: str | None, args: Namespace
) -> None:
    """A row may stop early, unless blanks separate its cells: later ones may then have shifted."""
    n_named = max((j + 1 for j, name in enumerate(names) if str(name).strip()), default=0)
    short = [row for row in rows if len(row.cells) < n_named]
    long = (row for row in rows if "".join(row.cells[len(names) :]).strip())
    shifted = short and (separator == " " or len(short) == len(rows) > 1)
    if row := next(long, None) or (shifted and short[0]):
        advice = "Mark each missing value with ?, or check" if row in short else "Check its quotes,"
        raise ValueError(
            f"line {row.line} of {args.table} has {len(row.cells)} cells, but the header has "
            f"{len(names)}. {advice} --separator and --header-row"
        )
