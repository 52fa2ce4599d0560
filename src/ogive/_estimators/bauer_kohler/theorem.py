"""Theorem 1 of Bauer and Kohler (2019)."""

import math
from typing import NamedTuple

from ogive._util import checks


class TheoremChoice(NamedTuple):
    """The theorem's number of units, and how fast the error then falls."""

    n_units: int
    exponent: float  # the squared error falls as n_rows ** -exponent, up to log(n_rows) ** 3
    rate: float  # n_rows ** -exponent
    bound: float  # log(n_rows) ** 3 * rate, which bounds the risk up to a constant


def theorem_choice(
    n_rows: int, smoothness: float, order: int, constant: float = 1.0
) -> TheoremChoice:
    """Theorem 1's choice for a hierarchical interaction model.

    With smoothness p and order d*, it takes ``ceil(constant * n ** (d* / (2p + d*)))`` units, and
    the expected squared error is of order ``log(n) ** 3 * n ** (-2p / (2p + d*))``, however
    many inputs there are. The theorem asks only that `constant` be large enough.
    """
    n_rows, order = checks.integer(n_rows, "n_rows", 1), checks.integer(order, "order", 1)
    twice = 2 * checks.positive(smoothness, "smoothness")
    exponent = twice / (twice + order)
    units = checks.positive(constant, "constant") * n_rows ** (order / (twice + order))
    rate = n_rows**-exponent
    # Rounding must not push an exact whole number up to the next.
    return TheoremChoice(
        math.ceil(units * (1 - 1e-12)), exponent, rate, math.log(n_rows) ** 3 * rate
    )
