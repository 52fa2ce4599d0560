"""The arguments of `fit`, checked and turned into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ogive._analysis.support import measure_support
from ogive._data.rows import Rows, distinct_rows, known_means
from ogive._data.units import MAX_INPUTS
from ogive._ensemble.assembly import Outcome
from ogive._model.model import Model
from ogive._model.target import Target
from ogive._tables import frames
from ogive._tables.columns import Column
from ogive._tables.missing_codes import checked_codes, codes_for, with_missing_codes, without_codes
from ogive._util import checks
from ogive._util.threads import serial_blas
from ogive._util.typing import Array

from .gradient_argument import checked_gradients

MAX_TARGET = 1e300  # which leaves room for the limits beyond it
MAX_COUNT = 1e12


@dataclass(frozen=True)
class Training:
    """A table to fit, with the rows in the user's order."""

    columns: Sequence[Column]
    values: Array  # the numeric array
    named: bool  # whether the columns' names came from the data
    names: list[str]  # of the targets
    Y: Array  # rows by targets, as are the next two
    weights: Array  # zero where a row is left out
    coded: Array  # whether the target is a code for a missing value
    flat: bool  # whether y was one-dimensional
    counts: Array | None
    groups: Array | None
    gradients: Array | None = None  # rows by targets by columns, with NaN where unknown

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        counts: Any,
        groups: Any,
        missing_codes: Any,
        gradients: Any = None,
        y_is_labels: bool = False,
    ) -> Self:
        """If y holds the positions of labels, then none of them is a code for a missing value."""
        names, Y, flat = frames.targets(y)
        frames.check_indexes(X, y=y, sample_weight=sample_weight, counts=counts, groups=groups)
        weights, codes = _target_weights(sample_weight, Y), checked_codes(missing_codes)
        counts, groups = _checked_counts(counts, len(Y)), _group_labels(groups, len(Y))
        weights = weights if counts is None else weights * (counts > 0)[:, None]
        if not weights.any(axis=0).all():
            raise ValueError("no row has both a count and a sample_weight above zero")
        coded = _coded_targets(Y, weights, names, codes[:0] if y_is_labels else codes)
        weights = weights * ~coded
        used = np.asarray(weights.any(axis=1))
        columns, values = frames.describe(X, used)
        if len(columns) > MAX_INPUTS:
            raise ValueError(f"X has {len(columns):,} columns, and the limit is {MAX_INPUTS:,}")
        if max(Y.max(), -Y.min()) > MAX_TARGET:
            raise ValueError(f"y reaches {np.abs(Y).max():.3g}, and the limit is {MAX_TARGET}")
        columns, values = with_missing_codes(columns, values, used, codes)
        named = frames.names_of(frames.as_frame(X)) is not None
        if gradients is not None:
            if groups is not None:
                raise ValueError("gradients and groups cannot be used together. Pass one of them")
            gradients = checked_gradients(gradients, X, columns, values, names, flat)
        return cls(
            columns, values, named, names, Y, weights, coded, flat, counts, groups, gradients
        )

    def rows(self, k: int, rng: np.random.Generator) -> tuple[Rows, Array]:
        """Target k's distinct rows, and the position among them of each row of the table."""
        y, weight = self.Y[:, k], self.weights[:, k]
        rows, position = distinct_rows(self.values, y, weight, self.counts, self.groups, rng)
        if self.gradients is not None:
            used = position >= 0
            if not np.isnan(gradients := self.gradients[used, k]).all():
                merged = known_means(gradients, position[used], weight[used])
                rows = replace(rows, gradients=merged)
        return rows, position

    def with_positions(self, outcome: Outcome, k: int, position: Array) -> Outcome:
        """Target k's outcome, with its suspects and left-out rows as positions in the table."""
        suspects, coded = np.zeros(len(position), bool), self.coded[:, k]
        if outcome.suspects is not None:
            suspects = (position >= 0) & outcome.suspects[position]
        target = replace(outcome.target, suspects=np.flatnonzero(suspects).tolist())
        left_out = coded if outcome.keeps_suspects else coded | suspects
        return Outcome(target, outcome.attributes | {"outliers_": np.flatnonzero(left_out)})

    def model(self, targets: Sequence[Target]) -> Model:
        """The fitted targets, with what a model keeps of the table: its ranges and its support."""
        values, used = self.values, np.asarray(self.weights.any(axis=1))
        columns = [c.measured(x[used]) for c, x in zip(self.columns, values.T, strict=True)]
        relevance = np.max([target.relevance for target in targets], axis=0)
        with serial_blas():
            support = measure_support(values, used, columns, relevance)
        known = (y[weight > 0] for y, weight in zip(self.Y.T, self.weights.T, strict=True))
        reached = [(float(y.min()), float(y.max())) for y in known]
        return Model(columns, targets, self.named, self.flat, (), support, reached)


def _target_weights(sample_weight: Any, Y: Array) -> Array:
    """Checked sample weights, of shape (n_rows, n_targets)."""
    if sample_weight is None:
        return np.ones(Y.shape)
    weights = checks.numbers(sample_weight, "sample_weight")
    if weights.shape == Y.shape and Y.shape[1] > 1:
        return np.transpose([checks.row_weights(own, len(Y)) for own in weights.T])
    return np.broadcast_to(checks.row_weights(weights, len(Y))[:, None], Y.shape)


def _checked_counts(counts: Any, n_rows: int) -> Array | None:
    if counts is None:
        return None
    counts = checks.vector(counts, "counts", n_rows)
    if (bad := (counts < 0) | (counts != np.rint(counts)) | (counts > MAX_COUNT)).any():
        raise ValueError(
            f"counts is {counts[bad.argmax()]:g} at row {bad.argmax()}, but must be a whole number "
            f"from 0 to {MAX_COUNT:g}. Pass other weights as sample_weight"
        )
    return counts


def _group_labels(groups: Any, n_rows: int) -> Array | None:
    """A number for each row's group, which does not depend on the order of the rows."""
    if groups is None:
        return None
    cells = np.asarray(groups)
    if cells.shape != (n_rows,):
        raise ValueError(f"groups has shape {cells.shape}, but it must have shape ({n_rows},)")
    names, labels = np.unique(cells.astype(str), return_inverse=True)
    if (
        cells.dtype.kind != "U"
        and (missing := np.isin(names, ["None", "nan", "NaT", "<NA>"])[labels]).any()
    ):
        raise ValueError(f"groups has no label at row {missing.argmax()}, but each row needs one")
    return labels


def _coded_targets(Y: Array, weights: Array, names: list[str], codes: Array) -> Array:
    """Rows by targets: where the target is a code for a missing value."""
    if not np.isin(Y, codes).any():
        return np.zeros(Y.shape, bool)
    known = np.where(weights > 0, Y, np.nan)
    return np.isnan(without_codes(known, names, [codes_for(y, codes) for y in known.T])) & (
        weights > 0
    )
