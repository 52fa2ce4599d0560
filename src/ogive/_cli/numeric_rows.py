"""The rows that a command fits or scores, in numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive._tables.columns import Column
from ogive._tables.typed import Field, TypedTable
from ogive._util.typing import Array

from .class_column import Classes
from .estimator import reworded


@dataclass(frozen=True)
class Data:
    """Every array has an entry for each row."""

    X: TypedTable
    targets: list[str]
    Y: Array  # rows by targets, and zero where a row lacks a target
    weight: Array  # likewise
    lines: Array
    classes: Classes | None = None  # if Y has positions among these
    counts: Array | None = None
    gradients: Array | None = None  # rows by targets by inputs
    groups: Array | None = None  # labels of rows that share noise
    together: Array | None = None  # labels of rows that are held out together
    times: Array | None = None  # if the latest rows are held out

    def rows(self, rows: Array | list[int]) -> "Data":
        arrays: dict[str, Any] = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return replace(self, X=self.X.rows(rows), **arrays)

    @property
    def total_weight(self) -> Array:
        """How many rows each one counts as. An average row that was observed once has 1."""
        weight = self.weight / self.weight.max()
        weight /= weight[weight > 0].mean()
        return weight if self.counts is None else weight * self.counts[:, None]

    @property
    def observed(self) -> Array:
        """Rows by outputs. Each class has a column, which is one in its own rows."""
        return np.eye(len(self.classes))[self.Y[:, 0].astype(int)] if self.classes else self.Y

    def fit(self, estimator: Any) -> Any:
        if not (known := self.weight.any(axis=0)).all():
            name = self.targets[known.argmin()]
            raise ValueError(f"{name!r} has too few values to fit and cross-validate")
        options = {"counts": self.counts, "groups": self.groups}
        if self.gradients is not None:  # which a fit cannot use beside groups
            options |= {"gradients": self.gradients, "groups": None}
        weight = self.weight if self.targets[1:] else self.weight[:, 0]
        try:
            return estimator.fit(self.X, self._y(), weight, **options)
        except ValueError as error:
            raise ValueError(reworded(error, self.lines)) from error

    def _y(self) -> Any:
        if self.classes:
            return np.array(self.classes)[self.Y[:, 0].astype(int)]
        fields = [Field(Column(name), y) for name, y in zip(self.targets, self.Y.T, strict=True)]
        return TypedTable(fields) if fields[1:] else fields[0]
