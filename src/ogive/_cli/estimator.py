"""The estimator that the flags ask for, and its messages in the command's words."""

import re
from argparse import Namespace
from typing import Any

import ogive
from ogive._util.typing import Array

from .fit_flags import flag

# The flags that only a hierarchical estimator takes, and its parameter for each.
FOR_NUMBERS = {
    "outliers": "outliers",
    "likelihood": "likelihood",
    "bounds": "target_bounds",
    "noise": "noise",
}
HIERARCHICAL = ("effort", "increasing", "decreasing", "gradients", *FOR_NUMBERS)
# Python's phrases, and the command's.
PHRASES = {
    r"take it out of missing_codes": "give --missing-codes without it",
    r"^target_bounds is .*": "--bounds must be LOW HIGH, with LOW below HIGH",
    r"\b(but|in) target_bounds\b": r"\1 --bounds",
    r"\blikelihood='(\w+)'": r"--likelihood \1",
    r"\bbut likelihood is '(\w+)'": r"but --likelihood is \1",
    r"^gradients need (a Gaussian likelihood), but it is": r"--gradients needs \1, but it is",
    r"^gradients has\b": "--gradients has",
    r"^noise=0\b": "--noise 0",
    r"^noise (is|must)\b": r"--noise \1",
    r"^monotonic_cst is 1 for\b": "--increasing names",
    r"^monotonic_cst is -1 for\b": "--decreasing names",
    r"\bmonotonic_cst\b": "--increasing or --decreasing",
    r"Give a small noise\b": "Give a small --noise",
    r"(^|, but )y has\b": r"\1the target has",
}


def make_estimator(args: Namespace, of_classes: bool, signs: dict[str, int]) -> Any:
    """`signs` has the monotonic inputs, by their names in the table."""
    options = {"random_state": args.seed, "n_jobs": args.jobs}
    if args.missing_codes is not None:
        options["missing_codes"] = args.missing_codes
    given = [name for name in HIERARCHICAL if getattr(args, name) not in (None, [])]
    if args.estimator != "hierarchical":
        if given or of_classes:
            cause = f"{flag(given[0])} applies" if given else "a target of classes can be given"
            raise ValueError(f"{cause} only to --estimator hierarchical")
        kind = ogive.GreedyRegressor if args.estimator == "greedy" else ogive.BauerKohlerRegressor
        return kind(**options)
    options |= {"effort": args.effort or "balanced", "monotonic_cst": signs or None}
    if not of_classes:
        options |= {FOR_NUMBERS[name]: getattr(args, name) for name in given if name in FOR_NUMBERS}
        return ogive.HierarchicalRegressor(**options)
    if unsuited := [name for name in given if name in (*FOR_NUMBERS, "gradients")]:
        raise ValueError(f"{flag(unsuited[0])} needs a target of numbers, but this one has classes")
    return ogive.HierarchicalClassifier(**options)


def reworded(message: object, lines: Array) -> str:
    """A fit's error or warning, with flags for its keywords and the file's lines for its rows."""
    text = re.sub(r"\bat row (\d+)", lambda row: f"on line {lines[int(row[1])]}", str(message))
    for phrase, replacement in PHRASES.items():
        text = re.sub(phrase, replacement, text)
    return text
