"""Displays of several panels, and the axes and keys of a model's columns."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._tables.columns import Column
from ogive._util.text import shown
from ogive._util.typing import Array

from ._display import COLOUR, Display, label_text

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = (COLOUR, "#d55e00", "#009e73", "#cc79a7")
MOST_CATEGORIES = 10
ACROSS = 3  # panels in a row


def value_text(column: Column, value: float) -> str:
    """A value of the numeric array, as a reader would write it."""
    return shown(column.decode(float(value))).removesuffix(" 00:00:00")


class Panels(Display):
    """A display of several panels, which are in `axes_`. Each can also be drawn alone."""

    PANEL = 3.9, 3.3  # inches

    def __len__(self) -> int:
        raise NotImplementedError

    def draw_panel(self, k: int, ax: Any) -> None:
        """Draw the panel at position k on `ax`."""
        ax.spines[["top", "right"]].set_visible(False)
        self._draw_panel(k, ax)

    def size(self) -> tuple[float, float]:
        rows, columns = self._shape()
        return self.PANEL[0] * columns, self.PANEL[1] * rows + 0.3 * bool(self._footnote())

    def _shape(self) -> tuple[int, int]:
        return max(-(-len(self) // ACROSS), 1), int(np.clip(len(self), 1, ACROSS))

    def _draw(self, ax: Any) -> None:
        ax.set_axis_off()
        footnote, (rows, columns) = self._footnote(), self._shape()
        heights = [1.0] * rows + [0.01] * bool(footnote)
        grid = ax.get_subplotspec().subgridspec(len(heights), columns, height_ratios=heights)
        self.axes_ = [ax.figure.add_subplot(grid[k]) for k in range(len(self))]
        for k, panel in enumerate(self.axes_):
            self.draw_panel(k, panel)
        if footnote:
            below = ax.figure.add_subplot(grid[-1, :], frame_on=False, xticks=[], yticks=[])
            below.set_xlabel(textwrap.fill(footnote, 55 * columns), fontsize=9, color="#444444")

    def _draw_panel(self, k: int, ax: Any) -> None:
        raise NotImplementedError

    def _footnote(self) -> str:
        return ""


def steps(column: Column, count: int) -> Array:
    """Values across a column's range, or its commonest categories."""
    if column.choices is not None:
        return column.choices[:MOST_CATEGORIES]
    return column.spread(np.linspace(0, 1, count))


def places(column: Column, x: Array) -> Array:
    """Where values lie on an axis. Choices are at 0, 1, ..."""
    return x if column.choices is None else np.searchsorted(column.choices, x).astype(float)


def label_axis(axis: Any, column: Column) -> None:
    """Give an axis a column's name, and its categories or dates."""
    name, choices = label_text(column.name), column.choices
    if choices is not None:
        labels = [label_text(value_text(column, value)) for value in choices[:MOST_CATEGORIES]]
        crowded = axis.axis_name == "x" and sum(map(len, labels)) > 26
        slant = {"rotation": 30, "ha": "right"} if crowded else {}
        axis.set_ticks(range(len(labels)), labels, **slant)
        axis.axes.set(**{f"{axis.axis_name}lim": (-0.5, len(labels) - 0.5)})
        name += f" ({len(labels)} of {len(choices):,})" * (len(labels) < len(choices))
    elif column.dated:  # matplotlib too counts days from 1970
        from matplotlib import dates

        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    axis.set_label_text(name)


def legend(
    ax: Any, handles: Sequence[Any], labels: Sequence[str], title: str | None = None
) -> None:
    """Above the axes, where it hides nothing."""
    across = max(40 // (max(map(len, labels)) + 5), 1)
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0.1}
    sizes = {"fontsize": 9, "title_fontsize": 9, "handlelength": 1.4, "columnspacing": 1.2}
    ax.legend(handles, labels, title=title, ncols=across, frameon=False, **place, **sizes)
