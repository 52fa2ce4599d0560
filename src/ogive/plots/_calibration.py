"""Whether predicted probabilities come true as often as they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive._model.model import Key
from ogive._tables.labels import labels
from ogive._util import checks
from ogive._util.typing import Array

from ._display import COLOUR, GREY, PALE, Display, label_text
from ._subject import transformed, unwrapped

MOST_BINS, LEAST_ROWS = 10, 15  # in a bin
SCORE = 1.645  # for bars that hold 90%


@dataclass
class CalibrationDisplay(Display):
    """How often an outcome came about, against the probability that it was given.

    Each dot is a bin of similar probabilities. Its bar is Wilson's 90% interval for the share.

    Attributes
    ----------
    predicted, observed, sizes : ndarray
        For each bin: the mean probability, the share that came about, and how many it holds.
    name : str
    """

    predicted: Array
    observed: Array
    sizes: Array
    name: str

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, target: Key | None = None, ax: Any = None
    ) -> Self:
        """Draw for a classifier and the labels of rows that it has not seen.

        By default it is drawn for the second of two classes, or for all of several together.
        """
        model, steps = unwrapped(estimator)
        if not (classes := model.classes):
            raise ValueError("this is not a classifier. Give its probabilities to from_predictions")
        model = model.only(target) if target is not None or len(classes) == 2 else model
        chances = model.predict(transformed(steps, X))
        chosen: Sequence[Any] = model.classes or ()
        came = labels(np.ravel(y).tolist())[:, None] == labels(chosen)
        name = str(chosen[0]) if model.flat else "a class"
        return cls.from_predictions(came, chances, name=name, ax=ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_prob: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        name: str = "the outcome",
        ax: Any = None,
    ) -> Self:
        """Draw for outcomes of 0 or 1 and their probabilities. Weights count as repeated rows."""
        chances = checks.numbers(y_prob, "y_prob").ravel()
        came = checks.vector(np.ravel(y_true), "y_true", len(chances))
        given = np.ones(len(came)) if sample_weight is None else np.ravel(sample_weight)
        weight = checks.row_weights(given, len(came))
        if not (np.isin(came, (0, 1)) & (chances >= 0) & (chances <= 1)).all():
            raise ValueError("y_true must hold only 0 and 1, and y_prob numbers from 0 to 1")
        # Bins are halfway between equal counts and equal widths. So rare events are not all in one
        # bin, and neither are the few uncertain rows of easy classes.
        order = np.argsort(chances)
        ranks = (np.cumsum(weight[order]) / weight.sum())[
            np.searchsorted(chances[order], chances, "right") - 1
        ]
        count = np.clip(weight.sum() // LEAST_ROWS, 2, MOST_BINS)
        position = (ranks + chances / (chances.max() or 1)) / 2
        bins = np.unique(np.ceil(count * position), return_inverse=True)[1]
        sizes, *sums = (np.bincount(bins, weight * own) for own in (1, chances, came))
        used = sizes > 0
        return cls(
            sums[0][used] / sizes[used], sums[1][used] / sizes[used], sizes[used], name
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        p, pull = self.observed, SCORE**2 / self.sizes
        centre = (p + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * p * (1 - p) + pull**2 / 4) / (1 + pull)
        top = max(self.predicted.max(), (centre + reach).max())
        ax.plot([0, top], [0, top], color=GREY, linewidth=1, zorder=0)
        ax.vlines(self.predicted, centre - reach, centre + reach, color=PALE, linewidth=5, zorder=1)
        ax.plot(self.predicted, p, "o", color=COLOUR)
        ax.set(
            xlabel=f"predicted probability of {label_text(self.name)}",
            ylabel="share that came about",
        )
