"""What makes a model of a deterministic simulator pass through its runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive._network.graph import Builder, Graph
from ogive._util.typing import Array

MOST_RUNS = 4000
JITTER = 1e-11  # on the kernel's diagonal


@dataclass(frozen=True, eq=False)
class Interpolant:
    """Kriging of the members' residuals. The graphs read the model's numeric array."""

    runs: Array
    kernels: Graph  # the correlation with each run
    coefficients: Array  # on those
    waves: Graph  # random Fourier features of the residuals' process, in the target's units

    def add(self, builder: Builder, inputs: list[int]) -> list[int]:
        """Add it as layers, and give its value."""
        return builder.add("identity", builder.graft(self.kernels, inputs), self.coefficients)

    def solve(self, values: Array) -> Array:
        """The coefficients that interpolate values at the runs."""
        from scipy.linalg import cho_solve

        return cho_solve((self._factor, True), values)

    @cached_property
    def _factor(self) -> Array:
        return cholesky(self.kernels(self.runs))


def cholesky(correlations: Array) -> Array:
    n = len(correlations)
    return np.linalg.cholesky(correlations + JITTER * max(n / 100, 1) * np.eye(n))
