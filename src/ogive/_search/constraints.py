"""What a run must obey, besides its columns' own ranges."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive._tables import labels
from ogive._util.typing import Array

from .axis import Axis
from .formula import Formula

Run = dict[str, Any]
Constraints = Sequence[str | Callable[[Run], bool]] | str | Callable[[Run], bool]
STRICT = 1e-7  # the gap that < and > keep, as a share of how far the two sides can differ


class Linear(NamedTuple):
    """low <= coefficients . point <= high"""

    label: str
    coefficients: Array
    low: float
    high: float


class Condition(NamedTuple):
    """Any other constraint. Its margin at each point is zero or above where it holds."""

    label: str
    margin: Callable[[Array], Array]
    smooth: bool  # or else the margin says only whether it holds
    # The axis and value of each `x == value` on a range, which a random point would never meet.
    pins: tuple[tuple[int, float], ...] = ()


def runs_of(axes: Sequence[Axis], points: Array) -> list[dict[str, Any]]:
    """Points as the user would write them."""
    return [
        {a.name: a.decode(x) for a, x in zip(axes, row, strict=True)} for row in points.tolist()
    ]


def columns_of(axes: Sequence[Axis], points: Array) -> dict[str, Array]:
    """Points as the columns that a Formula reads."""
    return {
        axis.name: np.fromiter(axis.labels, object)[x.astype(int)] if axis.labels else x
        for axis, x in zip(axes, points.T, strict=True)
    }


def as_list(constraints: Constraints) -> list[Any]:
    lone = isinstance(constraints, str) or not isinstance(constraints, Iterable)
    return [constraints] if lone else list(constraints)  # type: ignore[arg-type]


def parse_constraints(given: Constraints, axes: Sequence[Axis]) -> list[Linear | Condition]:
    """Each is text, or a function that says whether a run is allowed."""
    return [part for own in as_list(given) for part in _parsed(own, axes)]


def _parsed(given: Any, axes: Sequence[Axis]) -> list[Linear | Condition]:
    if callable(given):
        return [_from_function(given, axes)]
    if not isinstance(given, str):
        raise TypeError(
            f"a constraint is {given!r}, but it must be text such as 'a + b <= 1', or a function "
            "from a run to True or False"
        )
    formula = checked_formula(given, axes, "constraint")
    return [own for part in formula.conjuncts() for own in _from_formula(part, axes)]


def _from_formula(formula: Formula, axes: Sequence[Axis]) -> list[Linear | Condition]:
    if np.asarray(formula(columns_of(axes, np.array([[a.low for a in axes]])))).dtype != bool:
        raise ValueError(f"{formula.label} compares nothing. Write it like 'a + b <= 1'")
    numeric = not any(axis.labels and axis.name in formula.reads for axis in axes)
    if numeric and (differences := formula.differences()):
        return [_from_difference(formula, node, kind, axes) for node, kind in differences]

    def margin(points: Array) -> Array:
        return formula(columns_of(axes, points)) - np.ones(len(points))

    return [Condition(formula.label, margin, smooth=False, pins=_pins(formula, axes))]


def _pins(formula: Formula, axes: Sequence[Axis]) -> tuple[tuple[int, float], ...]:
    ranges, pins = {axis.name: j for j, axis in enumerate(axes) if axis.count == np.inf}, []
    for reads, setting in formula.equalities():
        if not reads & ranges.keys():
            continue
        if not setting:
            raise ValueError(
                f"{formula.label} has an equality of ranges inside `or` or `not`. There it may "
                "only set a column to a value, as in 'a == 0 or b == 0'. Otherwise allow a band"
            )
        j, value = ranges[setting[0]], setting[1]
        if axes[j].low <= value <= axes[j].high:
            pins.append((j, float(value)))
    return tuple(pins)


def checked_formula(
    text: str, axes: Sequence[Axis], role: str, more: Sequence[str] = ()
) -> Formula:
    """A formula of the columns and of `more` names, in which any category is spelled rightly."""
    categories = {axis.name: axis.labels for axis in axes}
    formula = Formula(text, [*categories, *more], role)

    def spelled(name: str, value: Any) -> Any:
        """A model has the category 2 as "2", and a space may have it either way."""
        if not (known := categories.get(name, ())) and not isinstance(value, str):
            return value
        wanted, *spellings = labels.labels([value, *known])
        if wanted not in spellings:
            shown = value if isinstance(value, str) else wanted
            raise ValueError(f"{formula.label} has {shown!r}, which is not a category of {name!r}")
        return value if value in known else known[spellings.index(wanted)]

    formula.respell(spelled)
    return formula


def _from_function(function: Callable[..., Any], axes: Sequence[Axis]) -> Condition:
    label = f"the constraint {getattr(function, '__name__', function)}"

    def margin(points: Array) -> Array:
        answers = [function(run) for run in runs_of(axes, points)]
        if wrong := [answer for answer in answers if not isinstance(answer, bool | np.bool_)]:
            raise TypeError(f"{label} returned {wrong[0]!r}, but it must return True or False")
        return np.array(answers, float) - 1

    return Condition(label, margin, smooth=False)


def _from_difference(
    formula: Formula, node: ast.expr, kind: type, axes: Sequence[Axis]
) -> Linear | Condition:
    strict = kind in (ast.Lt, ast.Gt)
    if linear := formula.linear(node, [axis.name for axis in axes]):
        coefficients, constant = linear
        reach = np.abs(coefficients) @ [axis.high - axis.low for axis in axes]
        low = strict * STRICT * (reach or 1) - constant
        return Linear(formula.label, coefficients, low, low if kind is ast.Eq else np.inf)
    if kind is ast.Eq and any(a.count == np.inf and a.name in formula.reads for a in axes):
        raise ValueError(
            f"{formula.label} is an equality of ranges that is not linear. Allow a band, as in "
            "'0.99 <= a * b <= 1.01', or leave a column out and compute it from the others"
        )

    def margin(points: Array) -> Array:
        values = formula(columns_of(axes, points), node) + np.zeros(len(points))
        values = 1e-9 - np.abs(values) if kind is ast.Eq else values - strict * 1e-300
        return np.nan_to_num(values, nan=-1.0, posinf=1.0, neginf=-1.0)

    return Condition(formula.label, margin, smooth=kind is not ast.Eq)
