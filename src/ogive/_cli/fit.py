"""ogive fit"""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import ogive
from ogive._tables.frames import positions

from . import group_folder
from .arguments import TARGET, reading_flags
from .column_roles import monotonic_signs, read_data
from .cross_validation import Study
from .estimator import make_estimator
from .findings import findings_of, n_inputs, plain_results
from .fit_text import fit_text
from .folds import described
from .numeric_rows import Data
from .output import check_output, on_terminal, print_json
from .table import Table
from .workbook import WORKBOOKS

# Endings that show a wish for something other than a model, and may well name a file to keep.
NOT_MODELS = (".csv", ".tsv", ".txt", *WORKBOOKS, ".json", ".html", ".c", ".onnx")


def run(args: Namespace) -> int:
    check_output(args.output, args.table, folder=bool(args.group))
    if args.output and not args.group and args.output.suffix.lower() in NOT_MODELS:
        raise ValueError(f"--output is the saved model, so {args.output} should end in .ogive")
    if args.output and args.group:
        group_folder.check_folder(args.output)
    table = Table(args, args.target)
    data, kept, notes = read_data(table, args)
    estimator = make_estimator(args, bool(data.classes), monotonic_signs(table, args))
    if args.group:
        column = table.names[table.find(args.group)]
        labels = table.labels(column)[kept].tolist()
        return _by_group(args, Study(estimator, args.folds), data, column, labels, notes)
    study = Study(estimator, args.folds, on_terminal()).fit(data)
    if args.output:
        ogive.save(_model(study, args), args.output)
    (print_json if args.json else print)(_result(study, args, notes))
    return 0


def size_note(study: Study, args: Namespace) -> str:
    size = f"Fitted {len(study.data.lines):,} rows on {n_inputs(study.model)}"
    return f"{size}, and cross-validated {described(args)}." if study.trial else f"{size}."


def _result(study: Study, args: Namespace, notes: list[str]) -> Any:
    """Plain data for JSON, or else text."""
    findings, notes = findings_of(study), notes + study.notes
    if args.json:
        return {"rows": len(study.data.lines), "notes": notes} | plain_results(
            study.model, findings
        )
    return fit_text(findings, [size_note(study, args), *notes])


def _model(study: Study, args: Namespace) -> ogive.Model:
    target = [TARGET + study.data.targets[0]] if study.data.classes else []
    return replace(study.model, reading=(*reading_flags(args), *target))


def _by_group(
    args: Namespace, template: Study, data: Data, column: str, labels: list[str], notes: list[str]
) -> int:
    parts = {label: (data.rows(rows), None) for label, rows in positions(labels).items()}
    results: dict[str, Any] = {}
    files, failed = {}, []
    if args.output:
        args.output.mkdir(exist_ok=True)
    fits = ogive.fit_many(template, parts, n_jobs=args.jobs, progress=on_terminal())
    for label, study, error in fits:
        if error:
            failed.append(f"{label!r}: {error}")
            results[label] = {"error": str(error)}
            continue
        results[label] = _result(study, args, [])
        if args.output:
            files[label] = group_folder.save_model(_model(study, args), args.output, label)
    if files:
        group_folder.write_index(args.output, column, files)
    if args.json:
        print_json({"group": column, "groups": results, "notes": notes})
    else:
        texts = (
            f"== {column} = {label} ==\n{text}\n"
            for label, text in results.items()
            if isinstance(text, str)
        )
        print(*notes, *texts, sep="\n")
    if failed:
        raise ValueError(f"{len(failed)} of {len(parts)} groups failed, such as {failed[0]}")
    return 0
