"""One penalised least-squares problem, and each method that can minimise it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive import _core
from ogive._util import checks
from ogive._util.typing import Array

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

METHODS = ("L-BFGS-B", "BFGS", "trust-krylov", "trf", "lm")
BOUNDED_METHODS = ("L-BFGS-B", "trf")
# trust-krylov's preconditioner: the rows that it is measured on, its largest block, and its
# damping as a share of the mean curvature, without which flat directions would get huge steps.
BLOCK_ROWS = 1024
MAX_BLOCK = 256
BLOCK_DAMPING = 0.1
STOPPED = "Stopped on request."
LM_OUTCOMES = (  # in the order of Outcome in csrc/fit/marquardt.hpp
    "The number of steps reached max_iter.",
    "The gradient is below tol.",
    "The relative fall in the cost is below tol.",
    "No step lowers the cost.",
    STOPPED,
    "The cost is not finite at the start.",
)


@dataclass(frozen=True)
class Squares:
    """cost(w) = sum of precisions (f - y)^2 + ridge * sum of (w / scales)^2.

    This is the cost of csrc/fit/problem.hpp. A weight whose scale is zero stays as it is. The
    others are the live weights, and scipy's methods work on u = w / scales for those.
    """

    core: _core.Graph
    X: Array
    y: Array
    precisions: Array
    scales: Array
    ridge: float
    blocks: Array  # sizes of the diagonal blocks of the Gauss-Newton matrix
    threads: int = 1
    should_stop: Callable[[], bool] | None = None
    curvature_rows: int | None = None  # the leading rows that "lm" takes its curvature from

    def minimise(
        self, start: Array, method: str, max_iter: int, tol: float, bound: float | None = None
    ) -> "OptimizeResult":
        """Descend from `start`, keeping each weight within `bound` if there is one."""
        from scipy.optimize import OptimizeResult

        self._require_room(method)
        if method == "lm":
            data = self.core, self.X, self.y, self.precisions, self.scales, self.ridge
            problem = _core.Problem(*data, self.curvature_rows, self.threads, self.should_stop)
            result = OptimizeResult(problem.minimise(start, max_iter, tol))
            result.message = LM_OUTCOMES[result.status]
            return result
        search = _Search(self, start, max_iter, tol, bound)
        run = {"trust-krylov": search.trust_krylov, "trf": search.trf}.get(method)
        with np.errstate(over="ignore", invalid="ignore"):
            result = run() if run else search.quasi_newton(method)
        # Whatever the method ended on, the answer is the best finite point that it saw.
        u = search.best
        result.fun, slope = search.cost(u)
        result.x, result.jac = search.weights(u), np.zeros_like(start)
        result.jac[search.live] = slope / search.scales
        return result

    def _require_room(self, method: str) -> None:
        n, p = len(self.X), int(np.count_nonzero(self.scales))
        doubles = {
            "BFGS": 4 * p * p,
            "trf": 4 * (n + p * (self.ridge > 0)) * p,
            "lm": 2 * min(n, p) ** 2 + n * p * (p > n),
        }
        what = f"method {method!r} on {n:,} rows and {p:,} weights"
        checks.require_room(8 * doubles.get(method, 0), what, "Use 'L-BFGS-B'")


class _Search:
    """A run of one of scipy's methods."""

    def __init__(
        self, problem: Squares, start: Array, max_iter: int, tol: float, bound: float | None
    ) -> None:
        self.problem, self.start, self.max_iter, self.tol = problem, start, max_iter, tol
        self.live = slice(None) if problem.scales.all() else np.flatnonzero(problem.scales)
        self.scales = problem.scales[self.live]
        self.limit = None if bound is None else bound / self.scales
        self.best, self.lowest = start[self.live] / self.scales, np.inf

    def weights(self, u: Array) -> Array:
        weights = self.start.copy()
        weights[self.live] = u * self.scales
        return weights

    def run(self, name: str, u: Array, *more: Array) -> Any:
        """One pass of the core over all of the rows."""
        problem = self.problem
        return getattr(problem.core, name)(self.weights(u), problem.X, problem.threads, *more)[0]

    def stop_if_asked(self) -> None:
        if self.problem.should_stop and self.problem.should_stop():
            raise StopIteration

    def seen(self, u: Array, cost: float) -> None:
        if cost < self.lowest:
            self.best, self.lowest = u.copy(), cost

    def cost(self, u: Array) -> tuple[float, Array]:
        problem = self.problem
        mean, gradient = self.run("loss_and_gradient", u, problem.y, problem.precisions)
        gradient *= len(problem.y)
        cost = len(problem.y) * mean + problem.ridge * float(u @ u)
        self.seen(u, cost)
        return cost, gradient[self.live] * self.scales + 2 * problem.ridge * u

    def minimize(self, cost: Callable[..., Any], start: Array, **options: Any) -> "OptimizeResult":
        from scipy.optimize import minimize

        def callback(_: Array) -> None:
            self.stop_if_asked()

        return minimize(cost, start, jac=True, tol=self.tol, callback=callback, **options)

    def quasi_newton(self, method: str) -> "OptimizeResult":
        from scipy.optimize import Bounds

        options = {"maxiter": self.max_iter}
        if method == "L-BFGS-B":
            options["maxfun"] = 20 * self.max_iter
        bounds = None if self.limit is None else Bounds(-self.limit, self.limit)
        return self.minimize(self.cost, self.best, method=method, bounds=bounds, options=options)

    def whitened_jacobian(self, u: Array) -> Array:
        """d residuals / d u, as live weights by rows."""
        jacobian = self.run("jacobian", u)  # which leaves out frozen layers
        jacobian = jacobian[self.problem.scales[-len(jacobian) :] != 0]
        return jacobian * self.scales[:, None] * np.sqrt(self.problem.precisions)

    def block_sizes(self) -> list[int]:
        """The live weights in each block, with large blocks cut into pieces of MAX_BLOCK."""
        blocks = self.problem.blocks
        counts = np.bincount(np.repeat(np.arange(len(blocks)), blocks)[self.live]).tolist()
        return [min(MAX_BLOCK, n - first) for n in counts for first in range(0, n, MAX_BLOCK)]

    def preconditioner(self) -> Any:
        """A block-diagonal P that makes the diagonal blocks of P'HP about the identity.

        H is the Gauss-Newton matrix in u, estimated from the leading rows.
        """
        from scipy.sparse import block_diag, coo_array

        problem = self.problem
        X = problem.X[:BLOCK_ROWS]
        precisions = problem.precisions[:BLOCK_ROWS] * (len(problem.X) / len(X))
        jacobian = _core.BlockJacobian(problem.core, self.block_sizes(), problem.scales)
        grams, _ = jacobian.gauss_newton(self.weights(self.best), X, problem.threads, precisions)
        mean_curvature = sum(map(np.trace, grams)) / len(self.best)
        shift = problem.ridge + BLOCK_DAMPING * mean_curvature + 1e-12
        factors = (np.linalg.cholesky(gram + shift * np.eye(len(gram))) for gram in grams)
        return block_diag([coo_array(np.linalg.inv(L).T) for L in factors], format="csr")

    def trust_krylov(self) -> "OptimizeResult":
        """Gauss-Newton products without the matrix, in coordinates z with u = start + P z."""
        problem, origin, P = self.problem, self.best, self.preconditioner()
        transposed = P.T

        def cost(z: Array) -> tuple[float, Array]:
            value, gradient = self.cost(origin + P @ z)
            return value, transposed @ gradient

        def curvature(z: Array, v: Array) -> Array:
            u, move, direction = origin + P @ z, P @ v, np.zeros((1, len(self.start)))
            direction[0, self.live] = move * self.scales
            change = self.run("jacobian_times", u, direction)[0] * problem.precisions
            pull = self.run("transposed_times", u, change)[self.live] * self.scales
            return 2 * (transposed @ (pull + problem.ridge * move))

        options = {"maxiter": self.max_iter}
        start = np.zeros(len(origin))
        return self.minimize(cost, start, method="trust-krylov", hessp=curvature, options=options)

    def trf(self) -> "OptimizeResult":
        from scipy.optimize import OptimizeResult, least_squares

        problem = self.problem
        roots, ridge = np.sqrt(problem.precisions), np.sqrt(problem.ridge)
        n_steps = -1  # each step ends with a Jacobian, and there is one more at the start

        def residuals(u: Array) -> Array:
            errors = roots * (self.run("predict", u)[0] - problem.y)
            errors = np.r_[errors, ridge * u] if ridge else errors
            self.seen(u, errors @ errors)
            return errors

        def jacobian(u: Array) -> Array:
            nonlocal n_steps
            n_steps += 1
            self.stop_if_asked()  # here, since least_squares takes no callback in scipy 1.15
            J = self.whitened_jacobian(u).T
            return np.r_[J, ridge * np.eye(len(u))] if ridge else J

        limit = np.inf if self.limit is None else self.limit
        tolerances = dict.fromkeys(("ftol", "xtol", "gtol"), max(self.tol, 1e-15))
        try:
            result = least_squares(
                residuals,
                self.best,
                jacobian,
                (-limit, limit),
                max_nfev=self.max_iter + 1,
                **tolerances,
            )
        except StopIteration:
            return OptimizeResult(nit=n_steps, status=-2, success=False, message=STOPPED)
        result.nit = n_steps
        del result["cost"], result["grad"]  # these use another scaling than fun and jac
        return result
