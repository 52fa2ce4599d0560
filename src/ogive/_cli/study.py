"""Fitting and cross-validating a table, for `ogive fit` and `ogive report`."""

from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold
from tqdm import tqdm

import ogive
from ogive._data.scaling import make_scaling
from ogive._util.typing import Array
from ogive._util.warnings import collecting

from .data import Data

LEVEL = 0.9


def make_estimator(args: Namespace) -> Any:
    options = {"random_state": args.seed, "n_jobs": args.jobs}
    if args.estimator == "hierarchical":
        return ogive.HierarchicalRegressor(args.effort or "balanced", **options)
    if args.effort:
        raise ValueError("--effort applies only to --estimator hierarchical")
    kind = ogive.GreedyRegressor if args.estimator == "greedy" else ogive.BauerKohlerRegressor
    return kind(**options)


class Study(BaseEstimator):
    """A fit to all of the rows, and predictions of each row from fits that did not see it."""

    def __init__(self, estimator: Any, folds: int, progress: bool = False) -> None:
        self.estimator, self.folds, self.progress = estimator, folds, progress

    def fit(self, data: Data, _: None = None) -> "Study":
        splits, self.data = self._splits(data), data
        self.cross_validated = bool(splits)
        self.held_out = np.empty((4, *data.Y.shape))  # the mean, its two bounds, the linear fit
        with tqdm(total=len(splits) + 1, unit="fit", leave=False, disable=not self.progress) as bar:
            with collecting() as warnings:
                self.fitted = clone(self.estimator).fit(*data.for_fit())
            self.notes = [
                f"{message[0].upper()}{message[1:]}."
                for message in dict.fromkeys(map(str, warnings))
            ]
            for train, test in splits:
                bar.update()
                known, X = data.rows(train), data.X.rows(test)
                with collecting():  # a fold's warnings are about the fold, not about the table
                    fold = clone(self.estimator).fit(*known.for_fit())
                    linear = _linear(known, X, fold.model_)
                    answers = fold.predict(X), *fold.predict_interval(X, LEVEL), linear
                self.held_out[:, test] = [a.reshape(len(test), -1) for a in answers]
        return self

    def _splits(self, data: Data) -> list[tuple[Array, Array]]:
        if self.folds < 0 or self.folds == 1:
            raise ValueError(f"--folds is {self.folds}, but it must be at least 2, or 0 for none")
        groups = data.cv_groups
        n = len(data.lines) if groups is None else len(set(groups))
        if self.folds and n < 2 and groups is not None:
            raise ValueError("--cv-group needs a column with at least two values")
        if not self.folds or n < 2:
            return []
        kind = KFold if groups is None else GroupKFold
        seed = self.estimator.random_state % 2**32
        folds = kind(min(self.folds, n), shuffle=True, random_state=seed)
        return list(folds.split(data.lines, groups=groups))

    def results(self) -> dict[str, Any]:
        """Plain data, for JSON and for the report."""
        model = self.fitted.model_
        return {
            "rows": len(self.data.lines),
            "inputs": [column.name for column in model.columns if column.categories != ()],
            "ignored": [column.name for column in model.columns if column.categories == ()],
            "notes": self.notes,
            "targets": {target.name: self._target(k) for k, target in enumerate(model.targets)},
        }

    def _target(self, k: int) -> dict[str, Any]:
        model = self.fitted.model_.only(k)
        (target,), names = model.targets, [column.name for column in model.columns]
        outliers = []
        if hasattr(self.fitted, "outliers_"):
            outliers = self.fitted._for_each_target("outliers_")[k]
        return {
            "cross_validation": self._scores(k, target.scale or 1.0),
            "noise_std": target.noise.std,
            "members": [
                {"name": m.name, "weight": m.weight, "evidence": m.evidence} for m in target.members
            ],
            "relevance": dict(zip(names, target.relevance.tolist(), strict=True)),
            "outlier_lines": self.data.lines[outliers].tolist(),
            "maximum": model.optimum("max")._asdict(),
            "minimum": model.optimum("min")._asdict(),
        }

    def _scores(self, k: int, scale: float) -> dict[str, float] | None:
        if not self.cross_validated:
            return None
        rows, y = self.data.known(k)
        weight, (mean, low, high, linear) = self.data.weight[rows, k], self.held_out[:, rows, k]

        def rms(errors: Array) -> float:
            return float(scale * np.sqrt(np.average((errors / scale) ** 2, weights=weight)))

        spread = rms(y - np.average(y, weights=weight)) or np.inf
        return {
            "rmse": rms(y - mean),
            "r2": 1 - (rms(y - mean) / spread) ** 2,
            "linear_rmse": rms(y - linear),
            "linear_r2": 1 - (rms(y - linear) / spread) ** 2,
            "coverage_90": float(np.average((low <= y) & (y <= high), weights=weight)),
        }


def _linear(known: Data, X: Any, model: ogive.Model) -> Array:
    """Ordinary least squares on the same encoding of the columns."""
    values = model.encode(known.X)
    scaling = make_scaling(values, model.columns)
    train, test = (np.c_[scaling(v), np.zeros(len(v))] for v in (values, model.encode(X)))
    pairs = zip(known.Y.T, known.weight.T, strict=True)
    return np.transpose([LinearRegression().fit(train, y, w).predict(test) for y, w in pairs])
