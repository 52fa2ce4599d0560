"""Pictures of a model whose outputs are the points of a curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._model.model import Model
from ogive._util import checks
from ogive._util.typing import Array

from ._display import Display, label_text
from ._subject import transformed, unwrapped

MOST_CURVES, MOST_INPUTS = 10, 8  # that have colours of their own


def checked_positions(model: Model, positions: ArrayLike | None) -> Array:
    if (count := len(model.outputs)) < 2:
        raise ValueError("the model has one output, but a curve needs several")
    return np.arange(count) if positions is None else checks.vector(positions, "positions", count)


@dataclass
class CurveDisplay(Display):
    """The predicted curve for each of a few rows, with its band. Arrays are rows by outputs."""

    positions: Array
    mean: Array
    lower: Array
    upper: Array
    observed: Array | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        positions: ArrayLike | None = None,
        level: float = 0.9,
        kind: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw for the rows of X, with any observed curves y as dots.

        `positions` places each output along the axis, as its time does. `level` and `kind` are
        those of `predict_interval`, so the band holds for each point alone.
        """
        model, steps = unwrapped(estimator)
        positions, X = checked_positions(model, positions), model.encode(transformed(steps, X))
        if len(X) > MOST_CURVES:
            raise ValueError(f"X has {len(X):,} rows, but at most {MOST_CURVES} can be told apart")
        mean, observed = model.predict(X), None if y is None else checks.numbers(y, "y")
        if observed is not None and (observed := np.atleast_2d(observed)).shape != mean.shape:
            raise ValueError(f"y has shape {observed.shape}, but it must have shape {mean.shape}")
        return cls(positions, mean, *model.predict_interval(X, level, kind), observed).plot(ax)

    def size(self) -> tuple[float, float]:
        return 6.4, 3.8

    def _draw(self, ax: Any) -> None:
        order = np.argsort(self.positions, kind="stable")
        x = self.positions[order]
        for k, mean in enumerate(self.mean[:, order]):
            band = self.lower[k, order], self.upper[k, order]
            ax.fill_between(x, *band, color=f"C{k}", alpha=0.25, linewidth=0)
            ax.plot(x, mean, color=f"C{k}", linewidth=1.2, label=f"row {k}")
            if self.observed is not None:
                ax.plot(x, self.observed[k, order], ".", color=f"C{k}", markersize=3)
        ax.set(xlabel="position", ylabel="prediction")
        if len(self.mean) > 1:
            ax.legend(frameon=False)


@dataclass
class CurveSensitivityDisplay(Display):
    """Sobol indices along a curve: what each input explains alone, stacked, under interactions.

    The indices are outputs by columns.
    """

    positions: Array
    names: Sequence[str]
    first_order: Array
    total_order: Array

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        *,
        positions: ArrayLike | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw `Model.sobol_indices(X, **options)`. `positions` is as in `CurveDisplay`."""
        model, steps = unwrapped(estimator)
        positions = checked_positions(model, positions)
        found = model.sobol_indices(transformed(steps, X), **options)
        return cls(positions, found.names, found.first_order, found.total_order).plot(ax)

    def size(self) -> tuple[float, float]:
        return 7.2, 3.8

    def _draw(self, ax: Any) -> None:
        order = np.argsort(self.positions, kind="stable")
        ranked = np.argsort(-self.first_order.mean(axis=0), kind="stable")
        shares, rest = np.split(self.first_order[order].T[ranked], [MOST_INPUTS])
        layers, labels = [*shares], [label_text(self.names[j]) for j in ranked[:MOST_INPUTS]]
        colours = [f"C{k + (k >= 7)}" for k in range(len(shares))]  # the eighth is grey
        if len(rest):
            layers, labels = [*layers, rest.sum(axis=0)], [*labels, f"{len(rest)} others"]
            colours.append("#999999")
        varies = self.total_order[order].any(axis=1)
        layers.append(varies * (1 - np.sum(layers, axis=0)).clip(0))
        areas = ax.stackplot(self.positions[order], layers, colors=[*colours, "#dddddd"])
        labels.append("interactions")
        ax.legend(areas[::-1], labels[::-1], frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        ax.set(xlabel="position", ylabel="share of the prediction's variance", ylim=(0, 1))
        ax.margins(x=0)
