"""Resuming a fit after a few rows have changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive._data.rows import Rows
from ogive._data.units import Units
from ogive._likelihoods.base import Likelihood
from ogive._network.graph import Graph
from ogive._util.typing import Array

from .efforts import Effort
from .link_scale import LinkedScale
from .stages import Job


@dataclass(frozen=True)
class Warm:
    """What a later fit to nearly the same rows resumes from."""

    effort: Effort
    units: Units
    jobs: Sequence[Job]
    has_held_out: bool  # whether members with no evidence had a say; they start afresh
    n_rows: int  # at the last fresh start
    reads: Array  # of the heaviest member
    graph: Graph  # from those to the standardised target
    error: float  # its mean squared residual
    link_scale: LinkedScale | None
    likelihood: Likelihood

    def suits(self, rows: Rows, most_drift: float = 1.5, small_error: float = 1e-3) -> bool:
        """Whether neither the number of rows nor the size of the residuals has changed much."""
        units, growth = self.units, len(rows.y) / self.n_rows
        if not (len(units.basis.kind) and 1 / most_drift <= growth <= most_drift):
            return False
        with np.errstate(all="ignore"):
            residuals = units.standard(rows.y) - units.predict(self.reads, self.graph, rows.X)
            return bool(np.mean(residuals**2) < most_drift**2 * self.error + small_error)
