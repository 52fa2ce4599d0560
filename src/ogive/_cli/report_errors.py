"""The part of a report on how well the model predicts."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ogive import plots
from ogive._model.model import Model
from ogive._model.verdict import is_probability
from ogive._util.text import shown
from ogive._util.typing import Array
from ogive.plots._panels import COLOURS, Panels, legend

from .findings import Finding, p_value
from .held_out_scores import LEVEL, MEAN, OWN, Trial
from .html_page import box, drawing, image, paragraph, table, tag

MOST_CLASSES = 12  # in a table
NUMBER = re.compile(r"(?:(?<![^\s=_])-)?\d+(?:\.\d+)?")  # in a name, where a dash is no sign
SCORES = {"rmse": "RMSE", "r2": "R²", "log_loss": "log loss", "accuracy": "accuracy"}


def on_errors(finding: Finding, trial: Trial) -> Iterator[str]:
    yield tag("h3", "How well it predicts")
    heads = ["on held-out rows", *(SCORES[key] for key in trial.scores_of(OWN))]
    yield table(
        heads, [[_method(trial, name), *figures(trial, name)] for name in trial.predictions]
    )
    kind = _class_errors if trial.of_classes else _curve_errors if finding.is_curve else _errors
    yield from kind(finding, trial)


def _method(trial: Trial, name: str) -> str:
    if name == MEAN:
        return "the shares of the classes" if trial.of_classes else "the mean"
    return "this model" if name == OWN else f"a {name}{' logistic' * trial.of_classes} fit"


def figures(trial: Trial, name: str) -> list[str]:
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
    positions, meaning = curve_positions(finding.model)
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


def curve_positions(model: Model) -> tuple[Array, str]:
    """Each output's place along the curve, and a sentence that says what those are."""
    names = [output.name for output in model.outputs]
    if all(found := [NUMBER.findall(name) for name in names]):
        places = np.array([float(numbers[-1]) for numbers in found])
        if (np.diff(places) > 0).all() or (np.diff(places) < 0).all():
            return places, "An output's position is the number in its name."
    return np.arange(len(names)), f"Positions count the outputs, from 0 for {names[0]}."


def on_replicates(finding: Finding) -> Iterator[str]:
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
