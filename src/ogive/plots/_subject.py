"""What a display draws: a model, with or without a pipeline's steps before it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import narwhals as nw
import numpy as np

from ogive._analysis.domain import Domain
from ogive._model.model import Key, Model, model_of
from ogive._model.verdict import relevance_of
from ogive._tables import frames
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.typing import Array
from ogive._util.warnings import collecting

N_ROWS = 2048  # on which effects are measured
Feature = int | str


def unwrapped(estimator: Any) -> tuple[Model, list[Any]]:
    """The model, and the fitted steps that a pipeline takes its inputs through first.

    The model's columns get the names that those steps give them, if they give any.
    """
    steps = []
    while hasattr(estimator, "steps"):
        steps += [estimator[:-1]] * (len(estimator) > 1)
        estimator = estimator[-1]
    model = model_of(estimator)
    if steps and not model.named:
        with suppress(AttributeError):  # a step need not name its outputs
            pairs = zip(model.columns, steps[-1].get_feature_names_out(), strict=True)
            model = replace(model, columns=[replace(c, name=str(name)) for c, name in pairs])
    return model, steps


def transformed(steps: Sequence[Any], X: Any) -> Any:
    for step in steps if X is not None else ():
        X = step.transform(X)
    return X


@dataclass(frozen=True, eq=False)
class Subject:
    """A model as a function of `columns`. Rows are numeric arrays, as a model's own are.

    With a pipeline and a table, those are the table's columns, and not the last step's inputs.
    """

    model: Model
    columns: Sequence[Column]
    table: Array | None
    steps: Sequence[Any] = ()
    frame: Any = None  # the table as it was given to a pipeline, if that was as a data frame

    @classmethod
    def of(cls, estimator: Any, X: Any) -> Self:
        model, steps = unwrapped(estimator)
        if X is None or not steps:
            return cls(model, model.columns, None if X is None else model.encode(X))
        with collecting():  # of columns that the pipeline may well drop
            columns, table = frames.describe(X, np.ones(len(X), bool))
        columns = [column.measured(x) for column, x in zip(columns, table.T, strict=True)]
        return cls(model, columns, table, steps, frames.as_frame(X))

    def only(self, target: Key | None) -> Self:
        return replace(self, model=self.model.only(target))

    def predict(self, rows: Array) -> Array:
        return self.model.predict(self._inputs(rows))

    def band(self, rows: Array, level: float) -> tuple[Array, Array]:
        """For the mean."""
        return self.model.predict_interval(self._inputs(rows), level, "mean")

    @cached_property
    def typical(self) -> Array:
        """Each column's median, or commonest category."""
        return np.array([np.nan if c.categories == () else c.typical for c in self.columns])

    @cached_property
    def rows(self) -> Array:
        """The table's rows, shuffled and repeated, or else rows from where the model had data."""
        rng = np.random.default_rng(0)
        if self.table is not None:
            return self.table[np.resize(rng.permutation(len(self.table)), N_ROWS)]
        domain = Domain(self.model, None, (), boxed=True)
        return rng.permutation(domain.rows(domain.region.draws(N_ROWS, rng)))

    @cached_property
    def ranked(self) -> list[int]:
        """The columns that vary, the most relevant first."""
        varied = [j for j, c in enumerate(self.columns) if c.categories != () and c.low < c.high]
        relevance = (
            [self.effect(j) for j in varied]
            if self.steps
            else relevance_of(self.model.outputs)[varied]
        )
        return [varied[k] for k in np.argsort(np.negative(relevance), kind="stable")]

    def positions(self, features: Sequence[Feature] | Feature) -> list[int]:
        known = {
            key: j for j, c in enumerate(self.columns) if c.categories != () for key in (j, c.name)
        }
        keys = [features] if isinstance(features, str | int) else features
        return [known[checks.one_of(key, "a feature", known)] for key in keys]

    def effect(self, j: int) -> float:
        """The share of the prediction's variance in which column j has a part."""
        return float(np.mean((self._swapped() - self._swapped(j)) ** 2) / 2)

    def interactions(self, columns: Sequence[int]) -> dict[tuple[int, int], float]:
        """For each pair, the share of the variance that needs both, the largest first.

        It is a quarter of the mean square of a second difference, which is zero for a sum.
        """
        f, shares = self._swapped, {}
        for j, k in combinations(dict.fromkeys(columns), 2):
            shares[j, k] = float(np.mean((f() - f(j) - f(k) + f(j, k)) ** 2) / 4)
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def _swapped(self, *columns: int) -> Array:
        """Predictions over their spread, at `rows` with another row's values in these columns."""
        if (key := frozenset(columns)) not in self._known:
            rows = self.rows.copy()
            rows[:, columns] = np.random.default_rng(1).permutation(rows[:, columns])
            self._known[key] = self.predict(rows) / self._spread
        return self._known[key]

    @cached_property
    def _known(self) -> dict[frozenset[int], Array]:
        return {}

    @cached_property
    def _spread(self) -> float:
        changes = (values := self.predict(self.rows)) - values.mean(axis=0)
        return float(np.hypot.reduce(changes.ravel()) / changes.size**0.5) or np.inf

    def _inputs(self, rows: Array) -> Any:
        """Rows as the last step takes them."""
        if self.frame is None:
            return transformed(self.steps, rows)
        series = [self._series(j, x) for j, x in enumerate(rows.T)]
        native = {own.name: nw.maybe_reset_index(own) for own in series}
        return transformed(self.steps, nw.from_dict(native).to_native())

    def _series(self, j: int, x: Array) -> Any:
        """Numbers go as they are. Any other value is the table's nearest cell, in its own type."""
        assert self.table is not None
        cells = self.frame[:, j]
        if cells.dtype.is_numeric() and self.columns[j].choices is None:
            return nw.new_series(cells.name, x, backend=cells.implementation)
        largest = np.finfo(float).max / 4  # in place of NaN, so that it finds a missing cell
        values, first = np.unique(np.nan_to_num(self.table[:, j], nan=largest), return_index=True)
        nearest = np.searchsorted(values[1:] / 2 + values[:-1] / 2, np.nan_to_num(x, nan=largest))
        return cells[first[nearest]]
