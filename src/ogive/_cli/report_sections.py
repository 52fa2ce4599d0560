"""The parts of a report: what is said and drawn for a target, for classes and for a curve."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ogive import plots
from ogive._analysis.domain import Domain
from ogive._model.model import Model
from ogive._model.verdict import is_probability, relevance_of
from ogive._util.text import shown
from ogive._util.typing import Array
from ogive.plots._panels import COLOURS, Panels, legend, value_text
from ogive.plots._subject import Subject

from .findings import MOST_IN_FULL, Finding, p_value
from .page import box, bullets, definitions, drawing, fold, image, panels, paragraph, table, tag
from .trial import LEVEL, MEAN, OWN, Trial

MOST_ROWS, MOST_CLASSES = 20, 12  # in a table
MOST_HELD = 12  # inputs whose typical values are listed
MOST_DRAWN = 6  # classes whose effects are drawn
N_SAMPLES = 512  # for Sobol indices
NUMBER = re.compile(r"(?:(?<![^\s=_])-)?\d+(?:\.\d+)?")  # in a name, where a dash is no sign
SCORES = {"rmse": "RMSE", "r2": "R²", "log_loss": "log loss", "accuracy": "accuracy"}
TERMS = {
    "Held-out rows": "Rows that were predicted by a fit that had not seen them. They show how the "
    "model does on new rows, which the rows that it was fitted on cannot.",
    "Baselines": "Simple fits that a model must beat to be worth having: the mean or the shares of "
    "the classes, a linear fit, and a quadratic one.",
    "Relevance": "An input's share of the change in the prediction when it takes another row's "
    "value. It shows what the model uses, which need not be a cause.",
    f"{LEVEL:.0%} band for the mean": "Where the true average lies, nine times in ten. It shows "
    "the model's own uncertainty, and single rows scatter more widely.",
}
TERMS_FOR_NUMBERS = {
    f"{LEVEL:.0%} interval": "Where a single new row lies, nine times in ten. It allows for the "
    "noise as well as the model's uncertainty.",
    "Noise": "The scatter of the target that the inputs do not explain.",
    "RMSE": "The root of the mean squared error, in the target's units. Lower is better.",
    "R²": "The share of the target's variance that is explained. 1 is perfect, and 0 is no better "
    "than the mean.",
}
TERMS_FOR_CLASSES = {
    "Log loss": "The mean of -ln p, where p is the probability given to a row's true class. 0 is "
    "perfect, and a confident mistake costs much.",
    "Accuracy": "The share of rows whose likeliest class was the true one.",
}


def verdict_box(finding: Finding) -> str:
    verdict = finding.verdict
    parts = [
        paragraph(f"{finding.name}: {verdict.headline}"),
        paragraph(*verdict.reasons),
        f"<p>{tag('strong', verdict.advice)}</p>",
        bullets(verdict.cautions),
    ]
    return box(f"verdict {verdict.grade or ''}{' cautioned' * bool(verdict.cautions)}", parts)


def overview(findings: list[Finding]) -> str:
    """For more targets than can each have a section."""
    rows = [
        [own.name, own.verdict.headline, *(_figures(own.trial, OWN) if own.trial else ["", ""])]
        for own in findings
    ]
    return table(["target", "verdict", "RMSE", "R²"], rows) + paragraph(
        f"Only the first {MOST_IN_FULL} targets have a section below. For others, save the model "
        "with ogive fit, and name them with --target in a report on that."
    )


def section(finding: Finding) -> Iterator[str]:
    model, trial = finding.model, finding.trial
    if trial:
        yield tag("h3", "How well it predicts")
        heads = ["on held-out rows", *(SCORES[key] for key in trial.scores_of(OWN))]
        rows = [[_method(trial, name), *_figures(trial, name)] for name in trial.predictions]
        yield table(heads, rows)
        errors = _class_errors if model.classes else _curve_errors if finding.is_curve else _errors
        yield from errors(finding, trial)
    yield from map(paragraph, finding.row_notes)
    yield from _replicates(finding)
    if not finding.verdict.is_useful:
        yield paragraph("No effects or optimum are shown, since they would only describe noise.")
        return
    subject = Subject.of(model, finding.X)
    if subject.ranked:
        kind = _class_effects if model.classes else _curve_effects if finding.is_curve else _effects
        yield tag("h3", "Which inputs matter")
        yield paragraph(
            "Each input's relevance is its share of the change in the prediction when it takes "
            "another row's value. Inputs that are closely related share their effect."
        )
        yield from kind(finding, subject)
    yield fold("How the model is made", _members(finding))


def glossary(findings: list[Finding]) -> Iterator[str]:
    yield tag("h2", "Terms")
    yield definitions(
        TERMS | (TERMS_FOR_CLASSES if findings[0].model.classes else TERMS_FOR_NUMBERS)
    )


def _method(trial: Trial, name: str) -> str:
    if name == MEAN:
        return "the shares of the classes" if trial.of_classes else "the mean"
    return "this model" if name == OWN else f"a {name}{' logistic' * trial.of_classes} fit"


def _figures(trial: Trial, name: str) -> list[str]:
    loss, share = trial.scores_of(name).values()
    return [shown(loss), f"{share:.1%}" if trial.of_classes else f"{share:.4f}"]


def _errors(finding: Finding, trial: Trial) -> Iterator[str]:
    y, predicted = trial.observed[:, 0], trial.predictions[OWN][:, 0]
    if is_probability(finding.model.targets) and (link := finding.model.targets[0].link):
        chances = ((predicted - link.low) / link.span).clip(0, 1)
        name = f"{finding.name} = {shown(link.low + link.span)}"
        yield from _calibration(y > link.low + link.span / 2, chances, trial.weight, name)
        return
    noise = shown(finding.model.outputs[0].noise_std, 3)
    yield paragraph(
        "Each dot is a held-out row, and the grey line is where a perfect prediction would lie.",
        f"The noise has a standard deviation of about {noise}.",
    )
    displays = {
        "Predicted against observed": plots.PredictionDisplay,
        "Residuals": plots.ResidualDisplay,
    }
    yield box(
        "figures",
        (
            image(description, display.from_predictions, y, predicted, name=finding.name)
            for description, display in displays.items()
        ),
    )


def _calibration(came: Array, chances: Array, weight: Array, name: str) -> Iterator[str]:
    yield tag("h3", "Whether its probabilities come true")
    yield paragraph(
        "Each dot gathers held-out rows with similar predicted probabilities. Its bar is a 90% "
        "interval for the share that came about. If the probabilities can be taken at their word, "
        "about nine bars in ten cross the grey line."
    )
    weight = np.broadcast_to(weight.reshape(len(came), -1), came.reshape(len(came), -1).shape)
    draw = plots.CalibrationDisplay.from_predictions
    yield image("Calibration", draw, came, chances, sample_weight=weight, name=name)


def _class_errors(finding: Finding, trial: Trial) -> Iterator[str]:
    names, chances = [output.name for output in finding.model.outputs], trial.predictions[OWN]
    picked = chances.argmax(axis=1)[:, None] == np.arange(len(names))
    confusion = (trial.observed * trial.weight).T @ picked
    kept = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:MOST_CLASSES])
    yield paragraph(
        "Each line below counts the held-out rows of one class, by the class that was picked.",
        f"Only the {len(kept)} commonest classes are shown." * (len(kept) < len(names)),
    )
    recall = confusion.diagonal() / confusion.sum(axis=1).clip(1e-300)
    rows = [
        [names[k], *(f"{n:,.0f}" for n in confusion[k, kept]), f"{recall[k]:.0%}"] for k in kept
    ]
    yield table(["true class", *(f"picked {names[k]}" for k in kept), "right"], rows)
    own, name = (slice(1, 2), names[1]) if len(names) == 2 else (slice(None), "a class")
    yield from _calibration(trial.observed[:, own], chances[:, own], trial.weight, name)


def _curve_errors(finding: Finding, trial: Trial) -> Iterator[str]:
    assert trial.interval
    positions, meaning = _positions(finding.model)
    yield paragraph(
        "Those figures are over all of the outputs. This is the error at each.", meaning
    )

    def draw_errors(ax: Any) -> tuple[float, float]:
        errors = {_method(trial, name): trial.by_output(name)[0] for name in trial.predictions}
        pairs = zip(errors.values(), COLOURS, strict=False)
        legend(ax, [ax.plot(positions, y, color=colour)[0] for y, colour in pairs], list(errors))
        ax.set(xlabel="position", ylabel="RMSE")
        if (largest := np.max(list(errors.values()))) > 0:
            ax.set_yscale("log", nonpositive="mask")
            ax.set_ylim(bottom=max(ax.get_ylim()[0], 1e-6 * largest))
        return 6.4, 3.8

    yield drawing("The error along the curve", draw_errors)
    yield paragraph(
        "These are the held-out curves with the least, the median and the greatest error. Dots are "
        f"observed, and the line is predicted. The band is a {LEVEL:.0%} interval for each value."
    )
    order = np.argsort(trial.losses().sum(axis=1) / trial.weight.sum(axis=1))
    observed = np.where(trial.weight > 0, trial.observed, np.nan)
    parts = trial.predictions[OWN], *trial.interval, observed

    def draw_curve(title: str, row: int, ax: Any) -> tuple[float, float]:
        mean, low, high, dots = (part[[row]] for part in parts)
        plots.CurveDisplay(positions, mean, low, high, dots).plot(ax)
        ax.set_title(f"{title}: line {trial.lines[row]}", fontsize=10)
        return Panels.PANEL

    rows = zip(("best", "median", "worst"), order[[0, len(order) // 2, -1]], strict=True)
    curves = (drawing(f"The {word} curve", partial(draw_curve, word, row)) for word, row in rows)
    yield box("figures", curves)


def _positions(model: Model) -> tuple[Array, str]:
    """Each output's place along the curve, and a sentence that says what those are."""
    names = [output.name for output in model.outputs]
    if all(found := [NUMBER.findall(name) for name in names]):
        places = np.array([float(numbers[-1]) for numbers in found])
        if (np.diff(places) > 0).all() or (np.diff(places) < 0).all():
            return places, "An output's position is the number in its name."
    return np.arange(len(names)), f"Positions count the outputs, from 0 for {names[0]}."


