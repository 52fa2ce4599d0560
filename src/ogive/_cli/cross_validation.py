"""Fitting and cross-validating a table, for `ogive fit` and `ogive report`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold, KFold
from tqdm import tqdm

import ogive
from ogive._data.rows import labels
from ogive._model.target import Target
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .baselines import DEGREES, baselines
from .column_roles import Data
from .output import listed

LEVEL = 0.9


def make_estimator(args: Namespace) -> Any:
    options = {"random_state": args.seed, "n_jobs": args.jobs}
    if args.missing_codes is not None:
        options["missing_codes"] = args.missing_codes
    own = {name: value for name in ("effort", "outliers") if (value := getattr(args, name))}
    if args.estimator == "hierarchical":
        return ogive.HierarchicalRegressor(**own, **options)
    if own:
        raise ValueError(f"--{min(own)} applies only to --estimator hierarchical")
    kind = ogive.GreedyRegressor if args.estimator == "greedy" else ogive.BauerKohlerRegressor
    return kind(**options)


def row_notes(name: str, result: dict[str, Any]) -> list[str]:
    """Sentences on one target's rows that look like errors or were left out, from its results."""
    suspects, left_out = result["suspect_lines"], set(result["outlier_lines"])
    notes = []
    if coded := sorted(left_out - set(suspects)):
        notes.append(f"Left out, since {name} is a code for a missing value: {listed(coded)}.")
    if suspects:
        fate = "They count in the mean and the intervals; --outliers drop would leave them out."
        if suspects[0] in left_out:
            fate = "They were left out of the fit, but count in any cross-validated error."
        notes.append(f"Rows whose {name} looks like an error: {listed(suspects)}. {fate}")
    return notes


class Study(BaseEstimator):
    """A fit to all of the rows, and predictions of each row from fits that did not see it."""

    def __init__(self, estimator: Any, folds: int, progress: bool = False) -> None:
        self.estimator, self.folds, self.progress = estimator, folds, progress

    def fit(self, data: Data, _: None = None) -> "Study":
        splits = self._splits(data)
        self.cross_validated = bool(splits)
        # The mean, its two bounds, and each baseline.
        self.held_out = np.empty((3 + len(DEGREES), *data.Y.shape))
        with tqdm(total=len(splits) + 1, unit="fit", leave=False, disable=not self.progress) as bar:
            with collecting() as warnings:
                self.fitted = data.fit(clone(self.estimator))
            self.notes = [_sentence(message) for message in dict.fromkeys(map(str, warnings))]
            self.data = self._without_coded_targets(data)
            for train, test in splits:
                bar.update()
                with collecting():  # a fold's warnings are about the fold, not about the table
                    answers = self._fold(self.data.rows(train), data.rows(test))
                self.held_out[:, test] = [a.reshape(len(test), -1) for a in answers]
        return self

    def _without_coded_targets(self, data: Data) -> Data:
        """A target such as -999 is missing, so it has no part in the baselines or the scores."""
        weight = data.weight.copy()
        for k in range(weight.shape[1]):
            weight[np.setdiff1d(self._left_out(k), self.target_of(k).suspects), k] = 0
        return replace(data, weight=weight)

    def _left_out(self, k: int) -> Array:
        return self.fitted.outliers_ if self.fitted.model_.flat else self.fitted.outliers_[k]

    def target_of(self, k: int) -> Target:
        """What was fitted for output k: itself or, in a curve, its nearest anchor."""
        model = self.fitted.model_
        return model.targets[model.nearest_targets[k]]

    def _fold(self, known: Data, held_out: Data) -> list[Array]:
        model = known.fit(clone(self.estimator)).model_
        X, new, jobs = model.encode(known.X), model.encode(held_out.X), self.estimator.n_jobs
        return [
            model.predict(new, n_jobs=jobs),
            *model.predict_interval(new, LEVEL, n_jobs=jobs),
            *baselines(model.columns, X, known.Y, known.total_weight, new),
        ]

    def _splits(self, data: Data) -> list[tuple[Array, Array]]:
        if self.folds < 0 or self.folds == 1:
            raise ValueError(f"--folds is {self.folds}, but it must be at least 2, or 0 for none")
        groups = data.cv_groups
        if self.folds and groups is not None and len(set(groups)) < 2:
            raise ValueError("--cv-group needs a column with at least two values")
        if groups is None and data.counts is not None:
            # A setting's rows are its different outcomes, so each alone would mislead the fit.
            groups = labels(field.values.astype(str) for field in data.X.fields)
        n = len(data.lines) if groups is None else len(set(groups))
        if not self.folds or n < 2:
            return []
        kind = KFold if groups is None else GroupKFold
        seed = self.estimator.random_state % 2**32
        folds = kind(min(self.folds, n), shuffle=True, random_state=seed)
        return list(folds.split(data.lines, groups=groups))

    def summary(self) -> str:
        """The model's own, without its suspects: it counts rows from zero, and not by line."""
        model = self.fitted.model_
        return replace(model, targets=[replace(t, suspects=()) for t in model.targets]).summary()

    def results(self) -> dict[str, Any]:
        """Plain data, for JSON and for the report."""
        model = self.fitted.model_
        return {
            "rows": len(self.data.lines),
            "inputs": [column.name for column in model.columns if column.categories != ()],
            "ignored": [column.name for column in model.columns if column.categories == ()],
            "notes": self.notes,
            "targets": {output.name: self._target(k) for k, output in enumerate(model.outputs)},
        }

    def _target(self, k: int) -> dict[str, Any]:
        model = self.fitted.model_.only(k)
        (output,), target = model.outputs, self.target_of(k)
        names = [column.name for column in model.columns]
        return {
            "cross_validation": self._scores(k, output.scale or 1.0),
            "noise_std": output.noise_std,
            "members": [
                {"name": m.name, "weight": m.weight, "evidence": m.evidence} for m in target.members
            ],
            "relevance": dict(zip(names, output.relevance.tolist(), strict=True)),
            "suspect_lines": self.data.lines[list(target.suspects)].tolist(),
            "outlier_lines": self.data.lines[self._left_out(k)].tolist(),
            "maximum": model.optimum("max")._asdict(),
            "minimum": model.optimum("min")._asdict(),
        }

    def _scores(self, k: int, scale: float) -> dict[str, float] | None:
        if not self.cross_validated:
            return None
        rows, y = self.data.known(k)
        weight = self.data.total_weight[rows, k]
        mean, low, high, *others = self.held_out[:, rows, k]

        def rms(errors: Array) -> float:
            return float(scale * np.sqrt(np.average((errors / scale) ** 2, weights=weight)))

        spread = rms(y - np.average(y, weights=weight)) or np.inf
        scores: dict[str, float] = {}
        for prefix, own in zip(
            ["", *(f"{name}_" for name in DEGREES)], [mean, *others], strict=True
        ):
            scores |= {
                prefix + "rmse": rms(y - own),
                prefix + "r2": 1 - (rms(y - own) / spread) ** 2,
            }
        return scores | {"coverage_90": float(np.average((low <= y) & (y <= high), weights=weight))}


def _sentence(warning: str) -> str:
    """A warning from Python as a note of the command."""
    text = warning.replace("take it out of missing_codes", "give --missing-codes without it")
    return f"{text[0].upper()}{text[1:]}."
