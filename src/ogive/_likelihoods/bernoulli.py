"""Pass or fail, and shares, whose mean is the logistic function of a member's output."""

import math
from dataclasses import dataclass
from typing import ClassVar

from ogive import _core

from .base import CoreLikelihood


@dataclass(frozen=True)
class Bernoulli(CoreLikelihood):
    """The variance is dispersion m (1 - m). A share has a dispersion below one.

    A network that separates the two outcomes loses its curvature. Laplace's approximation then
    flatters it, and each round of the evidence loop widens its prior further. So for a pass or a
    fail the default dispersion is above the true value of one, and the rounds are few.
    """

    link: ClassVar[str] = "logistic"
    gain: ClassVar[float] = 2.0
    has_dispersion: ClassVar[bool] = False

    dispersion: float = 1.4

    def most_rounds(self, count: float) -> float:
        return 4 + count / 100 if self.dispersion >= 1 else math.inf

    @property
    def core(self) -> _core.Likelihood:
        return _core.Bernoulli(self.gain, self.dispersion)
