"""Numbers as people write them: either decimal mark, grouped thousands, currency and percent."""

import functools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, takewhile

import numpy as np

from ogive._tables.frames import label
from ogive._util.typing import Array

from .grid import Typed

_BLANKS = {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
MISSING_WORDS = _BLANKS | {"na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>"}
MARKS = ".,"
PROBE_CELLS = 20
_TIDY = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{NO-BREAK SPACE}": " ",
        "\N{NARROW NO-BREAK SPACE}": " ",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        **dict.fromkeys("$€£¥"),
    }
)
_PATTERNS = {
    mark: re.compile(
        rf"([+-]?) ?(\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|(?=[{mark}]\d))"
        rf"(?:[{mark}](\d*))?([eE][+-]?\d+)? ?(%?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_WORDS


def is_code(cell: str) -> bool:
    """A leading zero marks a label, such as 007."""
    return bool(re.match(r"\s*0\d", cell))


def readings(cell: str) -> tuple[float | None, float | None]:
    """A cell's value with a decimal point and with a decimal comma, or None where it has none."""
    if isinstance(cell, Typed) and isinstance(cell.value, int | float):
        return float(cell.value), float(cell.value)
    return _readings(cell)


def is_number(cell: str) -> bool:
    return readings(cell) != (None, None)


def leading_values(cells: Sequence[str], mark: str) -> Array:
    """The cells' values with this decimal mark, up to the first that has none. Missing is NaN."""
    if (plain := _plain_values(cells, mark)) is not None:
        return plain
    values = (math.nan if is_missing(cell) else readings(cell)[MARKS.index(mark)] for cell in cells)
    return np.array(list(takewhile(lambda value: value is not None, values)), float)


def _plain_values(cells: Sequence[str], mark: str) -> Array | None:
    """The same, many times faster, if they are written as programs write them."""
    plain = re.compile(rf"[-+0-9eE {mark}]*")
    if not all(is_missing(cell) or plain.fullmatch(cell) for cell in cells[:PROBE_CELLS]):
        return None
    filled = [not is_missing(cell) for cell in cells]
    numerals, values = list(compress(cells, filled)), np.full(len(cells), np.nan)
    if plain.fullmatch("".join(numerals)):
        with suppress(ValueError):
            values[filled] = [float(numeral.replace(mark, ".")) for numeral in numerals]
            return None if np.isinf(values).any() else values
    return None


@functools.lru_cache(2**16)
def _readings(cell: str) -> tuple[float | None, float | None]:
    text = cell.translate(_TIDY).strip()
    text = (text.isalpha() and label(text)) or text  # TRUE is 1
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    return _value(text, "."), _value(text, ",")


def _value(text: str, mark: str) -> float | None:
    if not (match := _PATTERNS[mark].fullmatch(text)):
        return None
    sign, whole, fraction, exponent, percent = match.groups("")
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    value = float(f"{sign}0{digits}.{fraction}e{int(exponent[1:7] or 0) - 2 * len(percent)}")
    return value if math.isfinite(value) else None
