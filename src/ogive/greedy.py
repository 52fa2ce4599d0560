"""What a `GreedyRegressor` reports: its terms in the data's units, and Barron's bounds."""

import math
from dataclasses import dataclass

import numpy as np

from ogive._util.typing import Array

__all__ = ["Bounds", "Factor", "Term"]

_FORMULAS = {"cosine": "cos({})", "hinge": "max({}, 0)", "power": "({})"}


@dataclass(frozen=True)
class Factor:
    """``gain * function(intercept + sum of slope * input) ** exponent``.

    Attributes
    ----------
    function : {"step", "sign", "logistic", "tanh", "cosine", "hinge", "power"}
        "power" is the identity, "hinge" is max(z, 0), and "step" is 1 where z > 0.
    intercept : float
    slopes : dict
        By column name. A category or a missing value is an indicator, such as "[colour = red]".
    exponent, gain : float
    """

    function: str
    intercept: float
    slopes: dict[str, float]
    exponent: float = 1.0
    gain: float = 1.0

    def __str__(self) -> str:
        parts = [f"{slope:+.4g} {name}" for name, slope in self.slopes.items()]
        text = _FORMULAS.get(self.function, self.function + "({})")
        text = text.format(" ".join([f"{self.intercept:.4g}", *parts]))
        text = text if self.gain == 1 else f"{self.gain:.4g} {text}"
        return text if self.exponent == 1 else f"{text}^{self.exponent:.4g}"


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of factors. The product's norm on the data is at most one."""

    coefficient: float
    factors: tuple[Factor, ...]

    def __str__(self) -> str:
        return " * ".join([f"{self.coefficient:+.4g}", *map(str, self.factors)])


@dataclass(frozen=True)
class Bounds:
    """The bounds on Barron's slides, evaluated for a fit, in the target's squared units.

    They assume independent rows, noise with Bernstein's moment conditions, and a search that
    finds the best term. They take the fit's own variation for that of the true function, and
    the penalty's constant for the c of the theory. So they guide, and do not guarantee.

    Attributes
    ----------
    variation : float
        V, the sum of the sizes of the coefficients.
    noise_variance : float
    constant : float
        c, which is `penalty` times the noise variance.
    dimension : float
        d, the parameters in one term.
    n_rows : float
    penalised : bool
        Whether the penalised criterion chose the number of terms, as with ``n_terms="auto"``.
        Choosing it from the data doubles the constant in `risk`.
    """

    variation: float
    noise_variance: float
    constant: float
    dimension: float
    n_rows: float
    penalised: bool = False

    def approximation(self, n_terms: int | Array) -> Array:
        """V^2 / m: the squared distance from the function to its greedy m-term approximation."""
        return self.variation**2 / np.asarray(n_terms)

    def training_error(self, n_terms: int | Array) -> Array:
        """noise + 2 V^2 / m: the mean squared error on the sample."""
        return self.noise_variance + 2 * self.approximation(n_terms)

    def risk(self, n_terms: int | Array) -> Array:
        """A bound on the expected squared distance from the estimate to the function.

        For a fit of m terms, fixed in advance, it is V^2 / m + c m d log(n) / n. For a `penalised`
        fit it is V^2 / m + 2 c m d log(n) / n, which holds for every m, whatever number of terms
        was chosen. So that fit's best bound is ``risk(best_n_terms)``.
        """
        return self.approximation(n_terms) + self._cost_per_term * np.asarray(n_terms)

    @property
    def best_n_terms(self) -> int:
        """The number of terms that minimises `risk`."""
        below = max(math.floor(self.variation / math.sqrt(self._cost_per_term or math.inf)), 1)
        return min(below, below + 1, key=self.risk)

    @property
    def _cost_per_term(self) -> float:
        constant = 2 * self.constant if self.penalised else self.constant
        return constant * self.dimension * math.log(self.n_rows) / self.n_rows
