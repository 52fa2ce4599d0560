"""The command's arguments."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from ogive._util.config import __version__

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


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
        "Fit a table, and cross-validate the fit beside a linear one.",
        "save the model here; with --group, a folder",
    )
    _table(fit)
    _fitting(fit)
    fit.add_argument("--group", metavar="NAME", help="fit a model for each value of this column")

    report = command(
        "report",
        "Fit a table, and write a self-contained HTML report.",
        "the default is the table's name, ending in .html",
    )
    _table(report)
    _fitting(report)

    predict = command(
        "predict",
        "Add a saved model's predictions to every row of a table.",
        "a .csv or .xlsx file; the default is standard output",
    )
    predict.add_argument("model", type=Path, help="a file, or the folder of a fit by --group")
    _table(predict)
    predict.add_argument("--level", type=float, default=0.9, help="of the intervals (default 0.9)")

    export = command("export", "Write a saved model as C or ONNX.", "a .c or .onnx file", True)
    export.add_argument("model", type=Path)
    export.add_argument("--prefix", help="of the C functions' names (default: the file's name)")
    return main


def _table(command: argparse.ArgumentParser) -> None:
    command.add_argument("table", type=Path, help="delimited text or an .xlsx workbook")
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    add = command.add_argument_group("reading the table, where it is ambiguous").add_argument
    add("--separator", help="one character, 'tab' or 'space'")
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',': how to read 1.234 or 1,234",
    )
    add("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header-row", type=int, metavar="N", help="the line with the names, counting from 1")
    add("--no-header", action="store_true", help="there are no names: call the columns 1, 2, ...")
    add("--skip-lines", **SEVERAL, type=int, metavar="N", help="to leave out, such as units")
    add("--skip-footer", type=int, metavar="N", help="leave out the last N rows")
    add("--missing", **SEVERAL, metavar="TEXT", help="cells to read as missing values")


def _fitting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--target", **SEVERAL, required=True, metavar="NAME", help="the columns to predict")
    add("--ignore", **SEVERAL, metavar="NAME", help="columns to leave out")
    add("--categorical", **SEVERAL, metavar="NAME", help="columns whose numbers are only labels")
    add("--weight", metavar="NAME", help="a column of sample weights")
    add(
        "--cv-group",
        metavar="NAME",
        help="hold out rows with the same value in this column together",
    )
    add("--folds", type=int, default=5, help="of the cross-validation, or 0 for none (default 5)")
    add("--estimator", choices=["hierarchical", "greedy", "bauer-kohler"], default="hierarchical")
    add("--effort", choices=["fast", "balanced", "best"], help="of the hierarchical estimator")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, help="cores to use (default all)")
