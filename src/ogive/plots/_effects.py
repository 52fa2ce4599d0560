"""How the prediction changes with each input, and with pairs of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ogive._model.model import Key
from ogive._tables.columns import Column
from ogive._util.typing import Array

from ._display import PALE, label_text
from ._panels import COLOURS, Panels, label_axis, legend, places, steps, value_text
from ._subject import Feature, Subject

MOST_PANELS, MOST_PAIRS = 6, 3
MOST_SEARCHED = 8  # inputs, among which interactions are sought
MOST_LEVELS = 4  # of a partner
N_STEPS, N_GRID, N_LINES, N_DOTS = 81, 41, 30, 400
# An interaction is shown if it is this share of the variance, and this share of an input's effect.
LEAST_INTERACTION, LEAST_PART = 0.002, 0.02


class Partner(NamedTuple):
    """The input that most changes another's effect, and that effect at some of its values."""

    column: Column
    values: Array  # the typical one first
    curves: Array  # a row for each value


@dataclass
class EffectsDisplay(Panels):
    """The prediction along each input, and how that varies with the other inputs.

    The line with a band has the others at their median or commonest category. Where one of them
    changes the effect, coloured lines show it at other values. Each grey line has the others as
    they are in one row, so grey lines that are parallel show an effect that is the same for all.

    Attributes
    ----------
    columns : sequence of Column
    curves : sequence of ndarray
        Each has rows for the input, the prediction, and the two edges of the band for the mean.
    name : str
    lines : sequence of ndarray
        For each input, the grey lines.
    partners : sequence of Partner or None
    typical : dict
        Where each input stands when it is not varied, as text, the most relevant first.
    level : float
    """

    columns: Sequence[Column]
    curves: Sequence[Array]
    name: str
    lines: Sequence[Array]
    partners: Sequence[Partner | None]
    typical: dict[str, str]
    level: float

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        features: Sequence[Feature] | None = None,
        *,
        X: Any = None,
        level: float = 0.9,
        target: Key | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw for the named or numbered columns. The default is the six most relevant.

        The grey lines are rows of X or, without it, random rows from where the model had data.
        """
        return cls._of(Subject.of(estimator, X).only(target), features, level).plot(ax)

    @classmethod
    def _of(cls, subject: Subject, features: Sequence[Feature] | None, level: float) -> Self:
        chosen = subject.ranked[:MOST_PANELS] if features is None else subject.positions(features)
        curves, lines, partners = [], [], []
        for j in chosen:
            x = steps(subject.columns[j], N_STEPS)
            rows = varied(subject.typical, j, x)
            curves.append(np.array([x, subject.predict(rows), *subject.band(rows, level)]))
            lines.append(subject.predict(varied(subject.rows[:N_LINES], j, x)).reshape(-1, len(x)))
            partners.append(_partner(subject, j, x))
        columns = [subject.columns[j] for j in chosen]
        return cls(columns, curves, output_name(subject), lines, partners, typical(subject), level)

    def __len__(self) -> int:
        return len(self.columns)

    def _footnote(self) -> str:
        return f"{held_at(self.typical)} Bands: {self.level:.0%} for the mean. Grey: single rows."

    def _draw_panel(self, k: int, ax: Any) -> None:
        column, (x, mean, low, high), partner = self.columns[k], self.curves[k], self.partners[k]
        x, style = places(column, x), "-" if column.choices is None else "o"
        ax.plot(x, self.lines[k].T, color="#999999", linewidth=0.6, alpha=0.45)
        if column.choices is None:
            ax.fill_between(x, low, high, color=PALE, linewidth=0, alpha=0.8, zorder=2)
        else:
            ax.vlines(x, low, high, color=PALE, linewidth=9, zorder=2)
        curves = zip(partner.curves if partner else [mean], COLOURS, strict=False)
        handles = [ax.plot(x, y, style, color=colour, linewidth=2)[0] for y, colour in curves]
        if partner:
            order = np.argsort(partner.values)
            labels = [
                label_text(value_text(partner.column, value)) for value in partner.values[order]
            ]
            legend(ax, [handles[i] for i in order], labels, label_text(partner.column.name))
        if any(self.partners):  # the room of a key, so that all panels have one height
            ax.set_title(" ", pad=22)
        label_axis(ax.xaxis, column)
        # Every panel has the same scale, so that the effects can be compared.
        drawn = [
            *(c[1:] for c in self.curves),
            *self.lines,
            *(p.curves for p in self.partners if p),
        ]
        ax.update_datalim([(x[0], end(own)) for own in drawn for end in (np.min, np.max)])
        ax.autoscale_view(scalex=False)
        ax.set_ylabel(label_text(self.name))


def _partner(subject: Subject, j: int, x: Array) -> Partner | None:
    shares = {
        k: subject.interactions([j, k])[j, k] for k in subject.ranked[:MOST_SEARCHED] if k != j
    }
    k = max(shares, key=shares.__getitem__, default=None)
    if k is None or shares[k] < max(LEAST_INTERACTION, LEAST_PART * subject.effect(j)):
        return None
    values = levels(subject, k)
    curves = subject.predict(varied(varied(subject.typical, k, values), j, x))
    return Partner(subject.columns[k], values, curves.reshape(len(values), -1))


def levels(subject: Subject, j: int) -> Array:
    """A column's typical value, and then a low and a high one, or its commonest categories."""
    column, others = subject.columns[j], subject.columns[j].choices
    if others is None:
        others = np.nanquantile(
            np.r_[subject.rows[:, j], column.typical], [0.05, 0.95], method="nearest"
        )
    return np.array([*dict.fromkeys([column.typical, *others.tolist()])][:MOST_LEVELS])


