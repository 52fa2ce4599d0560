"""Normal noise, which gives least squares."""

from dataclasses import dataclass
from typing import ClassVar

from ogive import _core

from .base import CoreLikelihood


@dataclass(frozen=True)
class Gaussian(CoreLikelihood):
    is_least_squares: ClassVar[bool] = True

    @property
    def core(self) -> _core.Likelihood:
        return _core.Gaussian()
