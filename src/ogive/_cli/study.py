"""Fitting and cross-validating a table, for `ogive fit` and `ogive report`."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold
from tqdm import tqdm

import ogive

from .._scaling import make_scaling
from .._typing import Array
from .output import listed
from .table import Table

LEVEL = 0.9


@dataclass(frozen=True)
class Data:
    X: Any
    Y: Any  # a frame, with a column for each target
    weight: Array
    cv_groups: Array | None
    lines: Array

    def rows(self, rows: Array) -> "Data":
        groups = None if self.cv_groups is None else self.cv_groups[rows]
        return Data(
            self.X.iloc[rows], self.Y.iloc[rows], self.weight[rows], groups, self.lines[rows]
        )

    def for_fit(self) -> tuple[Any, Any, Array]:
        return self.X, self.Y.iloc[:, 0] if self.Y.shape[1] == 1 else self.Y, self.weight


def read_data(table: Table, args: Namespace) -> tuple[Data, Array, list[str]]:
    """The rows that have targets and weight, their positions in the table, and notes."""
    targets = list(dict.fromkeys(map(table.find, args.target)))
    roles = [args.weight, args.cv_group, getattr(args, "group", None), *args.ignore]
    others = {table.find(name) for name in roles if name} | set(targets)
    categorical = set(map(table.find, args.categorical))
    notes = []
    if counters := [
        name for name in table.unnamed if name not in others and _counts_rows(table, name)
    ]:
        notes.append(
            f"Left out {', '.join(counters)}, which has no name and only numbers the rows."
        )
    inputs = [name for name in table.columns if name not in others and name not in counters]
    if not inputs:
        raise ValueError(f"{table.path} has no column left to predict from. Check --separator")
    X = table.frame({name: name not in categorical and table.is_numeric(name) for name in inputs})
    Y = table.frame(dict.fromkeys(targets, True))
    weight = table.numbers(table.find(args.weight)) if args.weight else np.ones(len(table))
    if not (weight >= 0).all():
        line = table.lines[np.argmin(weight >= 0)]
        raise ValueError(
            f"the weight on line {line} is missing or negative, but must be zero or above"
        )
    groups = np.array(table.labels(table.find(args.cv_group)), str) if args.cv_group else None
    if empty := [name for name in inputs if X[name].isna().all()]:
        notes.append(f"No values in: {', '.join(empty)}.")
    if text := [name for name in inputs if X[name].dtype == "category"]:
        notes.append(f"Read as text: {', '.join(text)}.")
    known = Y.notna().all(axis=1).to_numpy()
    if not known.all():
        lacking = " or no ".join(name for name in targets if Y[name].isna().any())
        notes.append(
            f"Left out {np.sum(~known)} rows with no {lacking}: {listed(table.lines[~known])}."
        )
    if not len(kept := np.flatnonzero(known & (weight > 0))):
        raise ValueError(f"no row of {table.path} has both a target and a weight above zero")
    return Data(X, Y, weight, groups, table.lines).rows(kept), kept, notes


def _counts_rows(table: Table, name: str) -> bool:
    return table.is_numeric(name) and bool(np.all(np.diff(table.numbers(name)) == 1))


def make_estimator(args: Namespace) -> Any:
    options = {"random_state": args.seed, "n_jobs": args.jobs}
    if args.estimator == "hierarchical":
        return ogive.HierarchicalRegressor(args.effort or "balanced", **options)
    if args.effort:
        raise ValueError("--effort applies only to --estimator hierarchical")
    return (ogive.GreedyRegressor if args.estimator == "greedy" else ogive.BauerKohlerRegressor)(
        **options
    )


class Study(BaseEstimator):
    """A fit to all of the rows, and predictions of each row from fits that did not see it."""

    def __init__(self, estimator: Any, folds: int, progress: bool = False) -> None:
        self.estimator, self.folds, self.progress = estimator, folds, progress

    def fit(self, data: Data, _: None = None) -> "Study":
        splits, self.data = self._splits(data), data
        self.held_out = np.empty((4, *data.Y.shape)) if splits else None  # mean, bounds, linear
        with tqdm(total=len(splits) + 1, unit="fit", leave=False, disable=not self.progress) as bar:
            self.fitted = clone(self.estimator).fit(*data.for_fit())
            for train, test in splits:
                bar.update()
                known, X = data.rows(train), data.X.iloc[test]
                fold = clone(self.estimator).fit(*known.for_fit())
                answers = (
                    fold.predict(X),
                    *fold.predict_interval(X, LEVEL),
                    _linear(known, X, fold.model_),
                )
                self.held_out[:, test] = [a.reshape(len(test), -1) for a in answers]  # type: ignore[index]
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
        folds = kind(
            min(self.folds, n), shuffle=True, random_state=self.estimator.random_state % 2**32
        )
        return list(folds.split(data.lines, groups=groups))

    def results(self) -> dict[str, Any]:
        """Plain data, for JSON and for the report."""
        model = self.fitted.model_
        return {
            "rows": len(self.data.lines),
            "inputs": [column.name for column in model.columns if column.categories != ()],
            "ignored": [column.name for column in model.columns if column.categories == ()],
            "targets": {target.name: self._target(k) for k, target in enumerate(model.targets)},
        }

    def _target(self, k: int) -> dict[str, Any]:
        model = self.fitted.model_.only(k)
        (target,), names = model.targets, [column.name for column in model.columns]
        outliers = (
            self.fitted._for_each_target("outliers_")[k]
            if hasattr(self.fitted, "outliers_")
            else []
        )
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
        if self.held_out is None:
            return None
        y, weight = self.data.Y.iloc[:, k].to_numpy(), self.data.weight
        mean, low, high, linear = self.held_out[:, :, k]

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
    return LinearRegression().fit(train, known.Y.to_numpy(), known.weight).predict(test)
