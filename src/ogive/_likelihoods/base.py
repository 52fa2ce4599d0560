"""What every likelihood provides. csrc/fit/likelihood.hpp says how the core fits one."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from ogive import _core
from ogive._util.typing import Array


class Terms(NamedTuple):
    """For each row, as functions of the member's output f."""

    costs: Array  # -log p(y | f), up to a constant and to -log(precision) / 2
    slopes: Array  # d cost / df
    weights: Array  # the curvature to step with: positive, and usually Fisher's information


class Likelihood(ABC):
    """The distribution of a target y, given a member's output f.

    A new one needs `terms`, and also `link` if f is not the mean itself.
    """

    link: ClassVar[str] = "identity"  # the activation that takes gain * f to the mean of y
    gain: ClassVar[float] = 1.0  # which lets f have about unit size, as the members' priors expect
    has_dispersion: ClassVar[bool] = True  # a noise level that is learned; if not, it is one
    is_least_squares: ClassVar[bool] = False

    @abstractmethod
    def terms(self, y: Array, f: Array, precisions: Array) -> Terms:
        """A row's precision is its weight over the dispersion."""

    def most_rounds(self, count: float) -> float:
        """Of the evidence loop, for so many observations."""
        return math.inf

    @property
    def core(self) -> _core.Likelihood:
        """The same for the core, which calls `terms` unless it has a version of its own."""
        return _core.CallbackLikelihood(self.terms)

    def quantiles(self, levels: Array, degrees_of_freedom: float) -> Array:
        """Those of a standardised error, before the fit's own errors are taken into account.

        The noise level was estimated with so many degrees of freedom.
        """
        from scipy.special import stdtrit

        return stdtrit(degrees_of_freedom, levels)


class CoreLikelihood(Likelihood):
    """One whose terms the core computes. It needs only `core`."""

    def terms(self, y: Array, f: Array, precisions: Array) -> Terms:
        return Terms(*self.core.terms(y, f, precisions))
