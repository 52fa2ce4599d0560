"""The command's arguments."""

import argparse
import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NoReturn

from ogive._util.config import __version__

from .fit_flags import SEVERAL, add_fit_flags

# The flags about a file's layout that a model remembers. A footer is not among them, since
# leaving one out of a file that has none would go unnoticed.
LAYOUT = ("encoding", "sheet", "separator", "header_row", "no_header", "skip_lines")
TARGET = "--target="
SPACE = "a TOML file of the columns' values and the constraints"
SHEET = "a new .csv or .xlsx file; the default is standard output"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("required: table"):
            message += ". Name it first, since --target and the like take every word after them"
        self.exit(2, f"ogive: error: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="ogive", description="Nonparametric regression on tables.")
    main.add_argument("--version", action="version", version=f"ogive {__version__}")
    commands = main.add_subparsers(dest="command", required=True)

    def command(
        name: str, purpose: str, output: str, needs_output: bool = False
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose)
        own.add_argument(
            "-o", "--output", type=Path, required=needs_output, metavar="PATH", help=output
        )
        return own

    fit = command(
        "fit",
        "Fit a table, and cross-validate the fit beside a linear and a quadratic one.",
        "save the model here; with --group, a folder",
    )
    _table(fit)
    add_fit_flags(fit, needs_target=True)
    fit.add_argument("--group", metavar="NAME", help="fit a model for each value of this column")

    report = command(
        "report",
        "Write a self-contained HTML report on the fit of a table, or on a saved model.",
        "the default is the table's or the model's name, ending in .html",
    )
    _table(report, "; or a saved model")
    report.add_argument(
        "test", type=Path, nargs="?", help="after a saved model: a table of new rows to test it on"
    )
    add_fit_flags(report, needs_target=False)

    predict = command(
        "predict",
        "Add a saved model's predictions to every row of a table.",
        "a .csv or .xlsx file; the default is standard output",
    )
    predict.add_argument("model", type=Path, help="a file, or the folder of a fit by --group")
    _table(predict)
    add = predict.add_argument
    add("--level", type=_share, help="of the intervals (default 0.9, or none for classes)")
    add("--quantiles", **SEVERAL, type=_share, metavar="LEVEL", help="to add, such as 0.05 0.5")

    export = command("export", "Write a saved model as C or ONNX.", "a .c or .onnx file", True)
    export.add_argument("model", type=Path)
    export.add_argument("--prefix", help="of the C functions' names (default: the file's name)")

    design = command("design", "Write the first runs of an experiment.", SHEET)
    design.add_argument("space", type=Path, help=SPACE)
    design.add_argument("--target", **SEVERAL, metavar="NAME", help="empty columns for the results")
    design.add_argument(
        "--runs",
        type=_at_least(1),
        metavar="N",
        help="(default: two for each column, and at least 8)",
    )
    design.add_argument("--json", action="store_true", help="print the runs as JSON")

    suggest = command("suggest", "Add the next runs to a sheet of runs and their results.", SHEET)
    _table(suggest)
    suggest.add_argument("--space", type=Path, required=True, metavar="PATH", help=SPACE)
    suggest.add_argument("--runs", type=_at_least(1), default=1, metavar="N", help="(default 1)")
    _goals(suggest)
    suggest.add_argument("--explore", metavar="NAME", help="a target whose model is to improve")

    purpose = "Find the best run that a saved model predicts."
    optimum = commands.add_parser("optimum", help=purpose, description=purpose)
    add = optimum.add_argument
    add("model", type=Path)
    _goals(optimum)
    add("--cost", metavar="FORMULA", help="to minimise, such as '0.1 * cement + 0.05 * slag'")
    add("--probability", type=float, default=0.9, help="that each limit holds (default 0.9)")
    add("--space", type=Path, metavar="PATH", help=f"{SPACE} (default: where the data are)")
    add("--fix", **SEVERAL, type=_assignment, metavar="NAME=VALUE", help="columns to hold")
    add("--constraint", **SEVERAL, metavar="FORMULA", help="such as 'water <= 0.6 * cement'")
    add("--json", action="store_true", help="print the result as JSON")
    for own in design, suggest, optimum:
        own.add_argument("--seed", type=_at_least(0), default=0)
    return main


def _goals(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--maximize", "--maximise", **SEVERAL, metavar="NAME", help="a target to make large")
    add("--minimize", "--minimise", **SEVERAL, metavar="NAME", help="a target to make small")
    add("--hit", type=_value_to_hit, metavar="NAME=VALUE", help="a target to bring to a value")
    add("--limit", **SEVERAL, metavar="TEXT", help="on a target, such as 'strength >= 50'")


def _assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _value_to_hit(text: str) -> tuple[str, float]:
    name, value = _assignment(text)
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{value!r} is not a number") from None


def goals_of(args: argparse.Namespace) -> dict[str, str | float]:
    """What the flags want of each target."""
    pairs: list[tuple[str, str | float]] = [(name, "max") for name in args.maximize]
    pairs += [(name, "min") for name in args.minimize]
    alone = [args.hit] if args.hit else []
    alone += [(args.explore, "explore")] if getattr(args, "explore", None) else []
    if alone and len(pairs + alone) > 1:
        raise ValueError("--hit and --explore take no other goal. Add --limit for another target")
    if both := set(args.maximize) & set(args.minimize):
        raise ValueError(f"--maximize and --minimize both name {min(both)!r}. Keep one of them")
    return dict(pairs + alone)


def _table(command: argparse.ArgumentParser, or_else: str = "") -> None:
    command.add_argument(
        "table", type=Path, help=f"delimited text, or an .xlsx, .xls or .ods workbook{or_else}"
    )
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    _reading(command)


def _reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the table, where it is ambiguous").add_argument
    add("--separator", help="one character, 'tab' or 'space'")
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',': how to read 1.234 or 1,234",
    )
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/2024")
    add("--encoding", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--sheet", metavar="NAME", help="of a workbook")
    add(
        "--header-row",
        type=_at_least(1),
        metavar="N",
        help="the line with the names, counting from 1",
    )
    add("--no-header", action="store_true", help="there are no names: call the columns 1, 2, ...")
    add("--skip-lines", **SEVERAL, type=_lines, metavar="N", help="to leave out, such as 2 or 1-60")
    add("--skip-footer", type=_at_least(0), metavar="N", help="leave out the last N rows")
    add("--missing", **SEVERAL, metavar="TEXT", help="cells to read as missing values")


def _at_least(least: int) -> Callable[[str], int]:
    def whole(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return whole


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _lines(text: str) -> range:
    first, dash, last = text.partition("-")
    start = _at_least(1)(first)
    return range(start, (_at_least(start)(last) if dash else start) + 1)


def check_conflicts(args: argparse.Namespace) -> None:
    """Refuse flags that contradict each other whatever the table holds."""
    if not (row := getattr(args, "header_row", None)):
        return
    if args.no_header:
        raise ValueError(
            "--no-header and --header-row conflict. To pass over lines above a table that has "
            "no names, use --no-header with a range such as --skip-lines 1-3"
        )
    if any(row in lines for lines in args.skip_lines):
        raise ValueError(f"--header-row and --skip-lines both name line {row}. Keep one of them")


def reading_flags(args: argparse.Namespace) -> tuple[str, ...]:
    """The flags for a model to remember, each as one word. Its columns hold their own notation."""
    flags = []
    for name in (*LAYOUT, "missing"):
        given = getattr(args, name)
        for value in given if isinstance(given, list) else [given] * bool(given):
            text = f"{value[0]}-{value[-1]}" if isinstance(value, range) else value
            flags.append(f"--{name.replace('_', '-')}" + f"={text}" * (value is not True))
    return tuple(flags)


def class_column(remembered: Sequence[str]) -> str:
    """The name of a classifier's target, which only a model saved by the command knows."""
    names = (flag.removeprefix(TARGET) for flag in remembered if flag.startswith(TARGET))
    return next(names, "class")


def ways_to_read(
    args: argparse.Namespace, remembered: Sequence[str]
) -> Iterator[tuple[list[str], argparse.Namespace]]:
    """The arguments with more and more of the layout flags that a model remembers, and those flags.

    A later file may be laid out otherwise, so a flag is added only if the file cannot be read
    without it. The words for missing values always apply.
    """
    reading = _Parser(prog="ogive predict", add_help=False)
    _reading(reading)
    names = [flag[2:].partition("=")[0].replace("-", "_") for flag in remembered]
    unset = [name for name in LAYOUT if name in names and not getattr(args, name)]
    missing = [flag for flag, name in zip(remembered, names, strict=True) if name == "missing"]
    for size in range(len(unset) + 1):
        for chosen in combinations(unset, size):
            flags = [flag for flag, name in zip(remembered, names, strict=True) if name in chosen]
            yield flags, reading.parse_args(flags + missing, copy.copy(args))
