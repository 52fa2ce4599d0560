"""Fitting one Network."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive._util import checks
from ogive._util.threads import n_threads, serial_blas
from ogive._util.typing import Array, RandomState

from .network import Network, precision_of, relative_weights
from .solvers import BOUNDED_METHODS, METHODS, Squares

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult


def least_squares(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    method: str = "L-BFGS-B",
    *,
    x0: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ridge: float = 0.0,
    alpha: float | None = None,
    max_iter: int = 500,
    tol: float = 1e-10,
    random_state: RandomState = 0,
) -> "OptimizeResult":
    """Minimise ``mean((network.predict(w, X) - y) ** 2) + ridge * sum(w ** 2)``.

    The data is used as given, so standardise it first.

    Parameters
    ----------
    network : Network
    X : array of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    method : {"L-BFGS-B", "BFGS", "trust-krylov", "trf", "lm"}, default="L-BFGS-B"
        "lm" is the native Levenberg-Marquardt, the fastest unless there are thousands of both
        rows and weights. The rest are scipy's. "trust-krylov" uses Gauss-Newton products,
        scaled by that matrix's diagonal blocks.
    x0 : array of shape (n_weights,), optional
        Weights to start from. The default is ``network.initial_weights(random_state)``.
        With float32, "L-BFGS-B" and "BFGS" compute in float32.
    sample_weight : array of shape (n_rows,), optional
        Makes the mean a weighted one, so only ratios matter.
    ridge : float, default=0
    alpha : float, optional
        The paper's bound on the size of every weight. Needs "L-BFGS-B" or "trf".
    max_iter : int, default=500
    tol : float, default=1e-10
        The method's tolerance on the gradient and on the fall in the cost.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    scipy.optimize.OptimizeResult
        For every method, `x` holds the best finite weights found, `fun` the objective above
        and `jac` its gradient.
    """
    checks.one_of(method, "method", METHODS)
    ridge = checks.positive(ridge, "ridge", allow_zero=True)
    max_iter = checks.integer(max_iter, "max_iter", 1)
    tol = checks.positive(tol, "tol", allow_zero=True)
    dtype = precision_of(x0) if method in ("L-BFGS-B", "BFGS") else np.float64
    X = checks.matrix(X, network.n_features, dtype)
    checks.require_finite(X, "X")
    y = checks.vector(y, "y", len(X), dtype)
    factors = relative_weights(sample_weight, len(X))
    x0 = network.initial_weights(random_state) if x0 is None else x0
    start = checks.vector(x0, "x0", network.n_weights, dtype)
    if alpha is not None:
        checks.one_of(method, "with alpha, method", BOUNDED_METHODS)
        alpha = checks.positive(alpha, "alpha")
        start = start.clip(-alpha, alpha)

    precisions: Array = ((np.ones(len(X)) if factors is None else factors) / len(X)).astype(dtype)
    data = network._graph.core, X, y, precisions, np.ones(len(start))
    problem = Squares(*data, ridge, network.block_sizes, n_threads(network.n_jobs))
    with serial_blas():
        return problem.minimise(start, method, max_iter, tol, alpha)
