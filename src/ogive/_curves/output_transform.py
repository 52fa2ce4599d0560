"""The scale on which curves are closest to sums of a few shapes: their link, and their weights."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ogive._util.typing import Array

from .kernel_ridge import KernelRidge
from .row_weights import spreads

SHIFTS = (0.0, 0.01, 0.1)  # that are tried for a logarithm, as shares of the largest value
LOG_GAIN = 0.8  # the pilot's error must fall to this share, for a logarithm to be taken
LEAST_WEIGHT = 0.1  # of an output in small units, beside a typical one
MOST_KURTOSIS = 20.0  # beyond which a small output is the tail of a peak, and not in small units
# Zero is a floor if, at some output, this share of the rows have 0 <= y < NEAR_ZERO * std(y).
FLOOR_SHARE, NEAR_ZERO = 0.1, 0.01


class OutputTransform(NamedTuple):
    """scores = weights * (link(Y) - centres), where the link is log(Y + shift), or else Y."""

    shift: float | None
    centres: Array
    weights: Array

    @classmethod
    def of(
        cls, Y: Array, row_weights: Array, pilot: KernelRidge, rows: Array, outputs: Array
    ) -> Self:
        """The link is chosen on the pilot's rows, and on some of the outputs."""
        weights, mean = _weights(Y, row_weights), partial(np.average, axis=0, weights=row_weights)
        low, high = Y.min(), np.max(row_weights * Y.max(axis=1))
        shift = _best_shift(Y[rows][:, outputs], weights[outputs], pilot, low, high)
        if shift is None:
            return cls(None, mean(Y), weights)
        # An error in a logarithm counts in proportion to the value.
        sizes = np.sqrt(mean((weights * (Y + shift)) ** 2))
        return cls(shift, mean(np.log(Y + shift)), sizes)

    def linked(self, Y: Array) -> Array:
        return Y if self.shift is None else np.log(Y + self.shift)

    def slopes(self, Y: Array) -> Array:
        """Of the link."""
        return np.ones(Y.shape) if self.shift is None else 1 / (Y + self.shift)

    def scores(self, Y: Array) -> Array:
        return self.weights * (self.linked(Y) - self.centres)


def is_steady(Y: Array, row_weights: Array) -> Array:
    """Whether each column's spread comes from many rows, and not from a few."""
    mean = partial(np.average, axis=0, weights=row_weights)
    return np.asarray(
        mean(((Y - mean(Y)) / spreads(Y, row_weights).clip(1e-300)) ** 4) < MOST_KURTOSIS
    )


def stops_at_zero(Y: Array, row_weights: Array) -> bool:
    """Whether zero is a floor: no curve passes it, though at some output many come down to it."""
    near = (NEAR_ZERO * spreads(Y, row_weights) > Y) & Y.any(axis=1, keepdims=True)
    return bool(
        Y.min() >= 0 and np.max(row_weights @ near) >= max(FLOOR_SHARE * row_weights.sum(), 3)
    )


def _weights(Y: Array, row_weights: Array) -> Array:
    """Outputs count alike in their own units, unless that would leave some with no say."""
    stds = spreads(Y, row_weights)
    varies = stds > 1e-13 * np.abs(Y).max(axis=0) + 1e-290
    if not varies.any():
        return np.zeros(len(stds))
    stds = np.where(varies, stds, np.inf)
    typical = stds[varies].max() * np.sqrt(np.mean((stds[varies] / stds[varies].max()) ** 2))
    return varies * np.maximum(1 / typical, is_steady(Y, row_weights) * LEAST_WEIGHT / stds)


def _best_shift(
    Y: Array, weights: Array, pilot: KernelRidge, low: float, high: float
) -> float | None:
    best, least = None, LOG_GAIN * np.linalg.norm(pilot.roots * pilot.residuals(weights * Y))
    for shift in (share * high for share in SHIFTS if low >= 0 and low + share * high > 0):
        ratios = np.expm1(-pilot.residuals(np.log(Y + shift)).clip(-30, 30))
        if (error := np.linalg.norm(pilot.roots * weights * (Y + shift) * ratios)) < least:
            best, least = float(shift), error
    return best
