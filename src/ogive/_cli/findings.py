"""What a command has found about each thing that a model predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive._analysis.optimum import Optimum
from ogive._model.model import Model
from ogive._model.verdict import is_probability, relevance_of
from ogive._util.text import shown
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .cross_validation import Study, suspects_of
from .folds import flattery
from .held_out_scores import OWN, Trial
from .lack_of_fit import LackOfFit, lack_of_fit
from .output import listed
from .saved_model import is_curve
from .verdict import Verdict, from_trial, without_trial

MOST_IN_FULL = 12  # targets. More get one line each


@dataclass(frozen=True)
class Finding:
    """About one target, all of a classifier's classes, or a whole curve."""

    name: str
    model: Model
    verdict: Verdict
    trial: Trial | None = None
    X: Array | None = None  # the table's rows, as the model's numeric array
    suspect_lines: Sequence[int] = ()
    outlier_lines: Sequence[int] = ()
    lack_of_fit: LackOfFit | None = None

    @property
    def is_curve(self) -> bool:
        return is_curve(self.model)

    @cached_property
    def optima(self) -> dict[str, Optimum]:
        """Where a single target is greatest and least, if the model can say."""
        if self.model.classes or self.is_curve or not self.verdict.is_useful:
            return {}
        return {"maximum": self.model.optimum("max"), "minimum": self.model.optimum("min")}

    @property
    def summary(self) -> str:
        """The model's own, without its weaker verdict, and its suspects that are not by line."""
        targets = [replace(target, suspects=(), explained=None) for target in self.model.targets]
        return replace(self.model, targets=targets).summary()

    @property
    def row_notes(self) -> list[str]:
        """Sentences on the rows that look like errors or were left out."""
        suspects, left_out, notes = self.suspect_lines, set(self.outlier_lines), []
        name = "an output" if self.is_curve else self.name
        if coded := sorted(left_out - set(suspects)):
            notes.append(f"Left out, since {name} is a code for a missing value: {listed(coded)}.")
        if suspects:
            fate = "They count in the mean and the intervals; --outliers drop would leave them out."
            if suspects[0] in left_out:
                fate = "They were left out of the fit, but count in any cross-validated error."
            whose = "curve" if self.is_curve else self.name
            notes.append(f"Rows whose {whose} looks like an error: {listed(suspects)}. {fate}")
        return notes

    def plain(self) -> dict[str, Any]:
        """For JSON."""
        model, verdict = self.model, self.verdict
        names = [column.name for column in model.columns]
        result: dict[str, Any] = {
            "verdict": vars(verdict) | {"advice": verdict.advice},
            "cross_validation": self.trial and self.trial.scores(),
            "relevance": dict(zip(names, relevance_of(model.outputs).tolist(), strict=True)),
        }
        if model.classes:
            return result | {"classes": model.classes}
        result |= {"suspect_lines": self.suspect_lines, "outlier_lines": self.outlier_lines}
        if self.is_curve:
            return result
        members = model.targets[0].members
        result |= {
            "noise_std": model.outputs[0].noise_std,
            "lack_of_fit": self.lack_of_fit and self.lack_of_fit._asdict(),
            "members": [
                {"name": m.name, "weight": m.weight, "evidence": m.evidence} for m in members
            ],
        }
        ends = {end: best._asdict() for end, best in self.optima.items()}
        return result | {"maximum": None, "minimum": None} | ends


def subjects(model: Model, class_column: str) -> list[tuple[str, Model, slice]]:
    """The name, model and outputs of each thing that gets a verdict."""
    names = [output.name for output in model.outputs]
    if model.classes:
        return [(class_column, model, slice(None))]
    if is_curve(model):
        return [(f"{names[0]}..{names[-1]}", model, slice(None))]
    return [(name, model.single(k), slice(k, k + 1)) for k, name in enumerate(names)]


def findings_of(study: Study) -> list[Finding]:
    with collecting():  # the fit's notes have covered these rows
        X = study.model.encode(study.data.X)
    return [_finding(study, X, *own) for own in subjects(study.model, study.data.targets[0])]


def _finding(study: Study, X: Array, name: str, model: Model, outputs: slice) -> Finding:
    data, suspects = study.data, suspects_of(model)
    suspect_lines = data.lines[suspects].tolist()
    outlier_lines = np.unique(data.lines[np.concatenate(study.left_out[outputs])]).tolist()
    known = data.weight[:, outputs].any(axis=1)

    trial = study.trial and study.trial.part(outputs=outputs)
    if trial and len(trial.lines):
        verdict = from_trial(model, trial, suspect_lines)
    else:
        trial, verdict = None, without_trial(model)
    cautions: list[str] = []
    if trial and verdict.is_useful and data.together is None and data.times is None:
        k = np.ptp(trial.observed, axis=0).argmax()  # of several outputs, the one that varies most
        y = data.Y[known, 0] if data.classes else trial.observed[:, k]
        errors = trial.observed[:, k] - trial.predictions[OWN][:, k]
        cautions += flattery(model, X[known], y, errors)

    test = None
    if model.flat and not is_probability(model.targets):
        usual = known & ~np.isin(data.lines, suspect_lines)
        counts = np.ones(len(X)) if data.counts is None else data.counts
        y, weight = data.Y[usual, outputs.start], data.weight[usual, outputs.start]
        test = lack_of_fit(model, X[usual], y, weight, counts[usual])
    if test and test.is_significant:
        cautions.append(
            "It misses the settings' means by more than their repeats differ (lack of fit, "
            f"{p_value(test)}). An input may be missing, or repeats may share an error."
        )
    verdict = replace(verdict, cautions=verdict.cautions + cautions)
    return Finding(name, model, verdict, trial, X[known], suspect_lines, outlier_lines, test)


def p_value(test: LackOfFit) -> str:
    return "p < 0.001" if test.p_value < 0.001 else f"p = {shown(test.p_value, 2)}"


def plain_results(model: Model, findings: list[Finding]) -> dict[str, Any]:
    """For JSON. A curve has an entry of its own, and a short one for each of its outputs."""
    results: dict[str, Any] = {
        "inputs": input_names(model),
        "ignored": [column.name for column in model.columns if column.categories == ()],
    }
    if not findings[0].is_curve:
        return results | {"targets": {finding.name: finding.plain() for finding in findings}}
    trial, targets = findings[0].trial, {}
    for k, output in enumerate(model.outputs):
        own = trial and trial.part(outputs=slice(k, k + 1))
        scores = own.scores() if own and len(own.lines) else None
        targets[output.name] = {"cross_validation": scores, "noise_std": output.noise_std}
    return results | {"curve": findings[0].plain(), "targets": targets}


def n_inputs(model: Model) -> str:
    count = len(input_names(model))
    return f"{count:,} input{'s' * (count != 1)}"


def input_names(model: Model) -> list[str]:
    return [column.name for column in model.columns if column.categories != ()]
