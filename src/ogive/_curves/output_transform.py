"""The scale on which curves are closest to sums of a few shapes: their link, and their weights."""

from typing import NamedTuple, Self

import numpy as np

from ogive._util.typing import Array

from .kernel_ridge import KernelRidge

SHIFTS = (0.0, 0.01, 0.1)  # that are tried for a logarithm, as shares of the largest value
LOG_GAIN = 0.8  # the pilot's error must fall to this share, for a logarithm to be taken
LEAST_WEIGHT = 0.1  # of an output in small units, beside a typical one
MOST_KURTOSIS = 20.0  # beyond which a small output is the tail of a peak, and not in small units


class OutputTransform(NamedTuple):
    """scores = weights * (link(Y) - centres), where the link is log(Y + shift), or else Y."""

    shift: float | None
    centres: Array
    weights: Array

    @classmethod
    def of(cls, Y: Array, pilot: KernelRidge, rows: Array, outputs: Array) -> Self:
        """The link is chosen on the pilot's rows, and on some of the outputs."""
        weights = _weights(Y)
        shift = _best_shift(Y[rows][:, outputs], weights[outputs], pilot, Y.min(), Y.max())
        if shift is None:
            return cls(None, Y.mean(axis=0), weights)
        # An error in a logarithm counts in proportion to the value.
        sizes = np.sqrt(np.mean((weights * (Y + shift)) ** 2, axis=0))
        return cls(shift, np.log(Y + shift).mean(axis=0), sizes)

    def linked(self, Y: Array) -> Array:
        return Y if self.shift is None else np.log(Y + self.shift)

    def slopes(self, Y: Array) -> Array:
        """Of the link."""
        return np.ones(Y.shape) if self.shift is None else 1 / (Y + self.shift)

    def scores(self, Y: Array) -> Array:
        return self.weights * (self.linked(Y) - self.centres)


def spreads(Y: Array) -> Array:
    """Each column's standard deviation, which does not overflow."""
    sizes = np.abs(Y).max(axis=0).clip(1e-300)
    return sizes * (Y / sizes).std(axis=0)


def is_steady(Y: Array) -> Array:
    """Whether each column's spread comes from many rows, and not from a few."""
    return np.mean(((Y - Y.mean(axis=0)) / spreads(Y).clip(1e-300)) ** 4, axis=0) < MOST_KURTOSIS


def _weights(Y: Array) -> Array:
    """Outputs count alike in their own units, unless that would leave some with no say."""
    stds = spreads(Y)
    varies = stds > 1e-13 * np.abs(Y).max(axis=0) + 1e-290
    if not varies.any():
        return np.zeros(len(stds))
    stds = np.where(varies, stds, np.inf)
    typical = stds[varies].max() * np.sqrt(np.mean((stds[varies] / stds[varies].max()) ** 2))
    return varies * np.maximum(1 / typical, is_steady(Y) * LEAST_WEIGHT / stds)


def _best_shift(
    Y: Array, weights: Array, pilot: KernelRidge, low: float, high: float
) -> float | None:
    best, least = None, LOG_GAIN * np.linalg.norm(pilot.residuals(weights * Y))
    for shift in (share * high for share in SHIFTS if low >= 0 and low + share * high > 0):
        ratios = np.expm1(-pilot.residuals(np.log(Y + shift)).clip(-30, 30))
        if (error := np.linalg.norm(weights * (Y + shift) * ratios)) < least:
            best, least = float(shift), error
    return best
