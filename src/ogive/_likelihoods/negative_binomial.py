"""Counts, whose mean is the exponential of a member's output."""

from dataclasses import dataclass
from typing import ClassVar

from ogive import _core

from .base import CoreLikelihood


@dataclass(frozen=True)
class NegativeBinomial(CoreLikelihood):
    """The variance is m + alpha m^2. With an alpha of zero, this is Poisson's distribution."""

    link: ClassVar[str] = "exp"
    has_dispersion: ClassVar[bool] = False

    alpha: float = 0.0

    @property
    def core(self) -> _core.Likelihood:
        return _core.NegativeBinomial(self.gain, self.alpha)
