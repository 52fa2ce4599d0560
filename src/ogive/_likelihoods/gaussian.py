"""Normal noise, which gives least squares."""

from dataclasses import dataclass
from typing import ClassVar

from ogive import _core
from ogive._util.typing import Array

from .base import Likelihood, Terms


@dataclass(frozen=True)
class Gaussian(Likelihood):
    is_least_squares: ClassVar[bool] = True

    @property
    def core(self) -> _core.Likelihood:
        return _core.Gaussian()

    def terms(self, y: Array, f: Array, precisions: Array) -> Terms:
        return Terms(*self.core.terms(y, f, precisions))
