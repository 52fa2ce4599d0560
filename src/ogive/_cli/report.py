"""ogive report"""

import base64
import io
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from matplotlib.figure import Figure

from .. import plots
from .._files import replacing
from .._summary import shown
from .output import check_ending, check_output, listed, on_terminal, print_json
from .study import Study, make_estimator, read_data
from .table import Table

DPI = 150
MOST_ROWS = 20  # in a table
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
    if not args.folds:
        raise ValueError("a report shows cross-validated figures, so --folds must be at least 2")
    data, _, notes = read_data(Table(args), args)
    if len(data.lines) < 2:
        raise ValueError(f"a report needs at least two rows, but {args.table} has one")
    study = Study(make_estimator(args), args.folds, on_terminal()).fit(data)
    results = study.results()
    if results["ignored"]:
        notes.append(f"Ignored, as text that hardly repeats: {', '.join(results['ignored'])}.")
    held_out = (
        f"each {args.cv_group} held out together" if args.cv_group else "rows held out at random"
    )
    title = f"Model of {args.table.name}"
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", title) + f"<style>{STYLE}</style>" + _tag("h1", title),
        _tag(
            "p",
            f"{results['rows']:,} rows and {len(results['inputs'])} inputs, cross-validated "
            f"with {held_out}.",
        ),
        *(_tag("p", note) for note in notes),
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


def _section(study: Study, k: int, results: dict[str, Any]) -> list[str]:
    model, data = study.fitted.model_.only(k), study.data
    name = model.targets[0].name
    result = results["targets"][name]
    scores, ends = result["cross_validation"], [result["maximum"], result["minimum"]]
    errors = data.Y[name], study.held_out[0, :, k]  # type: ignore[index]
    ranked = sorted(results["inputs"], key=lambda column: -result["relevance"][column])
    outliers = result["outlier_lines"]
    return [
        _tag("h2", name),
        _tag("h3", "How far to trust it"),
        _table(
            ["on held-out rows", "RMSE", "R²"],
            [
                [label, shown(scores[key + "rmse"]), f"{scores[key + 'r2']:.4f}"]
                for label, key in [("this model", ""), ("a linear fit", "linear_")]
            ],
        ),
        _tag(
            "p",
            f"Its 90% intervals held {scores['coverage_90']:.0%} of the held-out rows. The "
            f"noise has a standard deviation of about {shown(result['noise_std'], 3)}.",
        ),
        _tag("p", f"Left out of the fit as gross errors, but counted above: {listed(outliers)}.")
        if outliers
        else "",
        _image(
            "Predicted against observed",
            plots.PredictionDisplay.from_predictions,
            *errors,
            name=name,
        ),
        _image("Residuals", plots.ResidualDisplay.from_predictions, *errors, name=name),
        _tag("h3", "Which inputs matter"),
        _tag(
            "p",
            "Sobol indices, with each input varied as in the table but independently of the "
            "others.",
        ),
        _image("Importance of the inputs", plots.ImportanceDisplay.from_estimator, model, data.X),
        _tag(
            "p",
            "Each input's effect with the others at typical values, and a 90% band for the mean.",
        ),
        _image("Effects of the inputs", plots.EffectsDisplay.from_estimator, model),
        _tag("h3", "Where the optimum lies"),
        _tag(
            "p",
            "Within each input's range. A large ± means that the point is far from the "
            "data, so confirm it with a run.",
        ),
        _table(
            ["", "maximum", "minimum"],
            [[name, *(f"{shown(end['prediction'])} ± {shown(end['std'], 2)}" for end in ends)]]
            + [
                [column, *(shown(end["inputs"][column]) for end in ends)]
                for column in ranked[:MOST_ROWS]
            ],
        ),
        _tag("h3", "What was chosen"),
        _table(
            ["member", "weight"], [[m["name"], f"{m['weight']:.1%}"] for m in result["members"][:8]]
        ),
        _image("The heaviest member's structure", plots.StructureDisplay.from_estimator, model),
    ]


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
