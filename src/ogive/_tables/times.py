"""Dates as days since 1970, and durations and times of day as days, whether typed or text."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from ogive._util import checks

from .columns import DAY

DATE_ORDERS = ("dmy", "mdy", "ymd")
# Whether a clock shows two fields or three. Beside 1:02:10, the cell 59:30 is not hours and
# minutes, so a column keeps to one of them.
CLOCKS = ("h:m", "h:m:s")

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:size]: k for k, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?(?:([ap])\.?m\.?)?"
_STAMP = re.compile(  # a weekday, the date, a clock, and an offset from UTC
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.+?)"
    rf"(?:(?:t|,? )(?P<clock>{_CLOCK}) ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
_YEAR, _DAY, _NAME = (
    r"(?P<y>(?:19|20)\d\d)",
    r"(?P<d>\d\d?)(?:st|nd|rd|th)?",
    r"(?P<m>[a-z]{3,9})\.?",
)
_ANY_YEAR = r"(?P<y>\d{4}|\d\d)"
# Spellings that need no order. A period, such as a month or a quarter, counts from its start.
_PLAIN_DATES = [
    r"(?P<y>[12]\d{3})([-/.])(?P<m>\d\d?|[a-z]{3})\2(?P<d>\d\d?)(?:/\d{4}-\d\d-\d\d)?",
    rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}",
    rf"{_NAME}[- ]{_DAY},?[- ]{_ANY_YEAR}",
    rf"{_YEAR}[-/m](?P<m>\d\d)",
    rf"(?P<m>\d\d?)[-/]{_YEAR}",
    rf"{_NAME}[- ]{_YEAR}",
    rf"{_NAME}-(?P<y>\d\d)",  # as Excel writes a month
    rf"{_YEAR}[- ]{_NAME}",
    rf"{_YEAR}[- ]?q(?P<q>[1-4])",
    rf"q(?P<q>[1-4])[- ]{_YEAR}",
]
# Points are used only with the day first. 1.2.10 is more likely a version than a date.
_ORDERED_DATES = {
    "dmy": [
        rf"(?P<d>\d\d?)([-/])(?P<m>\d\d?)\2{_ANY_YEAR}",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})",
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
    ],
    "mdy": [rf"(?P<m>\d\d?)([-/])(?P<d>\d\d?)\2{_ANY_YEAR}"],
    "ymd": [r"(?P<y>\d\d)([-/])(?P<m>\d\d)\2(?P<d>\d\d)"],
}
_DATES = {order: [*map(re.compile, own + _PLAIN_DATES)] for order, own in _ORDERED_DATES.items()}
_ISO = re.compile(r"[12]\d{3}-(\d\d-\d\d([T ]\d\d.*)?|W\d\d(-\d)?)|\d{8}T\d{4}.*")

_AMOUNT = r"(\d+(?:\.\d+)?)"
_UNITS = {
    "weeks?": 7 * DAY,
    "d|days?": DAY,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 1e-3,
}  # in seconds
_WORDED_SPAN = re.compile("".join(rf"(?:{_AMOUNT} ?(?:{unit}),? ?)?" for unit in _UNITS))
_ISO_SPAN = re.compile(
    f"P(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_CLOCK_SPAN = re.compile(rf"(?:(-?\d+) days?,? \+?)?(-?)({_CLOCK})", re.IGNORECASE)


def moment(cell: Any, order: str) -> float | None:
    """A date or a timestamp as days since 1970, or None. One with no time zone is in UTC."""
    if isinstance(cell, np.datetime64):
        return float(checks.numbers(cell, "a date"))
    try:
        cell = _parsed(cell.strip(), order) if isinstance(cell, str) else cell
    except (ValueError, KeyError, OverflowError):  # there is no such day or month
        return None
    cell = getattr(cell, "start_time", cell)  # of a pandas Period
    if not isinstance(cell, date):
        return None
    stamp = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp() / DAY


@lru_cache(4096)  # many rows share a day
def _parsed(text: str, order: str) -> datetime | None:
    if _ISO.fullmatch(text) and not text.endswith(("M", "m", "C", "T")):  # not PM, UTC or GMT
        return datetime.fromisoformat(text)
    text = re.sub(r"( \d\d:\S+)( \d{4})$", r"\2\1", text)  # C's ctime puts the year last
    if not (stamp := _STAMP.fullmatch(" ".join(text.lower().split()))):
        return None
    if not (match := next(filter(None, (p.fullmatch(stamp["date"]) for p in _DATES[order])), None)):
        return None
    parts = match.groupdict()
    year = int(parts["y"]) if len(parts["y"]) == 4 else 1969 + (int(parts["y"]) - 69) % 100
    month = parts.get("m") or str(3 * int(parts["q"]) - 2)
    day = date(year, int(month) if month.isdigit() else _MONTHS[month], int(parts.get("d", 1)))
    midnight = datetime.fromisoformat(f"{day}T00:00{stamp['offset'] or ''}")
    return midnight + timedelta(seconds=_seconds(stamp["clock"] or "0:00"))


def span(cell: Any, clock: str) -> float | None:
    """A duration, or a time of day as the time since midnight, in days. Otherwise None."""
    if isinstance(cell, timedelta | np.timedelta64):
        return float(checks.numbers(np.timedelta64(cell), "a duration"))
    if isinstance(cell, time):
        return _seconds(f"{cell:%H:%M:%S.%f}") / DAY
    if not isinstance(cell, str):
        return None
    text = " ".join(cell.split())
    if match := _CLOCK_SPAN.fullmatch(text):
        if match[3].count(":") != clock.count(":"):
            return None
        return int(match[1] or 0) + (-1 if match[2] else 1) * _seconds(match[3].lower()) / DAY
    size = text.removeprefix("-")
    match = _WORDED_SPAN.fullmatch(size) or _ISO_SPAN.fullmatch(size)
    if not match or not any(match.groups()) or re.fullmatch(r"[\d. ]+m", size):  # 5 m is a length
        return None
    seconds = sum(
        float(n) * unit for n, unit in zip(match.groups("0"), _UNITS.values(), strict=False)
    )
    return (seconds if size == text else -seconds) / DAY


def _seconds(clock: str) -> float:
    """The seconds that a match of _CLOCK stands for."""
    ((first, second, third, fraction, half),) = re.findall(_CLOCK, clock)
    if fraction and not third:  # a stopwatch's minutes and seconds, such as 12:30.5
        first, second, third = "0", first, second
    hours = int(first) % 12 + 12 * (half == "p") if half else int(first)
    return 3600 * hours + 60 * int(second) + float((third or "0") + fraction.replace(",", "."))
