"""ogive report"""

import base64
import io
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ogive import plots
from ogive._io.files import replacing
from ogive._model.model import Model
from ogive._util.text import shown
from ogive._util.typing import Array

from .baselines import DEGREES
from .column_roles import read_data
from .cross_validation import Study, make_estimator, row_notes
from .output import check_ending, check_output, on_terminal, print_json
from .table import Table

DPI = 150
MOST_ROWS, MOST_MEMBERS = 20, 8  # in a table
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">"""
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.5rem }
img { max-width: 100% }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #e3e3e3; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
"""


def run(args: Namespace) -> int:
    output = args.output or args.table.with_suffix(".html")
    check_output(output, args.table)
    check_ending(output, ".html", ".htm")
    if not args.output and output.exists() and not _is_report(output):
        raise ValueError(
            f"{output} exists, and is not a report by ogive. Name a file with --output"
        )
    if not args.folds:
        raise ValueError("a report shows cross-validated figures, so --folds must be at least 2")
    data, _, notes = read_data(Table(args, args.target), args)
    if len(data.lines) < 2:
        raise ValueError(f"a report needs at least two rows, but {args.table} has one")
    study = Study(make_estimator(args), args.folds, on_terminal()).fit(data)
    results, notes = study.results(), notes + study.notes
    held_out = f"{'settings' if args.counts else 'rows'} held out at random"
    if args.cv_group:
        held_out = f"each {args.cv_group} held out together"
    size = f"{results['rows']:,} rows and {len(results['inputs'])} inputs"
    title = f"Model of {args.table.name}"
    parts = [
        HEAD,
        _tag("title", title) + f"<style>{STYLE}</style>" + _tag("h1", title),
        *map(_paragraph, [f"{size}, cross-validated with {held_out}.", *notes]),
        *(part for k in range(data.Y.shape[1]) for part in _section(study, k, results)),
        "</html>",
    ]
    with replacing(output) as draft:
        draft.write_text("\n".join(parts), encoding="utf-8")
    if args.json:
        print_json(results | {"notes": notes, "report": str(output)})
    else:
        print(f"Wrote {output}")
    return 0


def _is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(1000).startswith(f"{HEAD}\n<title>Model of ")


def _section(study: Study, k: int, results: dict[str, Any]) -> Iterator[str]:
    model = study.fitted.model_.only(k)
    name = model.outputs[0].name
    result = results["targets"][name]
    rows, observed = study.data.known(k)
    yield _tag("h2", name)
    yield from _trust(name, result, observed, study.held_out[0, rows, k])
    yield from _inputs(model)
    yield from _optima(name, result, results["inputs"])
    yield _tag("h3", "What was chosen")
    members = result["members"][:MOST_MEMBERS]
    yield _table(["member", "weight"], [[m["name"], f"{m['weight']:.1%}"] for m in members])
    structure = partial(plots.StructureDisplay.from_estimator, target=study.target_of(k).name)
    yield _image("The heaviest member's structure", structure, model)


def _trust(name: str, result: dict[str, Any], observed: Array, held_out: Array) -> Iterator[str]:
    scores = result["cross_validation"]
    yield _tag("h3", "How far to trust it")
    rows = [
        [label, shown(scores[key + "rmse"]), f"{scores[key + 'r2']:.4f}"]
        for label, key in [("this model", ""), *((f"a {name} fit", f"{name}_") for name in DEGREES)]
    ]
    yield _table(["on held-out rows", "RMSE", "R²"], rows)
    yield _paragraph(
        f"Its 90% intervals held {scores['coverage_90']:.0%} of the held-out rows. "
        f"The noise has a standard deviation of about {shown(result['noise_std'], 3)}."
    )
    yield from map(_paragraph, row_notes(name, result))
    for description, display in [
        ("Predicted against observed", plots.PredictionDisplay.from_predictions),
        ("Residuals", plots.ResidualDisplay.from_predictions),
    ]:
        yield _image(description, display, observed, held_out, name=name)


def _inputs(model: Model) -> Iterator[str]:
    yield _tag("h3", "Which inputs matter")
    yield _paragraph(
        "Each input's share of the change in the prediction when it takes another row's value. "
        "Inputs that are closely related change together, and share their effect."
    )
    yield _image("Relevance of the inputs", plots.RelevanceDisplay.from_estimator, model)
    yield _paragraph(
        "Each input's effect with the others at typical values, and a 90% band for the mean."
    )
    yield _image("Effects of the inputs", plots.EffectsDisplay.from_estimator, model)


def _optima(name: str, result: dict[str, Any], inputs: list[str]) -> Iterator[str]:
    yield _tag("h3", "Where the optimum lies")
    yield _paragraph(
        "Among combinations of the inputs like those in the table. The ± is the standard "
        "deviation of a new run there, so confirm it with one."
    )
    ends = result["maximum"], result["minimum"]
    ranked = sorted(inputs, key=lambda column: -result["relevance"][column])[:MOST_ROWS]
    rows = [[name, *(f"{shown(end['prediction'])} ± {shown(end['std'], 2)}" for end in ends)]]
    rows += [[column, *(shown(end["inputs"][column]) for end in ends)] for column in ranked]
    yield _table(["", "maximum", "minimum"], rows)


def _paragraph(text: str) -> str:
    return _tag("p", text)


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        [_tag("th", head) for head in heads],
        *([_tag("td", cell) for cell in row] for row in rows),
    ]
    return "<table>" + "".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"


def _image(description: str, draw: Callable[..., Any], *args: Any, **options: Any) -> str:
    figure, png = Figure(layout="constrained"), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        width, height = draw(*args, **options, ax=figure.subplots()).size()
        figure.set_size_inches(width, height)
        figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(description)}" width="{round(96 * width)}" src="{source}">'
