"""Student's t noise, under which a row far from the fit cannot pull the fit to itself."""

from dataclasses import dataclass

from ogive import _core
from ogive._util.typing import Array

from .base import CoreLikelihood


@dataclass(frozen=True)
class Student(CoreLikelihood):
    degrees_of_freedom: float = 3.0

    @property
    def core(self) -> _core.Likelihood:
        return _core.Student(self.degrees_of_freedom)

    def quantiles(self, levels: Array, degrees_of_freedom: float) -> Array:
        return super().quantiles(levels, min(degrees_of_freedom, self.degrees_of_freedom))
