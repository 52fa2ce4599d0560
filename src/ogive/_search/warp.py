"""A monotone change of a target's scale, under which a Gaussian process may suit it better."""

from typing import NamedTuple

import numpy as np

from ogive._util.typing import Array


def bent(t: Array, bend: float) -> tuple[Array, Array]:
    """log(1 + (e^bend - 1) t) / bend, which keeps 0 and 1 in place, and its slope.

    A positive bend spreads out the low values, as a logarithm does, and a negative one the high.
    """
    if abs(bend) < 1e-12:
        return t, np.ones_like(t)
    rate = np.expm1(bend)
    return np.log1p(rate * t) / bend, rate / bend / (1 + rate * t)


class Warp(NamedTuple):
    """From a target's values to standardised ones. Beyond the data it goes on as a line."""

    low: float
    span: float
    bend: float = 0.0
    centre: float = 0.0
    scale: float = 1.0

    def __call__(self, y: Array | float) -> Array:
        t = (np.asarray(y, float) - self.low) / self.span
        values, slopes = bent(inside := t.clip(0, 1), self.bend)
        return (values + slopes * (t - inside) - self.centre) / self.scale

    def inverse(self, z: Array) -> Array:
        values = z * self.scale + self.centre
        inside = values.clip(0, 1)
        t = np.expm1(self.bend * inside) / np.expm1(self.bend) if self.bend else inside
        return self.low + self.span * (t + (values - inside) / bent(t, self.bend)[1])
