"""What is known about fitted members before they are weighed, as inputs for the weighing rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ogive._data.sample import Sample
from ogive._members.protocol import Fit
from ogive._util.typing import Array

from .leave_one_out import left_out_outputs

N_ROWS = 1500  # on which leave-one-out errors are compared


@dataclass(frozen=True)
class Diagnostics:
    """Each array has an entry for each member, or a row and a column for each."""

    kinds: list[str]  # their names without numbers
    count: float  # observations
    n_inputs: int
    pure_error: tuple[float, float, float]
    evidence: Array  # NaN where there is none
    noise: Array
    n_weights: Array
    n_determined: Array
    n_chosen: Array
    unevenness: Array
    training_error: Array
    absolute_error: Array  # of the leave-one-out residuals
    # Mean products of the leave-one-out residuals, and of the outputs at each sort of probe.
    left_out: Array
    between_rows: Array
    among_rows: Array
    unit: float = 1.0  # of all these errors, on the scale of the members' outputs

    @classmethod
    def of(cls, fits: Sequence[Fit], sample: Sample) -> "Diagnostics":
        rows = sample.head(N_ROWS)
        is_linked = sample.likelihood.link != "identity"
        residuals, left_out, noise, unit = (_deviances if is_linked else _residuals)(fits, rows)
        outputs = np.array([fit.graph(sample.probes[:, fit.reads])[:, 0] for fit in fits])
        reach = 3 * np.ptp(np.median([f.fitted for f in fits], axis=0) if is_linked else sample.y)
        outputs = np.fmin(np.fmax(outputs, -reach), reach)  # an overflow is as far off as can be
        outputs -= np.sort(outputs, axis=0)[len(fits) // 2]  # only differences matter
        between, among = (outputs / unit).reshape(len(fits), 2, -1).swapaxes(0, 1)
        return cls(
            kinds=[_kind(fit.name) for fit in fits],
            count=sample.count,
            n_inputs=sample.n_inputs,
            pure_error=sample.pure_error,
            evidence=np.array([fit.evidence for fit in fits], float),
            noise=noise,
            n_weights=np.array([fit.posterior.dimension for fit in fits]),
            n_determined=np.array([fit.n_determined for fit in fits]),
            n_chosen=np.array([fit.n_chosen for fit in fits]),
            unevenness=np.array([fit.unevenness for fit in fits]),
            training_error=np.mean(residuals**2, axis=1),
            absolute_error=np.abs(left_out).mean(axis=1),
            left_out=_mean_products(left_out),
            between_rows=_mean_products(between),
            among_rows=_mean_products(among),
            unit=unit,
        )


def _residuals(fits: Sequence[Fit], rows: Sample) -> tuple[Array, Array, Array, float]:
    """Each fit's residuals, its leave-one-out residuals and its noise; and their unit."""
    residuals = np.array([rows.residuals(fit.fitted[:N_ROWS]) for fit in fits])
    leverages = np.clip([fit.leverages[:N_ROWS] for fit in fits], 0, 0.999)
    return residuals, residuals / (1 - leverages), np.array([fit.noise for fit in fits]), 1.0


def _deviances(fits: Sequence[Fit], rows: Sample) -> tuple[Array, Array, Array, float]:
    """The same from deviance residuals, scaled so that those of a constant have unit size."""
    n = len(rows.y)

    def roots(outputs: Array) -> Array:
        costs, slopes, _ = rows.terms(slice(n), outputs)
        return -np.sign(slopes) * np.sqrt(2 * costs.clip(0, 1e6))

    null = max(float(np.mean(roots(np.zeros(n)) ** 2)), 1e-3)
    residuals = np.array([roots(fit.fitted[:n]) for fit in fits]) / null**0.5
    left_out = np.array([roots(left_out_outputs(fit, rows)) for fit in fits]) / null**0.5
    noise = np.sqrt(np.mean(residuals**2, axis=1) * np.mean(left_out**2, axis=1))
    typical = np.median([fit.fitted[:n] for fit in fits], axis=0)
    return residuals, left_out, noise, (null / rows.terms(slice(n), typical).weights.mean()) ** 0.5


def squared_distances(products: Array, average: Array) -> Array:
    """Each member's mean squared distance from an average, given their mean products."""
    return (np.diag(products) - 2 * products @ average + average @ products @ average).clip(0)


@lru_cache(1000)
def _kind(name: str) -> str:
    return re.sub(r"\d+ ?|(?<=cycle)s|(?<=peak)s", "", name).strip()


def _mean_products(rows: Array) -> Array:
    return rows @ rows.T / rows.shape[1]
