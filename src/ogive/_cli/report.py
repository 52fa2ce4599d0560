"""ogive report"""

from argparse import Namespace
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import ogive
from ogive._io.files import replacing
from ogive._util.warnings import collecting

from . import html_page
from .arguments import class_column
from .column_roles import monotonic_signs, read_data
from .cross_validation import Study
from .estimator import make_estimator
from .findings import MOST_IN_FULL, Finding, findings_of, n_inputs, plain_results, subjects
from .fit import size_note
from .fit_flags import given_fit_flags
from .held_out_scores import LEVEL, MEAN, OWN, Trial
from .output import check_ending, check_output, on_terminal, print_json
from .report_sections import glossary, overview, section, verdict_box
from .saved_model import read_test
from .table import Table, selected
from .verdict import from_trial, without_trial


class Contents(NamedTuple):
    model: ogive.Model
    findings: list[Finding]
    n_rows: int | None
    basis: str  # a sentence on what the figures come from
    notes: list[str]


def run(args: Namespace) -> int:
    output = args.output or args.table.with_suffix(".html")
    check_output(output, args.table, args.test or args.table)
    check_ending(output, ".html", ".htm")
    if not args.output and output.exists() and not html_page.is_report(output):
        raise ValueError(
            f"{output} exists, and is not a report by ogive. Name a file with --output"
        )
    is_saved = args.table.suffix.lower() == ".ogive" or args.test or not args.target
    contents = (_of_saved_model if is_saved else _of_table)(args)
    with collecting():  # the plots ask the model about rows that the notes have covered
        text = html_page.page(args.table.name, _parts(contents))
    with replacing(output) as draft:
        draft.write_text(text, encoding="utf-8")
    if args.json:
        own = {"rows": contents.n_rows, "notes": contents.notes, "report": str(output)}
        print_json(own | plain_results(contents.model, contents.findings))
    else:
        print(f"Wrote {output}")
    return 0


def _parts(contents: Contents) -> Iterator[str]:
    findings = contents.findings
    yield (
        overview(findings) if len(findings) > MOST_IN_FULL else "".join(map(verdict_box, findings))
    )
    yield html_page.paragraph(contents.basis)
    yield html_page.bullets(contents.notes)
    for finding in findings[:MOST_IN_FULL]:
        yield html_page.tag("h2", finding.name)
        yield verdict_box(finding) if len(findings) > MOST_IN_FULL else ""
        yield from section(finding)
    yield from glossary(findings)


def _of_table(args: Namespace) -> Contents:
    if not args.folds:
        raise ValueError("a report shows cross-validated figures, so --folds must be at least 2")
    data, _, notes = read_data(table := Table(args, args.target), args)
    if len(data.lines) < 2:
        raise ValueError(f"a report needs at least two rows, but {args.table} has one")
    estimator = make_estimator(args, bool(data.classes), monotonic_signs(table, args))
    study = Study(estimator, args.folds, on_terminal()).fit(data)
    basis = size_note(study, args)
    return Contents(study.model, findings_of(study), len(data.lines), basis, notes + study.notes)


def _of_saved_model(args: Namespace) -> Contents:
    model = _load(args)
    chosen = subjects(model, args.target[0] if args.target else class_column(model.reading))
    if args.target and not model.classes:
        names = dict(enumerate(output.name for output in model.outputs))
        places = dict.fromkeys(k for text in args.target for k in selected(text, names, args.table))
        chosen = [(names[k], model.single(k), slice(k, k + 1)) for k in places]
    basis = f"This is a saved model of {n_inputs(model)}"
    if not args.test:
        findings = [Finding(name, own, without_trial(own)) for name, own, _ in chosen]
        basis += ". It holds no rows, so to test it, name a table of new ones after the model."
        return Contents(model, findings, None, basis, [])

    (reading := copy(args)).table = args.test
    data, notes = read_test(model, reading)
    with collecting() as warnings:
        X = model.encode(data.X)
    notes += [f"In {args.test.name}, {warning}." for warning in warnings]
    with collecting():
        predicted = model.predict(X).reshape(data.observed.shape)
        low, high = (own.reshape(predicted.shape) for own in model.predict_interval(X, LEVEL))
    mean = np.sum(data.observed * data.weight / data.weight.sum(axis=0).clip(1), axis=0)
    answers = {OWN: predicted, MEAN: np.broadcast_to(mean, predicted.shape)}
    interval = None if model.classes else (low, high)
    whole = Trial(data.observed, data.weight, answers, interval, data.lines, np.arange(len(X)))
    findings = []
    for name, own, outputs in chosen:
        finding = Finding(name, own, without_trial(own), X=X)
        if len((trial := whole.part(outputs=outputs)).lines):
            finding = replace(finding, verdict=from_trial(own, trial, ()), trial=trial)
        findings.append(finding)
    basis += (
        f", tested on {len(X):,} rows of {args.test.name}. They are taken to be held out: if the "
        "model was fitted on any of them, the figures flatter it."
    )
    return Contents(model, findings, len(X), basis, notes)


def _load(args: Namespace) -> ogive.Model:
    try:
        model = ogive.load(args.table)
    except ValueError:
        if args.table.suffix.lower() == ".ogive":
            raise
        advice = "only a model takes a second file" if args.test else "a table needs --target"
        raise ValueError(f"{args.table} is not a saved model, and {advice}") from None
    if flags := [flag for flag in given_fit_flags(args) if flag != "--target"]:
        raise ValueError(f"{flags[0]} applies to a fit, but {args.table} is fitted already")
    return model
