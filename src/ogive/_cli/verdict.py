"""The verdict on a fit, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive._model.model import Model
from ogive._model.verdict import (
    ADVICE,
    LEAST_SHARES,
    Grade,
    grade_of,
    headline,
    is_probability,
    own_verdict,
    percent,
)
from ogive._util.text import shown

from .held_out_scores import LEVEL, MEAN, OWN, Gain, Trial
from .output import listed

FEW_UNITS = 30
EXACT = 1e-5  # a share of the mean's error that is as good as none
# Differences in error that count as none: always, and if they are within two standard errors.
NEGLIGIBLE, LIKELY_CHANCE = 0.01, 0.1
SLACK = 0.03  # by which a coverage or a mean probability may be off, beyond chance


@dataclass(frozen=True)
class Verdict:
    """The grade is None if nothing shows how good the fit is."""

    grade: Grade | None
    headline: str
    reasons: list[str]
    cautions: list[str] = field(default_factory=list)

    @property
    def is_useful(self) -> bool:
        return self.grade != "none"

    @property
    def advice(self) -> str:
        if not self.grade:
            return "Test it on rows that it has not seen before you trust it."
        if self.cautions and self.is_useful:
            return f"{ADVICE[self.grade]} Mind the caution{'s' * bool(self.cautions[1:])} below."
        return ADVICE[self.grade]


def without_trial(model: Model) -> Verdict:
    """From the fit's own estimate, which is all that a saved model has."""
    alone = model.flat and not model.classes  # which may be one point of a curve
    targets = [model.targets[model.nearest_targets[0]]] if alone else model.targets
    if not (own := own_verdict(targets, bool(model.classes))):
        return Verdict(None, "not tested", ["No rows were held out."])
    grade, reason = own
    return Verdict(grade, headline(grade, bool(model.classes)), [reason])


def from_trial(model: Model, trial: Trial, suspect_lines: Sequence[int]) -> Verdict:
    explained, gain = trial.explained(), trial.gain(MEAN)
    reasons, cautions = [_how_close(trial), *_against_baselines(trial)], []
    suspect = np.isin(trial.lines, suspect_lines)
    if not suspect.all() and trial.losses()[suspect].sum() > trial.losses().sum() / 2:
        # A few wild values can hide a good fit of all the others.
        share = trial.losses()[suspect].sum() / trial.losses().sum()
        cautions.append(
            f"{share:.0%} of its squared error comes from {listed(trial.lines[suspect])}, far from "
            "the other rows. Correct any that are errors. If they are real, expect more like them."
        )
        usual = trial.part(~suspect)
        gain = max(gain, usual.gain(MEAN), key=_beats_the_mean)
        if grade_of(usual.explained(), False) not in ("none", grade_of(explained, False)):
            reasons.insert(1, f"Apart from a few rows, it explains {percent(usual.explained())}.")
    if not _beats_the_mean(gain):
        plain = "always giving each class its share" if trial.of_classes else "the mean"
        reason = f"On held-out rows, it does not predict clearly better than {plain}."
        cautions += _on_size(trial)
        return Verdict("none", headline("none", trial.of_classes), [reason], cautions)

    if trial.observed.shape[1] > 1 and not trial.of_classes:
        r2 = np.where(trial.by_output(MEAN)[0] > 0, trial.by_output()[1], 1)  # a constant is exact
        explained, worst = (
            min(explained, float(np.median(r2))),
            model.outputs[int(r2.argmin())].name,
        )
        reasons.append(
            f"Half of the outputs have an R2 of {np.median(r2):.3f} or more, and the lowest is "
            f"{r2.min():.3f}, at {worst}."
        )
    grade = grade_of(max(explained, LEAST_SHARES["weak"][0]), _is_probability(model))
    if gain.share < 2 * gain.error:
        cautions.append("Its lead over the plainest baseline is small enough to be chance.")
    if trial.of_classes or not _is_probability(model):
        sentence, honest = (_on_confidence if trial.of_classes else _on_intervals)(trial)
        (reasons if honest else cautions).append(sentence)
    return Verdict(grade, headline(grade, trial.of_classes), reasons, [*cautions, *_on_size(trial)])


def _is_probability(model: Model) -> bool:
    return bool(model.classes) or is_probability(model.targets)


def _beats_the_mean(gain: Gain) -> bool:
    return gain.share > max(gain.error, LEAST_SHARES["weak"][0])


def _how_close(trial: Trial) -> str:
    own = trial.scores_of(OWN)
    if trial.of_classes:
        return (
            f"It picks the right class for {own['accuracy']:.0%} of held-out rows, where the "
            f"commonest class would be right for {trial.scores_of(MEAN)['accuracy']:.0%}."
        )
    share = percent(own["r2"]) if own["r2"] > 0 else "none"
    return (
        f"It explains {share} of the variation in held-out rows, with a typical error (RMSE) of "
        f"{shown(own['rmse'], 3)}."
    )


def _against_baselines(trial: Trial) -> Iterator[str]:
    """A comparison with the best of them."""
    if not (gains := {name: trial.gain(name) for name in trial.predictions.keys() - {OWN, MEAN}}):
        return
    best = min(sorted(gains), key=lambda name: trial.losses(name).sum())
    key, what = ("log_loss", "log loss") if trial.of_classes else ("rmse", "error")
    own, other = trial.scores_of(OWN)[key], trial.scores_of(best)[key]
    baseline = f"the best baseline, a {best}{' logistic' * trial.of_classes} fit"
    chance = ", though that could be chance" * (abs(gains[best].share) < 2 * gains[best].error)
    slack = (LIKELY_CHANCE if chance else NEGLIGIBLE) * other + EXACT * trial.scores_of(MEAN)[key]
    if abs(own - other) <= slack:
        yield f"It does about as well as {baseline}."
    elif own < other:
        yield f"Its {what} is {percent(1 - own / other)} less than that of {baseline}{chance}."
    else:
        less = percent(1 - other / own)
        yield f"It does worse than {baseline}, whose {what} is {less} less{chance}."


def _on_intervals(trial: Trial) -> tuple[str, bool]:
    held = f"Its {LEVEL:.0%} intervals held {trial.coverage:.0%} of those values"
    if trial.coverage < LEVEL - _allowance(LEVEL, trial):
        return f"{held}, so they are too narrow.", False
    return f"{held}.", True


def _on_confidence(trial: Trial) -> tuple[str, bool]:
    stated = trial.average(trial.predictions[OWN].max(axis=1, keepdims=True))
    said = f"It gave the class that it picked a probability of {stated:.0%} on average"
    if trial.scores_of(OWN)["accuracy"] < stated - _allowance(stated, trial):
        return f"{said}, so it is too sure of itself.", False
    return f"{said}.", True


def _allowance(share: float, trial: Trial) -> float:
    """How far below its true value an observed share may lie."""
    return SLACK + 2 * (max(share * (1 - share), 0) / trial.n_units) ** 0.5


def _on_size(trial: Trial) -> list[str]:
    unit = "rows" if trial.n_units == len(trial.lines) else "groups of rows"
    caution = f"These figures rest on only {trial.n_units} {unit}, so they are rough."
    return [caution] * (trial.n_units < FEW_UNITS)