@dataclass
class PairsDisplay(Panels):
    """Contours of the prediction over pairs of inputs, with the others at their typical values.

    Attributes
    ----------
    pairs : sequence of (Column, Column)
    grids : sequence of (ndarray, ndarray, ndarray)
        For each pair: the first input's values, the second's, and predictions as second by first.
    shares : sequence of float
        Of the prediction's variance, the part that is the pair's interaction.
    dots : sequence of ndarray
        For each pair, the rows of X that are marked.
    name : str
    typical : dict
        As in `EffectsDisplay`.
    """

    pairs: Sequence[tuple[Column, Column]]
    grids: Sequence[tuple[Array, Array, Array]]
    shares: Sequence[float]
    dots: Sequence[Array]
    name: str
    typical: dict[str, str]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        pairs: Sequence[tuple[Feature, Feature]] | None = None,
        *,
        X: Any = None,
        target: Key | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw for pairs of named or numbered columns, with a dot for some of the rows of X.

        The default is the pairs that interact most, and the two most relevant inputs with a range.
        """
        return cls._of(Subject.of(estimator, X).only(target), pairs).plot(ax)

    @classmethod
    def _of(cls, subject: Subject, pairs: Sequence[tuple[Feature, Feature]] | None) -> Self:
        chosen = _strongest(subject) if pairs is None else [*map(subject.positions, pairs)]
        if odd := [pair for pair in chosen if len(pair) != 2 or pair[0] == pair[1]]:
            names = [subject.columns[j].name for j in odd[0]]
            raise ValueError(f"pairs has {names}, but each must be two different columns")
        grids, table = [], np.empty((0, len(subject.columns)))
        if subject.table is not None:
            table = subject.table[np.random.default_rng(0).permutation(len(subject.table))[:N_DOTS]]
        for j, k in chosen:
            x, y = (steps(subject.columns[i], N_GRID) for i in (j, k))
            rows = varied(varied(subject.typical, k, y), j, x)
            grids.append((x, y, subject.predict(rows).reshape(len(y), len(x))))
        return cls(
            [(subject.columns[j], subject.columns[k]) for j, k in chosen],
            grids,
            [subject.interactions([j, k])[j, k] for j, k in chosen],
            [table[:, pair] for pair in chosen],
            output_name(subject),
            typical(subject),
        )

    def __len__(self) -> int:
        return len(self.pairs)

    def _footnote(self) -> str:
        return held_at(self.typical)

    def _draw_panel(self, k: int, ax: Any) -> None:
        (first, second), (x, y, z) = self.pairs[k], self.grids[k]
        x, y, dots = places(first, x), places(second, y), self.dots[k].T
        if first.choices is None and second.choices is None and np.ptp(z):
            surface = ax.contourf(x, y, z, 12, cmap="viridis")
            ax.contour(surface, colors="white", linewidths=0.4, alpha=0.6)
        else:  # there is nothing between two categories
            surface = ax.pcolormesh(x, y, z, shading="nearest", cmap="viridis")
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, dots.shape)
        spots = [
            places(column, values) + shift * (column.choices is not None)
            for column, values, shift in zip(self.pairs[k], dots, jitter, strict=True)
        ]
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # which the dots must not widen
        ax.scatter(*spots, s=7, color="white", edgecolors="black", linewidths=0.3, alpha=0.7)
        ax.figure.colorbar(
            surface, cax=ax.inset_axes([1.03, 0, 0.05, 1]), label=label_text(self.name)
        )
        share = f"{self.shares[k]:.0%}" if self.shares[k] >= 0.005 else "under 1%"
        ax.set_title(f"interaction: {share} of the variance", fontsize=9)
        label_axis(ax.xaxis, first)
        label_axis(ax.yaxis, second)


def _strongest(subject: Subject) -> list[list[int]]:
    shares = subject.interactions(searched := subject.ranked[:MOST_SEARCHED])
    pairs = [pair for pair, share in shares.items() if share >= LEAST_INTERACTION]
    ranges = [j for j in searched if subject.columns[j].choices is None]
    if len(main := ranges if ranges[1:] else searched) > 1:
        pairs = [*dict.fromkeys([*pairs[: MOST_PAIRS - 1], (main[0], main[1]), *pairs])]
    # A range goes along the x axis.
    ordered = (sorted(p, key=lambda j: subject.columns[j].choices is not None) for p in pairs)
    return list(ordered)[:MOST_PAIRS]


def varied(rows: Array, j: int, values: Array) -> Array:
    """Each row in turn, with each of the values in column j."""
    result = np.repeat(np.atleast_2d(rows), len(values), axis=0)
    result[:, j] = np.resize(values, len(result))
    return result


def typical(subject: Subject) -> dict[str, str]:
    columns = (subject.columns[j] for j in subject.ranked)
    return {column.name: value_text(column, column.typical) for column in columns}


def held_at(values: dict[str, str]) -> str:
    pairs = [f"{label_text(name)} = {label_text(value)}" for name, value in values.items()]
    rest = ", and the rest at typical values" * (len(pairs) > MOST_SEARCHED)
    return f"Inputs that a panel does not vary are at {', '.join(pairs[:MOST_SEARCHED])}{rest}."


def output_name(subject: Subject) -> str:
    return "probability of " * bool(subject.model.classes) + subject.model.outputs[0].name
