"""Pictures of a fit, in the manner of scikit-learn's Display classes. They need matplotlib.

Each class is built by `from_estimator`, which takes a fitted estimator or a Model and draws at
once. The result holds the plotted data, `ax_` and `figure_`, and `plot` draws it again.
With several targets, `target` picks one by position or name. A class is picked by its label.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._model.chain import inputs_of
from ogive._model.model import Key, model_of
from ogive._model.target import Member
from ogive._network.graph import pruned
from ogive._search.goals import position
from ogive._tables.columns import Column
from ogive._util import checks
from ogive._util.text import shown
from ogive._util.typing import Array

from ._curves import CurveDisplay, CurveSensitivityDisplay
from ._display import COLOUR, GREY, PALE, Display, label_text
from ._structure import draw_structure

__all__ = [
    "CurveDisplay",
    "CurveSensitivityDisplay",
    "EffectsDisplay",
    "ImportanceDisplay",
    "PredictionDisplay",
    "RelevanceDisplay",
    "ResidualDisplay",
    "StructureDisplay",
]

MOST_POINTS, MOST_BARS, MOST_PANELS, MOST_CATEGORIES = 5000, 20, 6, 10
N_STEPS = 81  # along each effect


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
        model = model_of(estimator).only(target)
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


@dataclass
class EffectsDisplay(Display):
    """The prediction along each input, with the others at their median or commonest category.

    Each of `curves` has rows for the input, the prediction, and the band for the mean.
    `axes_` holds the panels.
    """

    columns: Sequence[Column]
    curves: Sequence[Array]
    name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        features: Sequence[int | str] | None = None,
        *,
        level: float = 0.9,
        target: Key | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw for the named or numbered columns. The default is the six most relevant."""
        model = model_of(estimator).only(target)
        places = {
            key: j for j, c in enumerate(model.columns) if c.categories != () for key in (j, c.name)
        }
        features = [features] if isinstance(features, str | int) else features
        if features is None:
            ranked = np.argsort(-model.outputs[0].relevance, kind="stable").tolist()
            features = [j for j in ranked if j in places][:MOST_PANELS]
        chosen, curves = [places[checks.one_of(key, "a feature", places)] for key in features], []
        for j in chosen:
            column, steps = model.columns[j], np.linspace(0, 1, N_STEPS)
            x = column.spread(steps) if column.choices is None else column.choices[:MOST_CATEGORIES]
            rows = np.tile([c.typical for c in model.columns], (len(x), 1))
            rows[:, j] = x
            low, high = model.predict_interval(rows, level, "mean")
            curves.append(np.array([x, model.predict(rows), low, high]))
        return cls([model.columns[j] for j in chosen], curves, model.outputs[0].name).plot(ax)

    def _shape(self) -> tuple[int, int]:
        return max(-(-len(self.curves) // 3), 1), int(np.clip(len(self.curves), 1, 3))

    def size(self) -> tuple[float, float]:
        rows, columns = self._shape()
        return 0.5 + 2.9 * columns, 2.7 * rows

    def _draw(self, ax: Any) -> None:
        ax.set_axis_off()
        grid = ax.get_subplotspec().subgridspec(*self._shape())
        self.axes_: list[Any] = []
        for k, (column, curve) in enumerate(zip(self.columns, self.curves, strict=True)):
            panel = ax.figure.add_subplot(grid[k], sharey=self.axes_[0] if k else None)
            panel.spines[["top", "right"]].set_visible(False)
            (_draw_curve if column.choices is None else _draw_choices)(panel, column, *curve)
            panel.set(xlabel=label_text(column.name), ylabel="" if k % 3 else label_text(self.name))
            self.axes_.append(panel)


def _draw_curve(ax: Any, column: Column, x: Array, mean: Array, low: Array, high: Array) -> None:
    ax.fill_between(x, low, high, color=PALE, linewidth=0)
    ax.plot(x, mean, color=COLOUR)
    if column.dated:  # matplotlib too counts days from 1970
        from matplotlib import dates

        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _draw_choices(ax: Any, column: Column, x: Array, mean: Array, low: Array, high: Array) -> None:
    places, reach = np.arange(len(x)), [mean - low, high - mean]
    ax.errorbar(places, mean, reach, fmt="o", color=COLOUR, ecolor=PALE, elinewidth=5)
    labels = [label_text(shown(column.decode(value))) for value in x.tolist()]
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, labels)) > 22 else {}
    ax.set_xticks(places, labels, **slant)
    ax.set_xlim(-0.5, len(x) - 0.5)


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
        indices = model_of(estimator).only(target).sobol_indices(X)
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
        model = model_of(estimator).only(target)
        return cls([column.name for column in model.columns], model.outputs[0].relevance).plot(ax)

    def size(self) -> tuple[float, float]:
        return 6.4, 1.0 + 0.28 * min(len(self.names), MOST_BARS)

    def _draw(self, ax: Any) -> None:
        order = np.argsort(-self.relevance, kind="stable")[:MOST_BARS]
        places, shares = -np.arange(len(order)), self.relevance[order]
        bars = ax.barh(places, shares, 0.7, color=COLOUR)
        ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
        ax.set_yticks(places, [label_text(self.names[j]) for j in order])
        ax.margins(x=0.12)
        ax.set_xlabel("relevance")


@dataclass
class StructureDisplay(Display):
    """One member's layers. A line's weight is drawn relative to the others into its column."""

    member: Member
    input_names: Sequence[str]  # one for each feature that it reads
    name: str

    @classmethod
    def from_estimator(
        cls, estimator: Any, member: int = 0, *, target: int | str = 0, ax: Any = None
    ) -> Self:
        """Draw a member, given by its rank in weight. `target` may be a logit or an anchor."""
        model = model_of(estimator)
        own = model.targets[k := position(target, [fitted.name for fitted in model.targets])]
        chosen = own.members[checks.integer(member, "member", 0, len(own.members) - 1)]
        columns = inputs_of(k, model.targets, model.columns)
        origin = list(range(-1, len(columns)))  # the column behind each value of the basis
        for layer in own.basis.layers:
            origin += [origin[layer.sources[-1]]] * layer.width
        names = [columns[origin[own.basis.outputs[i]]].name for i in chosen.reads]
        return cls(chosen, names, own.name).plot(ax)

    def size(self) -> tuple[float, float]:
        return 8, 4.2

    def _draw(self, ax: Any) -> None:
        draw_structure(
            ax,
            pruned(self.member.graph),
            [label_text(n) for n in self.input_names],
            label_text(self.name),
        )
        key = "red is negative; widths compare within a column"
        ax.set_title(f"{self.member.name}, weight {self.member.weight:.0%}\n({key})", fontsize=10)
