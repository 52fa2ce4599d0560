"""How much each input matters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive._model.model import Key
from ogive._util.typing import Array

from ._display import COLOUR, PALE, Display, label_text
from ._subject import transformed, unwrapped

MOST_BARS = 20


@dataclass
class ImportanceDisplay(Display):
    """First-order and total Sobol indices, the largest first."""

    names: Sequence[str]
    first_order: Array
    total_order: Array

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, *, target: Key | None = None, ax: Any = None
    ) -> Self:
        """Draw `Model.sobol_indices(X)`."""
        model, steps = unwrapped(estimator)
        indices = model.only(target).sobol_indices(transformed(steps, X))
        return cls(indices.names, indices.first_order, indices.total_order).plot(ax)

    def size(self) -> tuple[float, float]:
        return 6.4, 1.2 + 0.28 * min(len(self.names), MOST_BARS)

    def _draw(self, ax: Any) -> None:
        order = np.argsort(-self.total_order, kind="stable")[:MOST_BARS]
        places = -np.arange(len(order))
        ax.barh(places, self.total_order[order], 0.7, color=PALE, label="with interactions")
        ax.barh(places, self.first_order[order], 0.35, color=COLOUR, label="alone")
        ax.set_yticks(places, [label_text(self.names[j]) for j in order])
        ax.set_xlabel("share of the prediction's variance")
        ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


@dataclass
class RelevanceDisplay(Display):
    """Each input's relevance, as in `summary()` and `feature_importances_`, the largest first."""

    names: Sequence[str]
    relevance: Array

    @classmethod
    def from_estimator(cls, estimator: Any, *, target: Key | None = None, ax: Any = None) -> Self:
        """Draw for one of the targets."""
        model = unwrapped(estimator)[0].only(target)
        return cls([column.name for column in model.columns], model.outputs[0].relevance).plot(ax)

    def size(self) -> tuple[float, float]:
        return 5.2, 1.0 + 0.28 * min(len(self.names), MOST_BARS)

    def _draw(self, ax: Any) -> None:
        order = np.argsort(-self.relevance, kind="stable")[:MOST_BARS]
        places, shares = -np.arange(len(order)), self.relevance[order]
        bars = ax.barh(places, shares, 0.7, color=COLOUR)
        ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
        ax.set_yticks(places, [label_text(self.names[j]) for j in order])
        ax.margins(x=0.12)
        ax.set_xlabel("relevance")
