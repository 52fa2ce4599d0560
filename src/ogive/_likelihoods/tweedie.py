"""Amounts that are positive or exactly zero, whose mean is the exponential of a member's output."""

from dataclasses import dataclass
from typing import ClassVar

from ogive import _core

from .base import CoreLikelihood


@dataclass(frozen=True)
class Tweedie(CoreLikelihood):
    """The variance is dispersion m^power, for a power strictly between 1 and 2."""

    link: ClassVar[str] = "exp"
    has_dispersion: ClassVar[bool] = False

    dispersion: float = 1.0
    power: float = 1.5

    @property
    def core(self) -> _core.Likelihood:
        return _core.Tweedie(self.gain, self.dispersion, self.power)
