"""The default estimate: fit members that differ in structure, and average them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._data.rows import Rows
from ogive._data.units import Units, plain_units
from ogive._network.graph import Graph
from ogive._tables.columns import Column
from ogive._util.runner import Runner
from ogive._util.typing import Array

from .assembly import Limits, Outcome, usual_limits
from .efforts import Effort
from .outliers import gross_errors, wild_rows
from .stages import Job, Stages

# There is no warm start if the number of rows or the size of the residuals has grown by more than
# this factor, unless the squared residuals are still a small share of the target's variance.
MAX_DRIFT, SMALL_ERROR = 1.5, 1e-3
# On this many rows or more, a two-valued target levels off, from this share inside its values.
PROBABILITY_ROWS, PROBABILITY_MARGIN = 12, 0.04


@dataclass(frozen=True)
class Warm:
    """What a later fit to nearly the same rows resumes from."""

    effort: Effort
    units: Units
    jobs: Sequence[Job]
    has_held_out: bool  # whether members with no evidence had a say; they start afresh
    n_rows: int  # at the last fresh start
    reads: Array  # of the heaviest member
    graph: Graph
    error: float  # its mean squared residual

    def suits(self, rows: Rows) -> bool:
        units, growth = self.units, len(rows.y) / self.n_rows
        if not (len(units.basis.kind) and 1 / MAX_DRIFT <= growth <= MAX_DRIFT):
            return False
        with np.errstate(all="ignore"):
            residuals = units.standard(rows.y) - units.predict(self.reads, self.graph, rows.X)
            return bool(np.mean(residuals**2) < MAX_DRIFT**2 * self.error + SMALL_ERROR)


def fit_ensemble(
    name: str,
    rows: Rows,
    columns: Sequence[Column],
    effort: Effort,
    runner: Runner,
    rng: np.random.Generator,
    warm: Warm | None,
) -> Outcome:
    """One target's fit, from its rows to its Target."""
    given = rows.position >= 0
    rows = rows.without(wild_rows(rows.X))
    units = _units(rows, columns, effort)
    errors = gross_errors(rows, units, effort.first_rows, runner, rng)
    if errors.any():
        rows = rows.without(errors)
        units = _units(rows, columns, effort)

    warm = warm if warm and warm.effort is effort and warm.suits(rows) else None
    units, n_rows = (warm.units, warm.n_rows) if warm else (units, len(rows.y))
    stages = Stages(rows, units, effort, runner, rng)
    trials = stages.trials() if not warm or warm.has_held_out else None
    results, weights = stages.averaged(stages.resuming(warm.jobs) if warm else stages.afresh())
    sample = stages.stored
    fits = [fit.on(sample) for fit in results.fits]
    if trials:
        fits, weights = stages.stacked(fits, weights, trials)
    finished = not runner.should_stop()
    limits = _limits(rows.y)
    target = effort.assembly(name, units, sample, fits, weights, limits, rng, runner.threads)

    best, has_held_out = fits[0], any(fit.evidence is None for fit in fits)
    error = float(np.mean((best.fitted - sample.y) ** 2))
    onward = Warm(effort, units, results.jobs, has_held_out, n_rows, best.reads, best.graph, error)
    attributes = {
        "outliers_": np.flatnonzero(given & (rows.position < 0)),
        "_warm": onward if finished else None,
    }
    return Outcome(target, attributes)


def _units(rows: Rows, columns: Sequence[Column], effort: Effort) -> Units:
    units = plain_units(rows, columns)
    if not units.scaling.labels:
        return units
    features, n = effort.features, len(rows.y)
    if effort.largeness(n) == 1:  # only members that such a table does not try would read these
        features = replace(features, n_fine_cosines=0)
    basis = features.basis(units.scaling(rows.X[: features.measured_rows]), units.scaling.ends, n)
    return replace(units, basis=basis, centre=float(np.median(rows.y)))


def _limits(y: Array) -> Limits:
    low, high = float(y.min()), float(y.max())
    if len(y) < PROBABILITY_ROWS or not np.all((y == low) | (y == high)):
        return usual_limits(y)
    inset = PROBABILITY_MARGIN * min(np.mean(y == low), np.mean(y == high)) * (high - low)
    return Limits((low + inset, high - inset), 2 * inset / (high - low - 2 * inset or 1.0))
