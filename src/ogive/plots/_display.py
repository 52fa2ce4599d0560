"""What every picture shares."""

from typing import Any, Self

COLOUR, PALE, GREY = "#1f5f8b", "#a9c8de", "#777777"
MOST_LETTERS = 28


def label_text(label: str) -> str:
    """A user's label, shortened, and safe from being read as mathematics."""
    short = label if len(label) <= MOST_LETTERS else label[: MOST_LETTERS - 1] + "…"
    return short.replace("$", r"\$")


class Display:
    ax_: Any
    figure_: Any

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.figure(figsize=self.size(), layout="constrained").subplots()
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        return self

    def size(self) -> tuple[float, float]:
        """A good size for the figure, in inches."""
        return 4.6, 3.8

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError
