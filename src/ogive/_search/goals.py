"""What a user wants of the targets: goals and limits, read and checked."""

import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

from ogive._util import checks

Goals = dict[int, str | float]  # by a target's position: "min", "max" or a value to hit
Limits = dict[int, tuple[float, float]]  # likewise: the least and greatest value allowed
GivenLimits = Mapping[int | str, tuple[float | None, float | None]] | Sequence[str] | str | None

MOST_LISTED = 20  # names, in an error
_LIMIT = re.compile(r"\s*(?:([-+.\deE]+)\s*<=?)?\s*`?(.+?)`?\s*(?:([<>])=?\s*([-+.\deE]+))?\s*")


def position(target: Any, names: Sequence[str]) -> int:
    options = {key: k for k, name in enumerate(names) for key in (k, name)}
    if len(names) > MOST_LISTED and not (isinstance(target, Hashable) and target in options):
        raise ValueError(
            f"target is {target!r}, but it must be a position from 0 to {len(names) - 1}, or a "
            f"name from {names[0]!r} to {names[-1]!r}"
        )
    return options[checks.one_of(target, "target", options)]


def parse_goals(goal: Any, target: int | str, names: Sequence[str], words: Sequence[str]) -> Goals:
    """One goal for `target`, or a mapping from several targets to "max" or "min"."""
    if isinstance(goal, Mapping) and len(goal) > 1:
        return {
            position(name, names): checks.one_of(own, f"the goal of {name!r}", ("max", "min"))
            for name, own in goal.items()
        }
    if isinstance(goal, Mapping) and goal:
        ((target, goal),) = goal.items()
    if _is_number(goal) and math.isfinite(goal):
        return {position(target, names): float(goal)}
    if not isinstance(goal, str) or goal not in words:
        listed = ", ".join(map(repr, words))
        raise ValueError(f"goal is {goal!r}, but it must be one of {listed}, or a value to hit")
    return {position(target, names): goal}


def parse_limits(
    given: GivenLimits, names: Sequence[str], spelled: Callable[[str], str] = str
) -> Limits:
    """From a mapping of targets to (low, high), or from text such as "strength >= 50".

    `spelled` turns a name as it was given into its form in `names`.
    """
    texts = [given] if isinstance(given, str) else given or ()
    limits: Limits = {}
    for name, ends in given.items() if isinstance(given, Mapping) else map(_from_text, texts):
        pair = isinstance(ends, tuple | list) and len(ends) == 2
        if not (pair and all(end is None or _is_number(end) for end in ends)):
            raise ValueError(
                f"the limit on {name!r} is {ends!r}, but it must be (low, high), with None for an "
                "open end"
            )
        if isinstance(name, str) and spelled(name) not in names:
            raise ValueError(
                f"a limit names {name!r}, but the targets are {list(names)}. To restrict an "
                "input, use a constraint"
            )
        k = position(spelled(name) if isinstance(name, str) else name, names)
        low, high = limits.get(k, (-math.inf, math.inf))
        low = low if ends[0] is None else max(low, ends[0])
        high = high if ends[1] is None else min(high, ends[1])
        if not low < high:
            raise ValueError(f"the limits on {name!r} leave no room: from {low:g} to {high:g}")
        limits[k] = float(low), float(high)
    return limits


def _from_text(text: Any) -> tuple[str, tuple[float | None, float | None]]:
    try:
        before, name, sign, after = _LIMIT.fullmatch(text).groups()  # type: ignore[union-attr]
        if sign == ">" and not before:
            return name, (float(after), None)
        if sign == "<" or (before and not sign):
            return name, (float(before) if before else None, float(after) if after else None)
    except (AttributeError, TypeError, ValueError):
        pass
    raise ValueError(
        f"the limit {text!r} cannot be read. Write it like 'strength >= 50' or '2 <= slump <= 8'"
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
