"""Student's t noise, under which a row far from the fit cannot pull the fit to itself."""

from dataclasses import dataclass

from ogive import _core
from ogive._util.typing import Array

from .base import Likelihood, Terms


@dataclass(frozen=True)
class Student(Likelihood):
    degrees_of_freedom: float = 3.0

    @property
    def core(self) -> _core.Likelihood:
        return _core.Student(self.degrees_of_freedom)

    def terms(self, y: Array, f: Array, precisions: Array) -> Terms:
        return Terms(*self.core.terms(y, f, precisions))

    def quantiles(self, levels: Array, degrees_of_freedom: float) -> Array:
        return super().quantiles(levels, min(degrees_of_freedom, self.degrees_of_freedom))
