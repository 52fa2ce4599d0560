"""Where a model is searched: a user's Space, and the data's support in any other columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive._search.axis import Axis, parse_axis
from ogive._search.constraints import Linear, parse_constraints, runs_of
from ogive._search.region import Region
from ogive._search.space import Space
from ogive._tables import frames, labels
from ogive._tables.columns import Column
from ogive._util.typing import Array

from .support import N_BINS
from .surrogate import Surrogate

SLIGHT = 0.05  # the share of a relation that a space may leave out, and still overrule it


class Domain:
    """A Region over a model's columns. With `boxed`, it also keeps to the support's boxes."""

    def __init__(
        self,
        model: Surrogate,
        space: Space | Mapping[str, Any] | None,
        constraints: Any,
        boxed: bool,
    ) -> None:
        self.model, columns = model, model.columns
        if not isinstance(space, Space | Mapping | None):
            raise TypeError(f"space is {space!r}, but it must be an ogive.Space or a dict")
        entries = space.columns if isinstance(space, Space) else space or {}
        names = [column.name for column in columns]
        if unknown := [name for name in entries if name not in names]:
            raise ValueError(f"the space has {unknown[0]!r}, but the model's columns are {names}")
        self.named = np.array([name in entries for name in names])
        self.axes = [
            _matched(parse_axis(c.name, entries[c.name]), c) if named else Axis.of_column(c)
            for c, named in zip(columns, self.named, strict=True)
        ]
        self._codes = {
            j: _codes(axis, column)
            for j, (axis, column) in enumerate(zip(self.axes, columns, strict=True))
            if axis.labels
        }
        self._lows, self._highs = np.array([(c.low, c.high) for c in columns]).T
        own = parse_constraints(space.constraints if isinstance(space, Space) else (), self.axes)
        support = model.support
        self.boxed = boxed and len(support.boxes) > 0 and not self.named[support.boxed].all()
        everything = [*own, *parse_constraints(constraints, self.axes), *self._relations()]
        relevance = np.max([output.relevance for output in model.outputs], axis=0)
        self.region = Region(
            self.axes, everything, self._nearest_box if self.boxed else None, relevance
        )

    def rows(self, points: Array) -> Array:
        """Points as rows of the model's numeric array."""
        X = points.copy()
        for j, codes in self._codes.items():
            X[:, j] = codes[points[:, j].astype(int)]
        return X

    def points_at(self, X: Array) -> Array:
        """The reverse of `rows`. A category that the space lacks gets a code after its own."""
        points = X.copy()
        for j, codes in self._codes.items():
            x = np.nan_to_num(X[:, j], nan=np.inf)
            own = x[:, None] == codes
            others = len(codes) + np.unique(x, return_inverse=True)[1]
            ignored = self.axes[j].labels == (None,)
            points[:, j] = 0 if ignored else np.where(own.any(axis=1), own.argmax(axis=1), others)
        return points

    def runs(self, points: Array) -> list[dict[str, Any]]:
        return runs_of(self.axes, points)

    def points(self, runs: Any, argument: str) -> Array:
        """From a list of dicts, a data frame, or rows of values in the columns' order."""
        names = [axis.name for axis in self.axes]
        if (frame := frames.as_frame(runs)) is not None:
            runs = frame.rows(named=frames.names_of(frame) is not None)
        points = []
        for k, run in enumerate([runs] if isinstance(runs, Mapping) else runs):
            if not isinstance(run, Mapping):
                if np.shape(run) != (len(names),):
                    raise ValueError(f"{argument} has {run!r}, but a run needs values for {names}")
                run = dict(zip(names, run, strict=True))
            if lacking := [a.name for a in self.axes if a.count > 1 and a.name not in run]:
                raise ValueError(f"run {k} of {argument} lacks the column {lacking[0]!r}")
            points.append([a.encode(run[a.name]) if a.count > 1 else a.low for a in self.axes])
        return np.reshape(points, (-1, len(names))).astype(float)

    def require_seen(self) -> None:
        """Raise if the space has a category that the model can say nothing about."""
        for j, codes in self._codes.items():
            column = self.model.columns[j]
            if column.categories and (unseen := ~(codes >= 0)).any():
                raise ValueError(
                    f"the space has {self.axes[j].labels[unseen.argmax()]!r} in column "
                    f"{column.name!r}, but the model knows only {list(column.categories[:20])}"
                )

    def _relations(self) -> list[Linear]:
        support, found = self.model.support, []
        related, spans = support.related, (self._highs - self._lows)[support.related]
        for *weights, low, high in support.relations:
            shares = np.abs(weights) / np.abs(weights).sum()
            if shares[~self.named[related]].sum() < SLIGHT:
                continue
            coefficients = np.zeros(len(self.axes))
            coefficients[related] = weights / spans
            offset = coefficients @ self._lows
            names = ", ".join(self.axes[j].name for j in related[shares > shares.max() / 10])
            label = (
                f"the data's own relation between {names} (name them all in the space to lift it)"
            )
            found.append(Linear(label, coefficients, low + offset, high + offset))
        return found

    def _nearest_box(self, points: Array) -> tuple[Array, Array]:
        """Each point's bounds. The space's own columns choose the box, but are not bound by it."""
        boxed, named = self.model.support.boxed, self.named[self.model.support.boxed]
        low, span = self._lows[boxed], (self._highs - self._lows)[boxed]
        first, last = np.split(self.model.support.boxes, 2, axis=1)
        first, last = first / N_BINS, (last + 1) / N_BINS
        U = np.nan_to_num((self.rows(points)[:, None, boxed] - low) / span)
        gaps = np.maximum(first - U, U - last).clip(0)
        box = (gaps @ np.where(named, 1e3, 1)).argmin(axis=1)
        lows, highs = (np.tile(e, (len(points), 1)) for e in (self.region.lows, self.region.highs))
        for k in np.flatnonzero(~named):
            ends = low[k] + span[k] * first[box, k], low[k] + span[k] * last[box, k]
            lows[:, boxed[k]], highs[:, boxed[k]] = self.axes[boxed[k]].inward(*ends)
        return lows, highs


def _matched(axis: Axis, column: Column) -> Axis:
    """A space's axis, as categories or as numbers to suit the model's column."""
    if column.categories is None:
        if not all(isinstance(label, bool | np.bool_) for label in axis.labels):
            raise ValueError(
                f"the space has categories for {column.name!r}, but the model read it as numbers"
            )
        return replace(axis, dated=column.dated)
    if axis.count > 10_000:
        raise ValueError(
            f"the space has a range for {column.name!r}, but the model read it as categories, so "
            f"list some of {list(column.categories[:20])}"
        )
    values = axis.spread((np.arange(axis.count) + 0.5) / axis.count)
    return Axis.of_categories(axis.name, [*map(axis.decode, values.tolist())])


def _codes(axis: Axis, column: Column) -> Array:
    """The model's number for each of an axis's categories."""
    if column.categories is None:
        return np.array(axis.labels, float)
    if not column.categories:
        return np.full(len(axis.labels), np.nan)
    return labels.to_codes(labels.labels(axis.labels), column)[0]
