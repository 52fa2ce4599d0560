"""How a curve changes with each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._tables.columns import Column
from ogive._util.typing import Array

from ._curves import checked_positions
from ._display import label_text
from ._effects import MOST_PANELS, held_at, levels, typical, varied
from ._panels import COLOURS, Panels, legend, value_text
from ._subject import Feature, Subject


@dataclass
class CurveEffectsDisplay(Panels):
    """The curve at a low, a typical and a high value of each input, with the others typical.

    Attributes
    ----------
    positions : ndarray
    columns : sequence of Column
    values, curves : sequence of ndarray
        For each input: its values, and the curve at each.
    typical : dict
        As in `EffectsDisplay`.
    """

    positions: Array
    columns: Sequence[Column]
    values: Sequence[Array]
    curves: Sequence[Array]
    typical: dict[str, str]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        features: Sequence[Feature] | None = None,
        *,
        X: Any = None,
        positions: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """The arguments are as in `EffectsDisplay` and `CurveDisplay`."""
        return cls._of(Subject.of(estimator, X), features, positions).plot(ax)

    @classmethod
    def _of(
        cls, subject: Subject, features: Sequence[Feature] | None, positions: ArrayLike | None
    ) -> Self:
        places = checked_positions(subject.model, positions)
        chosen = subject.ranked[:MOST_PANELS] if features is None else subject.positions(features)
        values = {j: levels(subject, j) for j in chosen}
        curves = [subject.predict(varied(subject.typical, j, x)) for j, x in values.items()]
        columns = [subject.columns[j] for j in values]
        return cls(places, columns, list(values.values()), curves, typical(subject))

    def __len__(self) -> int:
        return len(self.columns)

    def _footnote(self) -> str:
        return held_at(self.typical)

    def _draw_panel(self, k: int, ax: Any) -> None:
        column, order, along = (
            self.columns[k],
            np.argsort(self.values[k]),
            np.argsort(self.positions),
        )
        x, curves = self.positions[along], self.curves[k][:, along]
        lines = [ax.plot(x, curves[i], color=COLOURS[i], linewidth=1.2)[0] for i in order]
        labels = [label_text(value_text(column, value)) for value in self.values[k][order]]
        legend(ax, lines, labels, label_text(column.name))
        ax.set(xlabel="position", ylabel="prediction")