def _replicates(finding: Finding) -> Iterator[str]:
    if not (test := finding.lack_of_fit):
        return
    yield tag("h3", "What the repeated settings show")
    yield paragraph(
        "Rows with the same inputs differ by pure error, which no model can explain. The test of "
        "lack of fit asks whether the model misses each setting's mean by more than that."
    )
    rows = [
        ["pure error", shown(test.pure_error, 3), f"{test.pure_freedom:,}"],
        ["the model's misses", shown(test.fit_error, 3), f"{test.fit_freedom:,.1f}"],
    ]
    yield table(["", "standard deviation", "degrees of freedom"], rows)
    found = "It does" if test.is_significant else "There is no clear sign that it does"
    yield paragraph(
        f"{found}: F = {shown((test.fit_error / test.pure_error) ** 2, 3)}, {p_value(test)}.",
        "Here p is about the chance of so large an F if the model lacked nothing.",
    )


def _relevance(model: Model) -> str:
    names = [column.name for column in model.columns]
    display = plots.RelevanceDisplay(names, relevance_of(model.outputs))
    return image("Relevance of the inputs", display.plot)


def _effects(finding: Finding, subject: Subject) -> Iterator[str]:
    yield _relevance(finding.model)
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
    yield _relevance(model)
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
    positions, draw = _positions(finding.model)[0], plots.CurveSensitivityDisplay.from_estimator
    yield _relevance(finding.model)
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


def _members(finding: Finding) -> Iterator[str]:
    model = finding.model
    yield paragraph(
        "The model is a weighted average of several fits, its members. A member has more weight "
        "the better it accounts for the rows."
    )
    yield tag("pre", finding.summary)
    if model.flat and len(model.targets) == 1:
        yield paragraph("The heaviest member, with its inputs on the left:")
        yield image("The heaviest member's structure", plots.StructureDisplay.from_estimator, model)
