"""A member for cycles and short waves, whose frequencies start from peaks of the periodogram."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy import fft

from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array

from .sharp_features import Seed, SeededSum

OVERSAMPLING = 3  # frequencies for each whole number of cycles over an input's range
BINS_PER_CYCLE = 4  # at the highest frequency


@dataclass(frozen=True, kw_only=True)
class Cycles(SeededSum):
    """A wave runs along one input or, if there are few inputs, obliquely along two."""

    noun: ClassVar[str] = "cycle"

    most_cycles: tuple[int, int] = (600, 10)  # over an input's range, along one and along two
    most_paired_inputs: int = 4
    least_cycles: float = 1.6  # slower waves are left to the other members

    def search(self, inputs: Array, residuals: Array) -> Seed | None:
        spans, d = np.ptp(inputs, axis=1), len(inputs)
        shares = (inputs - inputs.min(axis=1, keepdims=True)) / np.maximum(spans, 1e-300)[:, None]
        # Nyquist's limit: a higher frequency looks like a lower one on evenly spaced values.
        limits = np.count_nonzero(np.diff(np.sort(inputs), axis=1), axis=1) // 2
        axes: list[tuple[int, ...]] = [(j,) for j in np.flatnonzero(limits > 3).tolist()]
        if d <= self.most_paired_inputs:
            axes += combinations([j for (j,) in axes], 2)
        best: tuple[float, tuple[int, ...], Array, float] | None = None
        for own in axes:
            most = min(limits[list(own)].min(), self.most_cycles[len(own) - 1])
            power, cycles = self._peak(shares[list(own)], residuals, most)
            price = np.log(len(axes) * (2 * most) ** len(own)) + 2.0
            merit = power / (residuals @ residuals + 1e-300) - price
            if best is None or merit > best[0]:
                best = merit, own, cycles, price
        if best is None:
            return None
        _, own, cycles, price = best
        x = inputs[list(own)]
        frequencies = _refined(2 * np.pi * cycles / spans[list(own)], x, residuals)
        phases = frequencies @ x
        return Seed(
            np.array([np.sin(phases), np.cos(phases)]), price, partial(_add, own, frequencies)
        )

    def _peak(self, shares: Array, residuals: Array, most: int) -> tuple[float, Array]:
        """The periodogram's greatest power, and the cycles along each input at which it lies."""
        k, n_bins = len(shares), BINS_PER_CYCLE * most
        shape = (fft.next_fast_len(OVERSAMPLING * n_bins, real=True),) * k
        cells = np.ravel_multi_index(tuple(np.rint(shares * n_bins).astype(int)), shape)
        binned = np.bincount(cells, residuals, shape[0] ** k).reshape(shape)
        top = most * shape[0] // n_bins
        steps, cycles, is_fast = _frequencies(k, top, n_bins / shape[0], self.least_cycles)
        spectrum = fft.rfftn(binned)[steps]
        power = (spectrum.real**2 + spectrum.imag**2).ravel() * is_fast
        return power.max(), cycles[:, power.argmax()]


@lru_cache(16)
def _frequencies(k: int, top: int, step: float, least: float) -> tuple[Any, Array, Array]:
    """An index of a k-dimensional real FFT, the cycles there, and whether those are enough."""
    steps = [np.arange(-top, top + 1)] * (k - 1) + [np.arange(top + 1)]
    cycles = np.array(np.meshgrid(*steps, indexing="ij")).reshape(k, -1) * step
    return np.ix_(*steps), cycles, np.linalg.norm(cycles, axis=0) >= least


def _refined(frequencies: Array, x: Array, residuals: Array) -> Array:
    """By Gauss-Newton steps, so that what is left of this wave is not found again."""
    for _ in range(2):
        waves = np.array([np.sin(frequencies @ x), np.cos(frequencies @ x)])
        sine, cosine = waves @ residuals * 2 / len(residuals)
        slopes = (sine * waves[1] - cosine * waves[0]) * x
        steps = np.linalg.lstsq(np.r_[slopes, waves].T, residuals)[0][: len(x)]
        frequencies = frequencies + steps.clip(-1 / np.ptp(x, axis=1), 1 / np.ptp(x, axis=1))
    return frequencies


def _add(
    axes: tuple[int, ...],
    frequencies: Array,
    builder: Builder,
    inputs: list[int],
    coefficients: Array,
) -> tuple[int, float]:
    sine, cosine = coefficients
    sources = [ONE, *(inputs[j] for j in axes)]
    return builder.add("sine", sources, [np.arctan2(cosine, sine), *frequencies])[0], np.hypot(
        sine, cosine
    )
