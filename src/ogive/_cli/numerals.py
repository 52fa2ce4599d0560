"""Numbers as people write them: either decimal mark, grouped thousands, currency and percent."""

import functools
import math
import re

from .._tables import label
from .grid import Exact

GAPS = frozenset(
    [
        "",
        "?",
        "-",
        "--",
        "\N{EN DASH}",
        "\N{EM DASH}",
        ".",
        "na",
        "n/a",
        "n.a.",
        "#n/a",
        "nan",
        "null",
        "none",
        "<na>",
    ]
)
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


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in GAPS


def is_code(cell: str) -> bool:
    """A leading zero marks a label, such as 007."""
    return bool(re.match(r"\s*0\d", cell))


def readings(cell: str) -> tuple[float | None, float | None]:
    """A cell's value with a decimal point and with a decimal comma, or None where it has none."""
    return (float(cell),) * 2 if isinstance(cell, Exact) else _readings(cell)


def is_number(cell: str) -> bool:
    return readings(cell) != (None, None)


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
