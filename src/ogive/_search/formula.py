"""Arithmetic and comparisons that a user wrote as text. They are parsed, and never run as code."""

import ast
import copy
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from keyword import iskeyword
from typing import Any

import numpy as np

from ogive._util.typing import Array

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sin", "cos")},
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
# Which side of a comparison is the greater: 1 for the left, and 0 if they are equal.
SIDES = {ast.Gt: 1, ast.GtE: 1, ast.Lt: -1, ast.LtE: -1, ast.Eq: 0}


class Formula:
    """Such as "water <= 0.6 * cement". A name that is not one word goes in `backticks`."""

    def __init__(self, text: str, names: Sequence[str], role: str) -> None:
        self.label, self._names = f"the {role} {text!r}", {name: name for name in names}

        def alias(match: re.Match[str]) -> str:
            word = f"_quoted_{match.start()}"
            self._names[word] = self._known(match[0].strip("`"), names)
            return f" {word} "

        # A column may have a name that Python keeps for itself, such as yield.
        reserved = [n for n in names if iskeyword(n) and n not in ("and", "or", "not")]
        pattern = "|".join(["`[^`]*`", *(rf"\b{name}\b" for name in reserved)])
        try:
            self.tree = ast.parse(re.sub(pattern, alias, text).strip(), mode="eval").body
        except (SyntaxError, RecursionError):
            raise ValueError(
                f"{self.label} cannot be read. Write it like 'a + 2 * b <= 10', with == for "
                "equality, and `backticks` around a name that is not one word"
            ) from None
        for word in sorted(_words(self.tree) - {*self._names}):
            self._known(word, names)

    @property
    def reads(self) -> set[str]:
        return {self._names[word] for word in _words(self.tree)}

    def part(self, node: ast.expr) -> "Formula":
        """One node of its tree as a formula, with the label of the whole."""
        part = copy.copy(self)
        part.tree = node
        return part

    def conjuncts(self) -> list["Formula"]:
        """The parts that `and` joins, each of which must hold."""
        if isinstance(self.tree, ast.BoolOp) and isinstance(self.tree.op, ast.And):
            return [own for node in self.tree.values for own in self.part(node).conjuncts()]
        return [self]

    def _known(self, name: str, names: Sequence[str]) -> str:
        if name not in names:
            raise ValueError(f"{self.label} names {name!r}, which is not among {list(names)}")
        return name

    def __call__(self, columns: Mapping[str, Array], node: ast.expr | None = None) -> Any:
        """Its value, or that of one part of it, for whole columns at once."""
        try:
            with np.errstate(all="ignore"):
                return self._value(node or self.tree, columns)
        except (TypeError, OverflowError, RecursionError):
            raise ValueError(
                f"{self.label} cannot be computed. A category can only be compared with text, by "
                "== or !="
            ) from None

    def _value(self, node: ast.expr, columns: Mapping[str, Array]) -> Any:
        def values(*nodes: ast.expr) -> list[Any]:
            return [self._value(own, columns) for own in nodes]

        match node:
            case ast.Constant(value=str() | int() | float() as value):
                return value if isinstance(value, str) else float(value)
            case ast.Name(id=word):
                return columns[self._names[word]]
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](*values(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](*(np.multiply(1.0, v) for v in values(left, right)))
            case ast.BoolOp(op=op, values=parts):
                return reduce(OPERATORS[type(op)], values(*parts))
            case ast.Compare(ops=ops) if all(type(op) in OPERATORS for op in ops):
                sides = values(node.left, *node.comparators)
                tests = (OPERATORS[type(op)](*sides[k : k + 2]) for k, op in enumerate(ops))
                return reduce(np.logical_and, tests)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in FUNCTIONS and (
                len(args) > 1
            ) == (name in ("min", "max")):
                return FUNCTIONS[name](*values(*args))
        raise ValueError(
            f"{self.label} has {ast.unparse(node)!r}, but it may have only names, numbers, quoted "
            f"text, + - * / % **, comparisons, and, or, not, and {', '.join(FUNCTIONS)}"
        )

    def differences(self) -> Sequence[tuple[ast.expr, type]]:
        """For each comparison of a chain: the greater side less the other, and its kind."""
        tree = self.tree
        if not isinstance(tree, ast.Compare) or any(type(op) not in SIDES for op in tree.ops):
            return []
        found = []
        for left, op, right in _comparisons(tree):
            greater, lesser = (right, left) if SIDES[type(op)] < 0 else (left, right)
            found.append((ast.BinOp(greater, ast.Sub(), lesser), type(op)))
        return found

    def equalities(self) -> list[tuple[set[str], tuple[str, Any] | None]]:
        """For each == in it, however deep: the columns it reads, and any setting that it makes."""
        return [
            (self.part(left).reads | self.part(right).reads, self._setting(left, right))
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Compare)
            for left, op, right in _comparisons(node)
            if isinstance(op, ast.Eq)
        ]

    def _setting(self, left: ast.expr, right: ast.expr) -> tuple[str, Any] | None:
        """The column and the value, if one side is a name and the other is constant."""
        name, value = (left, right) if isinstance(left, ast.Name) else (right, left)
        if isinstance(name, ast.Name) and not _words(value):
            return self._names[name.id], self({}, value)
        return None

    def respell(self, spelled: Callable[[str, Any], Any]) -> None:
        """Replace each value in `name == value` or `name != value` by `spelled(name, value)`."""
        for node in [n for n in ast.walk(self.tree) if isinstance(n, ast.Compare)]:
            new = {}
            for left, op, right in _comparisons(node):
                if isinstance(op, ast.Eq | ast.NotEq) and (setting := self._setting(left, right)):
                    new[right if _words(left) else left] = ast.Constant(spelled(*setting))
            node.left, *node.comparators = (new.get(s, s) for s in [node.left, *node.comparators])

    def linear(self, node: ast.expr, names: Sequence[str]) -> tuple[Array, float] | None:
        """The coefficients on these columns and the constant, if a part of it is linear in them."""
        if _degree(node) > 1 or not self.reads <= set(names):
            return None
        units = dict(zip(names, np.eye(len(names), len(names) + 1), strict=True))
        values = self(units, node) + np.zeros(len(names) + 1)
        return (values[:-1] - values[-1], values[-1]) if np.isfinite(values).all() else None


def _words(tree: ast.expr) -> set[str]:
    """The names in it, but for those of functions."""
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called}


def _comparisons(chain: ast.Compare) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    return zip([chain.left, *chain.comparators], chain.ops, chain.comparators, strict=False)


def _degree(node: ast.expr) -> int:
    """0 for a constant, 1 for a linear function, and more for anything else."""
    match node:
        case ast.Constant(value=int() | float()):
            return 0
        case ast.Name():
            return 1
        case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
            return _degree(operand)
        case ast.BinOp(left=left, op=op, right=right):
            first, second = _degree(left), _degree(right)
            if isinstance(op, ast.Add | ast.Sub):
                return max(first, second)
            if isinstance(op, ast.Mult):
                return first + second
            return (first if isinstance(op, ast.Div) else 2 * first) + 2 * second
    return 2
