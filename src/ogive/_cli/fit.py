"""ogive fit"""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import ogive
from ogive._tables.frames import positions
from ogive._util.text import shown

from . import group_folder
from .arguments import reading_flags
from .baselines import DEGREES
from .column_roles import Data, read_data
from .cross_validation import Study, make_estimator, row_notes
from .output import abridged, check_output, on_terminal, print_json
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
    if args.group:
        column = table.names[table.find(args.group)]
        return _by_group(args, data, column, table.labels(column)[kept].tolist(), notes)
    study = Study(make_estimator(args), args.folds, on_terminal()).fit(data)
    if args.output:
        ogive.save(_model(study, args), args.output)
    if args.json:
        print_json(study.results() | {"notes": notes + study.notes})
    else:
        print(*notes, _text(study), sep="\n")
    return 0


def _model(study: Study, args: Namespace) -> ogive.Model:
    return replace(study.fitted.model_, reading=reading_flags(args))


def _by_group(args: Namespace, data: Data, column: str, labels: list[str], notes: list[str]) -> int:
    parts = {label: (data.rows(rows), None) for label, rows in positions(labels).items()}
    template = Study(make_estimator(args), args.folds)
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
        results[label] = study.results() if args.json else _text(study)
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


def _text(study: Study) -> str:
    results = study.results()
    lines = [*study.notes, f"Fitted {results['rows']:,} rows on {len(results['inputs'])} inputs."]
    for name, result in results["targets"].items():
        if scores := result["cross_validation"]:
            lines.append(f"\nCross-validated error in {name}:")
            for label, key in ("ogive", ""), *((label, f"{label}_") for label in DEGREES):
                rmse, r2 = shown(scores[key + "rmse"]), scores[key + "r2"]
                lines.append(f"  {label:<10} RMSE {rmse:<10} R2 {r2:.4f}")
            lines.append(f"  90% intervals held {scores['coverage_90']:.0%} of the held-out rows.")
        lines += row_notes(name, result)
    lines.append("\n" + study.summary())
    for name, result in results["targets"].items():
        for end in "maximum", "minimum":
            best = result[end]
            value = f"{shown(best['prediction'])} +- {shown(best['std'], 2)}"
            place = [f"{key} = {shown(best['inputs'][key])}" for key in results["inputs"]]
            lines += [f"Predicted {end} of {name}: {value}", f"  at {abridged(place, 12)}"]
    return "\n".join(lines)
