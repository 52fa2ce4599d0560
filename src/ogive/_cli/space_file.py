"""A Space from a TOML file."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

from ogive._search.space import Space

MOST_LEVELS = 10_000  # of a range with a step that is not whole


def read_space(path: Path) -> Space:
    """Every key is a column, but for `constraints`."""
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(
            f"{path} is not a space in TOML: {error}. Give each column a line such as "
            'speed = {low = 1000, high = 3000} or seal = ["lip", "gland"]'
        ) from None
    try:
        constraints = entries.pop("constraints", [])
        return Space({name: _column(name, own) for name, own in entries.items()}, constraints)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _column(name: str, entry: Any) -> Any:
    if name.lower() in ("constraint", "constraints"):
        raise ValueError(f"{name!r} would be a column. For constraints, write constraints = [...]")
    if isinstance(entry, list) and any(isinstance(value, list | dict) for value in entry):
        raise ValueError(f"column {name!r} is {entry}, but a list holds only numbers or categories")
    if not isinstance(entry, dict):
        return entry
    if "constraints" in entry:
        raise ValueError(f"the constraints are inside [{name}]. Move them to the top of the file")
    if not isinstance(entry.get("log", False), bool):
        raise ValueError(
            f"column {name!r} has log = {entry['log']!r}, but it must be true or false"
        )
    if not {"low", "high"} <= entry.keys() <= {"low", "high", "log", "step"}:
        raise ValueError(
            f"column {name!r} has the keys {list(entry)}, but a range has low and high, and may "
            "have log = true or a step"
        )
    low, high, step = entry["low"], entry["high"], entry.get("step")
    if step is None:
        return (low, high, "log") if entry.get("log") else (low, high)
    numbers = all(type(value) in (int, float) for value in (low, high, step))
    if entry.get("log") or not (numbers and step > 0 and high >= low):
        raise ValueError(
            f"column {name!r} has a step, so it needs numbers with low <= high and step > 0, and "
            "cannot be logarithmic"
        )
    if all(type(value) is int for value in (low, high, step)):
        return range(low, high + 1, step)
    if not (high - low) / step < MOST_LEVELS:
        raise ValueError(f"column {name!r} has over {MOST_LEVELS:,} steps. Leave the step out")
    low, high, step = (Decimal(str(value)) for value in (low, high, step))
    return [float(low + k * step) for k in range(int((high - low) / step) + 1)]
