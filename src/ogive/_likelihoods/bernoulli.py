"""Pass or fail, and shares, whose mean is the logistic function of a member's output."""

from dataclasses import dataclass
from typing import ClassVar

from ogive import _core

from .base import CoreLikelihood


@dataclass(frozen=True)
class Bernoulli(CoreLikelihood):
    """The variance is dispersion m (1 - m). A share has a dispersion below one."""

    link: ClassVar[str] = "logistic"
    gain: ClassVar[float] = 3.0
    has_dispersion: ClassVar[bool] = False

    dispersion: float = 1.0

    @property
    def core(self) -> _core.Likelihood:
        return _core.Bernoulli(self.gain, self.dispersion)
