"""The flags of `ogive fit` and `ogive report` that say what to fit, and how."""

import argparse
import math
from contextlib import suppress
from typing import Any

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
LIKELIHOODS = ["auto", "gaussian", "binary", "count", "positive", "share"]


def add_fit_flags(command: argparse.ArgumentParser, needs_target: bool) -> None:
    _roles(command, needs_target)
    _knowledge(command)
    _holding_out(command)
    add = command.add_argument_group("the fit").add_argument
    add("--estimator", choices=["hierarchical", "greedy", "bauer-kohler"], default="hierarchical")
    add("--effort", choices=["fast", "balanced", "best"], help="of the hierarchical estimator")
    add("--outliers", choices=["keep", "drop"], help="rows that look like errors (default keep)")
    add(
        "--missing-codes",
        nargs="*",
        action="extend",
        type=float,
        metavar="NUMBER",
        help="to read as missing where far from the rest, in place of -999, -9999, -99999 and "
        "+-1e30; with no numbers, none",
    )
    add("--seed", type=int, default=0)
    add("--jobs", type=int, help="cores to use (default all)")


def given_fit_flags(args: argparse.Namespace) -> list[str]:
    """Those that differ from their defaults."""
    add_fit_flags(alone := argparse.ArgumentParser(), needs_target=False)
    defaults = vars(alone.parse_args([]))
    return [flag(name) for name, default in defaults.items() if getattr(args, name) != default]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _roles(command: argparse.ArgumentParser, needs_target: bool) -> None:
    add = command.add_argument_group(
        "the columns' roles",
        "Any column with no other role is an input. Where a flag takes several names, FIRST..LAST "
        "is a range of columns, and * stands for any text.",
    ).add_argument
    add("--target", **SEVERAL, required=needs_target, metavar="NAME", help="the columns to predict")
    add("--ignore", **SEVERAL, metavar="NAME", help="columns to leave out")
    add(
        "--categorical",
        **SEVERAL,
        metavar="NAME",
        help="inputs whose numbers are only labels, or a target whose numbers are classes",
    )
    add("--weight", metavar="NAME", help="a column of sample weights")
    add("--counts", metavar="NAME", help="a column of how many times each row was observed")
    add(
        "--gradients",
        **SEVERAL,
        metavar="NAME",
        help="columns of the target's slopes: named after the inputs, in the inputs' order, or "
        "given as INPUT=NAME or TARGET/INPUT=NAME",
    )


def _knowledge(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("what is known of the target").add_argument
    add("--likelihood", choices=LIKELIHOODS, help="its kind (default auto: the data choose)")
    add(
        "--bounds",
        nargs=2,
        type=_bound,
        metavar=("LOW", "HIGH"),
        help="that no prediction or interval passes; either may be 'none'",
    )
    add("--increasing", **SEVERAL, metavar="NAME", help="inputs with which it can only rise")
    add("--decreasing", **SEVERAL, metavar="NAME", help="inputs with which it can only fall")
    add(
        "--noise",
        type=float,
        metavar="STD",
        help="its noise's standard deviation. With 0 the model passes through the rows, and a "
        "saved model holds them",
    )


def _holding_out(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("cross-validation, by default in random folds")
    group.add_argument("--folds", type=int, default=5, help="or 0 for none (default 5)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--cv-group",
        metavar="NAME",
        help="a column of subjects or batches, whose rows share noise and are held out together",
    )
    add(
        "--cv-settings",
        nargs="*",
        action="extend",
        metavar="NAME",
        help="hold out together the rows that are equal in these inputs, or with no name in all",
    )
    add(
        "--cv-latest",
        nargs="?",
        const="",
        metavar="NAME",
        help="predict the later rows from the earlier ones, in the order of this column, or with "
        "no name in that of the file",
    )


def _bound(text: str) -> float | None:
    if text.lower() == "none":
        return None
    with suppress(ValueError):
        if not math.isnan(value := float(text)):
            return value
    raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor 'none'")
