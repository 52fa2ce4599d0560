"""What a fit would predict of each run, had it seen neither that run's value nor its slopes.

With S the Jacobian in units of the noise and the prior, the posterior precision is A = I + S'S and
the hat matrix is H = S A^-1 S'. If a run's observations have the residuals r and the block B of H,
then leaving them all out gives the residuals (I - B)^-1 r, whose covariance is (I - B)^-1. That is
exact for a linear member with a fixed prior, and true to first order for any other.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas, lapack

from ogive._util.typing import Array

ROUNDING = 4 * np.finfo(float).eps


class RunsLeftOut(NamedTuple):
    residuals: Array  # for each observation, when its whole run is left out
    variances: Array  # that those are expected to have
    leverages: Array
    root: Array  # R, where R'R is the posterior covariance of the weights


@dataclass(frozen=True)
class DensePosterior:
    root: Array  # as in RunsLeftOut

    @classmethod
    def of(cls, root: Array) -> Self:
        return cls(root[root.any(axis=1)])

    @property
    def dimension(self) -> int:
        return len(self.root)

    def deviations(self, normals: Array, threads: int) -> Array:
        return normals @ self.root


def leave_runs_out(
    jacobian: Array, weights: Array, scales: Array, residuals: Array, precisions: Array, run: Array
) -> RunsLeftOut:
    """`jacobian` is weights by observations, which are in the order of their runs."""
    roots = np.sqrt(precisions)
    S = (jacobian * scales[:, None] * roots).T
    A = blas.dsyrk(1.0, S, trans=1, lower=1)
    A[np.diag_indices_from(A)] += 1 + len(A) * ROUNDING * A.diagonal()
    factor, failed = lapack.dpotrf(A, lower=1, overwrite_a=1)
    if failed:
        raise FloatingPointError("the posterior is singular")
    inverse, r = lapack.dtrtri(factor, lower=1)[0], roots * residuals
    # The formula needs residuals at the optimum, so what one more Newton step would gain is set
    # apart, and counts as error.
    pull = S.T @ r - weights / np.where(scales > 0, scales, np.inf)
    U = np.ascontiguousarray(blas.dtrmm(1.0, inverse, S, side=1, lower=1, trans_a=1, overwrite_b=1))
    unfinished = U @ (inverse @ pull)
    r -= unfinished

    _, firsts, sizes = np.unique(run, return_index=True, return_counts=True)
    variances = np.empty(len(r))
    for size in np.unique(sizes):
        own = firsts[sizes == size, None] + np.arange(size)
        block = U[own]
        covariance = np.linalg.inv((1 + 1e-13) * np.eye(size) - block @ block.mT)
        r[own] = (covariance @ r[own][..., None])[..., 0]
        variances[own] = np.abs(covariance.diagonal(axis1=1, axis2=2))
    leverages = np.einsum("ij,ij->i", U, U)
    return RunsLeftOut(
        (r + unfinished) / roots, variances / precisions, leverages, inverse * scales
    )
