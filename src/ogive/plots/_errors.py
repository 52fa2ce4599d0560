"""Predictions beside what was observed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._model.model import Key
from ogive._util import checks
from ogive._util.typing import Array

from ._display import COLOUR, GREY, Display, label_text
from ._subject import transformed, unwrapped

MOST_POINTS = 5000


@dataclass
class _Errors(Display):
    y_true: Array
    y_pred: Array
    name: str = "y"

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, target: Key | None = None, ax: Any = None
    ) -> Self:
        """Draw for these rows, where y holds the chosen target alone. Use rows it has not seen."""
        model, steps = unwrapped(estimator)
        model, X = model.only(target), transformed(steps, X)
        return cls.from_predictions(y, model.predict(X), name=model.outputs[0].name, ax=ax)

    @classmethod
    def from_predictions(
        cls, y_true: ArrayLike, y_pred: ArrayLike, *, name: str = "y", ax: Any = None
    ) -> Self:
        """Draw for given predictions, such as cross-validated ones."""
        predictions = checks.vector(y_pred, "y_pred", np.size(y_pred))
        return cls(checks.vector(y_true, "y", len(predictions)), predictions, name).plot(ax)

    def _scatter(self, ax: Any, x: Array, y: Array) -> None:
        rows = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS]
        alpha = np.clip(12 / np.sqrt(len(rows)), 0.15, 0.8)
        ax.scatter(x[rows], y[rows], s=14, color=COLOUR, alpha=alpha, linewidths=0)


class PredictionDisplay(_Errors):
    """Predicted against observed values."""

    def _draw(self, ax: Any) -> None:
        ends = [
            min(self.y_true.min(), self.y_pred.min()),
            max(self.y_true.max(), self.y_pred.max()),
        ]
        ax.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
        self._scatter(ax, self.y_true, self.y_pred)
        ax.set(
            xlabel=f"observed {label_text(self.name)}", ylabel=f"predicted {label_text(self.name)}"
        )


class ResidualDisplay(_Errors):
    """Residuals against predicted values."""

    def _draw(self, ax: Any) -> None:
        ax.axhline(0, color=GREY, linewidth=1, zorder=0)
        self._scatter(ax, self.y_pred, self.y_true - self.y_pred)
        ax.set(xlabel=f"predicted {label_text(self.name)}", ylabel="observed minus predicted")
