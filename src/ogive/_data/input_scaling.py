"""From a model's numeric array to standardised inputs, as layers, so that exports include it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._network.graph import ONE, Builder, Graph
from ogive._tables.columns import UNSEEN, Column
from ogive._util.typing import Array

FAR = 1e4  # standard deviations, past which an input levels off so that nothing can overflow
ROUNDING = 16 * np.finfo(float).eps  # a column is constant if its relative range is below this
# Standardised values are rounded to this, so that a change of units gives the very same fit.
GRID = 2.0**-28


@dataclass(frozen=True)
class Scaling:
    """Standardised inputs: one per varying number, category and column with missing values."""

    graph: Graph
    origin: Array  # each one's column
    labels: list[str]
    centres: Array  # each one is (value - centre) / scale, where an indicator's value is 0 or 1
    scales: Array
    ends: Array  # of shape (2, n_inputs): their least and greatest values, or their column's own

    def __call__(self, X: Array, threads: int = 1) -> Array:
        return rounded(self.graph(X, threads)) if self.labels else np.empty((len(X), 0))


def rounded(values: Array) -> Array:
    """Round to GRID in place."""
    values /= GRID
    np.rint(values, out=values)
    values *= GRID
    return values


def centre_and_scale(values: Array) -> tuple[float, float]:
    """The mean and the standard deviation, without overflow. The latter is 0 for a constant."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    size = max(-low, high)
    if high - low <= ROUNDING * size or size < 1e-290:
        return low, 0.0
    unit = values / size
    mean = unit.sum() / len(unit)
    unit -= mean
    return float(mean * size), float(np.sqrt(unit @ unit / len(unit)) * size)


def bulk_of(x: Array, most_gap: float = 4.0) -> Array:
    """Sorted values, without any distant ones.

    A distant value lies in the lowest or highest quarter, past an empty stretch that is `most_gap`
    times as long as the range of the values inside it.
    """
    if (n := len(x)) < 12:
        return x
    quarter, x16 = n // 4, x / 16  # which cannot overflow
    low, first, third, high = x16[[0, quarter, n - 1 - quarter, -1]].tolist()
    if max(first - low, high - third) / most_gap <= third - first:  # no stretch is that long
        return x
    n_distant = []
    for side in -x16[::-1], x16:
        outer = side[n - 1 - quarter :]
        inside = outer[:-1] - side[quarter]
        (apart,) = np.nonzero((np.diff(outer) / most_gap > inside) & (inside > 0))
        n_distant.append(quarter - apart[0] if len(apart) else 0)
    return x[n_distant[0] : n - n_distant[1]]


def make_scaling(X: Array, columns: Sequence[Column]) -> Scaling:
    """A missing value is filled with the mean, and has an indicator if the data had several."""
    builder, outputs, described = Builder(len(columns)), [], []

    def emit(
        values: list[int], label: str, centre: float, scale: float, ends: Any = (0, 1)
    ) -> None:
        low, high = (
            min(max(end / 2 - centre / 2, -FAR * scale), FAR * scale) / (scale / 2) for end in ends
        )
        outputs.extend(values)
        described.append((source - 1, label, centre, scale, low, high))

    for source, x, column in zip(builder.inputs, X.T, columns, strict=True):
        known = x[~np.isnan(x)]
        if column.categories is None:
            # Distant values would set a scale on which all the others look equal.
            known.sort()
            centre, scale = centre_and_scale(bulk_of(known))
            if scale:
                weights = [-centre / scale / FAR, 1 / scale / FAR]
                bounded = builder.add("limit", [ONE, source], weights, 1.0)
                filled = builder.add("fill", bounded, FAR)
                ends = [column.low, column.high] if column.has_range else known[[0, -1]].tolist()
                emit(filled, column.name, centre, scale, ends)
        elif len(coded := known[known != UNSEEN]):
            codes, counts = np.unique(coded, return_counts=True)
            matches = builder.add("match", [ONE, source], np.c_[-codes, np.ones(len(codes))])
            shares = counts / len(coded)
            for k in range(len(codes) if len(codes) > 2 else len(codes) - 1):
                scale = np.sqrt(shares[k] * (1 - shares[k]))
                weights = ((np.arange(len(codes)) == k) - shares[k]) / scale
                label = f"[{column.name} = {column.categories[int(codes[k])]}]"
                emit(builder.add("identity", matches, weights), label, shares[k], scale)
        if len(known) and len(x) - len(known) > 1:
            share = 1 - len(known) / len(x)
            scale = np.sqrt(share * (1 - share))
            missing = builder.add("is_missing", [source], 1.0)
            indicator = builder.add("identity", [ONE, *missing], [-share / scale, 1 / scale])
            emit(indicator, f"[{column.name} is missing]", share, scale)
    origin, labels, centres, scales, *ends = zip(*described, strict=True) if described else [()] * 6
    graph = builder.build(outputs or [ONE])
    return Scaling(
        graph,
        np.array(origin, int),
        list(labels),
        np.array(centres),
        np.array(scales),
        rounded(np.array(ends)),
    )
