"""The part of a report on what the inputs do."""

from collections.abc import Iterator

import numpy as np

from ogive import plots
from ogive._analysis.domain import Domain
from ogive._model.model import Model
from ogive._model.verdict import relevance_of
from ogive._util.text import shown
from ogive.plots._panels import value_text
from ogive.plots._subject import Subject

from .findings import Finding
from .held_out_scores import LEVEL
from .html_page import bullets, fold, image, panels, paragraph, table, tag
from .report_errors import curve_positions

MOST_ROWS = 20  # in a table
MOST_HELD = 12  # inputs whose typical values are listed
MOST_DRAWN = 6  # classes whose effects are drawn
N_SAMPLES = 512  # for Sobol indices


def on_inputs(finding: Finding) -> Iterator[str]:
    if not (subject := Subject.of(finding.model, finding.X)).ranked:
        return
    yield tag("h3", "Which inputs matter")
    yield paragraph(
        "Each input's relevance is its share of the change in the prediction when it takes "
        "another row's value. Inputs that are closely related share their effect."
    )
    yield _relevance(model := finding.model)
    kind = _class_effects if model.classes else _curve_effects if finding.is_curve else _effects
    yield from kind(finding, subject)


def _relevance(model: Model) -> str:
    names = [column.name for column in model.columns]
    display = plots.RelevanceDisplay(names, relevance_of(model.outputs))
    return image("Relevance of the inputs", display.plot)


def _effects(finding: Finding, subject: Subject) -> Iterator[str]:
    yield tag("h3", "What each input does")
    yield from _on_effects(finding, subject)
    yield _effect_panels(subject, None)
    if len(pairs := plots.PairsDisplay._of(subject, None)):
        yield tag("h3", "Pairs of inputs")
        yield _on_pairs(finding)
        yield _pair_panels(pairs)
    yield from _optima(finding, subject)


def _optima(finding: Finding, subject: Subject) -> Iterator[str]:
    yield tag("h3", "Where the optimum lies")
    yield paragraph(
        "Among combinations of the inputs like those that it was fitted on. The ± is the standard "
        "deviation of a new run there. Confirm an optimum with a run."
    )
    ends, domain = finding.optima.values(), Domain(finding.model, None, (), boxed=False)
    X = domain.rows(domain.points([end.inputs for end in ends], "the optimum"))
    intervals = np.transpose(finding.model.predict_interval(X, LEVEL))
    rows = [
        [finding.name, *(f"{shown(end.prediction)} ± {shown(end.std, 2)}" for end in ends)],
        [f"{LEVEL:.0%} interval", *(f"{shown(low)} to {shown(high)}" for low, high in intervals)],
    ]
    for j in subject.ranked[:MOST_ROWS]:
        column = subject.columns[j]
        rows.append([column.name, *(value_text(column, value) for value in X[:, j])])
    yield table(["", *finding.optima], rows)


def _class_effects(finding: Finding, subject: Subject) -> Iterator[str]:
    model = finding.model
    yield tag("h3", "What each input does")
    yield from _on_effects(finding, subject)
    if len(model.outputs) == 2:
        yield _effect_panels(own := subject.only(None), None)
        if len(pairs := plots.PairsDisplay._of(own, None)):
            yield tag("h3", "Pairs of inputs") + _on_pairs(finding) + _pair_panels(pairs)
        return
    commonest = np.argsort(-subject.predict(subject.rows).mean(axis=0), kind="stable")
    if len(commonest) > MOST_DRAWN:
        yield paragraph(f"Only the {MOST_DRAWN} commonest classes are shown.")
    for rank, k in enumerate(commonest[:MOST_DRAWN]):
        own = Subject.of(model.single(k), finding.X)
        ranked = sorted(own.ranked[:MOST_ROWS], key=lambda j: -own.effect(j))
        parts = [_effect_panels(own, ranked[:3])]
        if ranked[1:]:
            pairs = plots.PairsDisplay._of(own, [(ranked[0], ranked[1])])
            parts += [_on_pairs(finding, "The two inputs that matter most"), _pair_panels(pairs)]
        yield fold(f"The probability of {model.outputs[k].name}", parts, is_open=not rank)


def _curve_effects(finding: Finding, subject: Subject) -> Iterator[str]:
    positions, draw = (
        curve_positions(finding.model)[0],
        plots.CurveSensitivityDisplay.from_estimator,
    )
    yield paragraph(
        "Along the curve, each colour is the share of the prediction's variance that one input "
        "explains alone, if the inputs vary independently. The rest needs several inputs together."
    )
    options = {"positions": positions, "n_samples": N_SAMPLES}
    yield image("The inputs' shares along the curve", draw, finding.model, finding.X, **options)
    yield tag("h3", "What each input does")
    yield paragraph(
        "Each panel has the predicted curve at a low, a typical and a high value of one input, or "
        "for its commonest categories.",
        _typical(subject),
    )
    display = plots.CurveEffectsDisplay._of(subject, None, positions)
    yield panels(display, (f"The curve as {column.name} changes" for column in display.columns))


def _on_effects(finding: Finding, subject: Subject) -> Iterator[str]:
    rows = "one row of the table" if finding.X is not None else "a random row like those of the fit"
    yield paragraph("Each panel varies one input.", _typical(subject))
    yield bullets(
        [
            f"Blue is the prediction there, and its band is a {LEVEL:.0%} band for the mean.",
            "Where another input changes the effect, other colours show it at other values of that "
            "input, which the key names.",
            f"Each grey line has the other inputs as they are in {rows}. If those lines are "
            "parallel, the effect is the same for all rows.",
        ]
    )


def _on_pairs(finding: Finding, which: str = "The pairs that matter most") -> str:
    return paragraph(
        f"{which}, with the other inputs held as above. An interaction is the part of the "
        "prediction's variance that the two effects, added up, would miss.",
        "Dots are rows of the table. Far from them, the colours are a guess."
        * (finding.X is not None),
    )


def _typical(subject: Subject) -> str:
    columns = (subject.columns[j] for j in subject.ranked)
    values = [f"{column.name} = {value_text(column, column.typical)}" for column in columns]
    more = f" and {len(values) - MOST_HELD:,} more" * (len(values) > MOST_HELD)
    listed = ", ".join(values[:MOST_HELD])
    return f"The others are held at their median or commonest value: {listed}{more}."


def _effect_panels(subject: Subject, features: list[int] | None) -> str:
    display = plots.EffectsDisplay._of(subject, features, LEVEL)
    return panels(display, (f"The effect of {column.name}" for column in display.columns))


def _pair_panels(display: plots.PairsDisplay) -> str:
    return panels(display, (f"The effect of {a.name} and {b.name}" for a, b in display.pairs))
