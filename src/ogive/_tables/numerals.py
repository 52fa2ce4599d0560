"""Numbers as people write them: either decimal mark, grouped thousands, currency and percent."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ogive._util.typing import Array

MARKS = (".", ",")
TRUTHS = {"true": 1, "false": 0}
_TIDY = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{NO-BREAK SPACE}": " ",
        "\N{NARROW NO-BREAK SPACE}": " ",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        **dict.fromkeys("$€£¥"),
        **{chr(0xFEE0 + ord(plain)): plain for plain in "0123456789+-.,%"},  # full-width forms
    }
)
# Fortran writes 1.5D+02 for 1.5E+02, and leaves the letter out before three digits: 0.1234-100.
_FORTRAN = re.compile(r"[dD](?=[+-]\d+$)|(?<=\.\d{4})\d*?(?=[+-]\d{3}$)|(?<=\.)\d*[dD](?=\d+$)")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it
_PATTERNS = {
    mark: re.compile(
        rf"([+-]?) ?(\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+(?![eE])|(?=[{mark}]\d))"
        rf"(?:[{mark}](\d*))?(?:[eE]([+-]?\d{{1,6}}))? ?(%?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def number(cell: Any, mark: str) -> float | None:
    """A cell's value with this decimal mark, or None if it has none."""
    if not isinstance(cell, str):
        typed = isinstance(cell, float | Real | Decimal | np.bool_)
        return float(cell) if typed and not isinstance(cell, np.timedelta64) else None
    text = cell.translate(_TIDY).strip()
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    text = _FORTRAN.sub(lambda found: found[0].rstrip("dD") + "e", text)
    if not (match := _PATTERNS[mark].fullmatch(text)):
        return None
    sign, whole, fraction, exponent, percent = match.groups("")
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    value = float(f"{sign}0{digits}.{fraction}e{int(exponent or 0) - 2 * len(percent)}")
    return value if math.isfinite(value) else None


def plain_numbers(cells: Sequence[Any], mark: str) -> Array | None:
    """Every cell's `number`, many times faster, if all are text as programs write numbers."""
    with suppress(TypeError, ValueError):
        if re.fullmatch(rf"[-+0-9eE {mark}]*", "".join(cells)):
            values = np.array(cells if mark == "." else [c.replace(",", ".") for c in cells], float)
            return None if np.isinf(values).any() else values
    return None
