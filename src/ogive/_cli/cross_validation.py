"""Fitting and cross-validating a table, for `ogive fit` and `ogive report`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from tqdm import tqdm

from ogive._model.model import Model
from ogive._tables.frames import describe
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .baselines import baselines, class_baselines
from .estimator import reworded
from .folds import Split, splits
from .held_out_scores import LEVEL, OWN, Trial
from .numeric_rows import Data

LOW, HIGH = "low", "high"


class Study(BaseEstimator):
    """A fit to all of the rows, and predictions of rows from fits that did not see them.

    Attributes
    ----------
    model : Model
    data : Data
        With no weight on a target that is a code for a missing value.
    left_out : list of ndarray
        For each target, the positions of the rows that the fit left out.
    trial : Trial or None
    notes : list of str
    """

    def __init__(self, estimator: Any, folds: int, progress: bool = False) -> None:
        self.estimator, self.folds, self.progress = estimator, folds, progress

    def fit(self, data: Data, _: None = None) -> "Study":
        data = _with_present_classes(data)
        parts, answers = splits(data, self.folds, self.estimator.random_state), []
        with tqdm(total=len(parts) + 1, unit="fit", leave=False, disable=not self.progress) as bar:
            with collecting() as warnings:
                fitted = data.fit(clone(self.estimator))
            texts = dict.fromkeys(reworded(warning, data.lines) for warning in warnings)
            self.notes = [f"{text[0].upper()}{text[1:].removesuffix('.')}." for text in texts]
            self.model: Model = fitted.model_
            outliers: Any = getattr(fitted, "outliers_", np.empty(0, int))
            self.left_out: list[Array] = outliers if data.targets[1:] else [outliers]
            self.data = self._without_coded_targets(data)
            fold = self._class_fold if data.classes else self._fold
            for train, test in parts:
                bar.update()
                with collecting():  # a fold's warnings are about the fold, not about the table
                    answers.append(fold(self.data.rows(train), data.rows(test)))
        self.trial = self._trial(parts, answers) if parts else None
        return self

    def _without_coded_targets(self, data: Data) -> Data:
        """A target such as -999 is missing, so it has no part in the baselines or the scores."""
        weight = data.weight.copy()
        for k, rows in enumerate(self.left_out):
            if len(rows):
                weight[np.setdiff1d(rows, suspects_of(self.model.single(k))), k] = 0
        return replace(data, weight=weight)

    def _fold(self, known: Data, held_out: Data) -> dict[str, Array]:
        model = known.fit(clone(self.estimator)).model_
        X, new, jobs = model.encode(known.X), model.encode(held_out.X), self.estimator.n_jobs
        low, high = model.predict_interval(new, LEVEL, n_jobs=jobs)
        own = {OWN: model.predict(new, n_jobs=jobs), LOW: low, HIGH: high}
        return own | baselines(model.columns, X, known.Y, known.total_weight, new)

    def _class_fold(self, known: Data, held_out: Data) -> dict[str, Array]:
        present, codes = np.unique(known.Y[:, 0].astype(int), return_inverse=True)
        columns = describe(known.X, np.ones(len(codes), bool))[0]
        model = replace(self.model, columns=columns)
        own = np.ones((len(held_out.lines), 1))
        if len(present) > 1:
            model = known.fit(clone(self.estimator)).model_
            own = model.predict(held_out.X, n_jobs=self.estimator.n_jobs)
        X, new = model.encode(known.X), model.encode(held_out.X)
        answers = {OWN: own} | class_baselines(
            model.columns, X, codes, known.total_weight[:, 0], new
        )
        # Every method gives a class that the fold lacks the chance of half a row.
        for name, chances in answers.items():
            filled = np.full((len(new), len(self.model.outputs)), 0.5 / len(codes))
            filled[:, present] = chances
            answers[name] = filled / filled.sum(axis=1, keepdims=True)
        return answers

    def _trial(self, parts: list[Split], answers: list[dict[str, Array]]) -> Trial:
        """With the rows in the file's order."""
        rows = np.concatenate([test for _, test in parts])
        order = np.argsort(rows)
        data = self.data.rows(rows[order])
        joined = {
            name: np.concatenate([own[name] for own in answers]).reshape(len(rows), -1)[order]
            for name in answers[0]
        }
        interval = None if data.classes else (joined.pop(LOW), joined.pop(HIGH))
        together = data.lines if data.together is None else data.together
        units = np.unique(together, return_inverse=True)[1]
        return Trial(data.observed, data.total_weight, joined, interval, data.lines, units)


def suspects_of(model: Model) -> list[int]:
    """The positions of the rows that look like errors in any of its targets."""
    return sorted({row for target in model.targets for row in target.suspects})


def _with_present_classes(data: Data) -> Data:
    """A class may occur only in other groups, or in rows with no weight."""
    if not data.classes:
        return data
    present, codes = np.unique(data.Y.astype(int), return_inverse=True)
    classes = tuple(np.array(data.classes)[present].tolist())
    return replace(data, classes=classes, Y=codes.reshape(-1, 1).astype(float))
