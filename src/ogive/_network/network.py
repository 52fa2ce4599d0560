"""Bauer and Kohler's hierarchical network and its derivatives."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ogive import _core
from ogive._util import checks
from ogive._util.public_class import PublicClass
from ogive._util.threads import n_threads
from ogive._util.typing import Array, RandomState

from .graph import ONE, Builder, Graph, Layer

if TYPE_CHECKING:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import LinearOperator

# Together these keep a network's description and each thread's scratch under a gigabyte or so.
MAX_WEIGHTS = 10_000_000
MAX_UNITS = 100_000
MAX_LEVEL = 100
NEURONS_PER_ORDER = 4
ACTIVATIONS = {"logistic": ("logistic", 0.0), "relu": ("hinge", 1.0)}
# Each starting weight's standard deviation, times the root of its neuron's fan-in.
START_GAIN = {"logistic": 2.0, "relu": 1.0}
START_BIAS_SCALE = 0.1  # the standard deviation of a module's starting bias


def precision_of(weights: Any) -> type:
    return np.float32 if getattr(weights, "dtype", None) == np.float32 else np.float64


@dataclass(frozen=True)
class Network:
    """The hierarchical network of Bauer and Kohler (2019), section 2.

    A unit is ``4 * order`` neurons feeding one more. A module is a weighted sum of `n_units`
    units plus a bias. Level 0 is one module on the inputs. Level l is a sum of `n_terms`
    modules, each reading `order` networks of level l - 1.

    A network holds no weights. Each method computes in the precision of those it is given,
    float32 or else float64, and its results do not depend on `n_jobs`.

    Parameters
    ----------
    n_features : int
        Number of inputs, d.
    level : int, default=0
        Depth of the hierarchy, l.
    order : int, default=1
        Number of arguments of each outer function, d*.
    n_terms : int, default=1
        Modules summed at each level above 0, K.
    n_units : int, default=4
        Units in each module, M*.
    activation : {"logistic", "relu"}, default="logistic"
    n_jobs : int, optional
        Threads to use. The default is every available core.
    """

    n_features: int
    level: int = 0
    order: int = 1
    n_terms: int = 1
    n_units: int = 4
    activation: str = "logistic"
    n_jobs: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name in ("n_features", "level", "order", "n_terms", "n_units"):
            value = checks.integer(getattr(self, name), name, int(name != "level"))
            object.__setattr__(self, name, value)
        checks.one_of(self.activation, "activation", ACTIVATIONS)
        n_threads(self.n_jobs)
        if self.level > MAX_LEVEL:
            raise ValueError(f"level {self.level} is too large: the limit is {MAX_LEVEL}")
        if self.n_weights > MAX_WEIGHTS or self.n_modules * self.n_units > MAX_UNITS:
            raise ValueError(
                f"the network is too large for memory: it has {self.n_weights:,} weights in "
                f"{self.n_modules * self.n_units:,} units, and the limits are {MAX_WEIGHTS:,} "
                f"and {MAX_UNITS:,}. Lower level, order, n_terms or n_units"
            )

    def __reduce_ex__(self, protocol: Any) -> Any:
        if type(self) is not Network:  # a user's subclass
            return super().__reduce_ex__(protocol)
        return PublicClass(Network), astuple(self)

    @property
    def n_modules(self) -> int:
        """Number of modules: equation (7) of the paper."""
        return sum(count_modules(self.level, self.order, self.n_terms))

    @cached_property
    def n_weights(self) -> int:
        """Number of weights: equation (5) for each module, with its own number of inputs."""
        return count_weights(self.n_features, self.level, self.order, self.n_terms, self.n_units)

    @cached_property
    def block_sizes(self) -> Array:
        """Weights in each block of `block_jacobian`: a unit's, or 1 for a module's bias."""
        return np.array(_core.unit_block_sizes(self._graph.core))

    def initial_weights(self, random_state: RandomState = None) -> Array:
        """Random weights to start from, suited to standardised inputs and targets."""
        weights = self.start_scales() * checks.generator(random_state).normal(size=self.n_weights)
        if self.activation == "logistic":
            return weights + _centring_shifts(replace(self._graph, weights=weights))
        return weights

    def start_scales(self) -> Array:
        """The standard deviation with which `initial_weights` draws each weight."""
        gain = START_GAIN[self.activation]

        def scale(layer: Layer) -> float:
            if layer.activation != "identity":
                return gain / math.sqrt(len(layer.sources))
            return START_BIAS_SCALE if layer.sources[0] == ONE else gain / math.sqrt(self.n_units)

        layers = self._graph.layers
        counts = [layer.width * layer.stride for layer in layers]
        return np.repeat([scale(layer) for layer in layers], counts)

    def predict(self, weights: ArrayLike, X: ArrayLike) -> Array:
        """The output for each row, of shape (n_rows,)."""
        return self._call(self._graph.core.predict, *self._checked(weights, X))[0]

    def loss_and_gradient(
        self, weights: ArrayLike, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, Array]:
        """The weighted mean squared error and its gradient, of shape (n_weights,), in one pass."""
        weights, X = self._checked(weights, X)
        y = checks.numbers(y, "y", X.dtype)
        factors = relative_weights(sample_weight, len(X))
        loss, gradient = self._call(self._graph.core.loss_and_gradient, weights, X, y, factors)
        if not math.isfinite(loss):
            checks.require_finite(y, "y")
        return loss, gradient

    def objective(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Callable[[ArrayLike], tuple[float, Array]]:
        """`loss_and_gradient` as a function of the weights alone, for `scipy.optimize.minimize`.

        The data is checked and packed once. Weights that are not finite give a loss that is
        not finite, which lets a line search back off.
        """
        X = checks.matrix(X, self.n_features, precision_of(X))
        checks.require_finite(X, "X")
        y = checks.vector(y, "y", len(X))
        factors = relative_weights(sample_weight, len(X))
        packed: dict[type, list[Any]] = {}

        def objective(weights: ArrayLike) -> tuple[float, Array]:
            dtype = precision_of(weights)
            if dtype not in packed:
                data = X, y, factors
                packed[dtype] = [a if a is None else np.ascontiguousarray(a, dtype) for a in data]
            weights, (rows, *more) = checks.numbers(weights, "weights", dtype), packed[dtype]
            return self._graph.core.loss_and_gradient(weights, rows, n_threads(self.n_jobs), *more)[
                0
            ]

        return objective

    def jacobian(self, weights: ArrayLike, X: ArrayLike) -> Array:
        """d output / d weights, dense, of shape (n_rows, n_weights) in Fortran order."""
        weights, X = self._checked(weights, X)
        self._require_jacobian_room(len(X), weights.itemsize)
        return self._call(self._graph.core.jacobian, weights, X).T

    def block_jacobian(self, weights: ArrayLike, X: ArrayLike) -> "csc_array":
        """The block-diagonal Jacobian B, of shape (n_blocks * n_rows, n_weights).

        Block b holds the derivatives by the weights of one unit or one module's bias, in rows
        ``b * n_rows`` onwards. Its row blocks add up to `jacobian`, and ``B.T @ B`` is the block
        diagonal of the Gauss-Newton matrix. It stores as many values as the dense Jacobian.
        """
        from scipy.sparse import csc_array

        weights, X = self._checked(weights, X)
        self._require_jacobian_room(len(X), weights.itemsize + 4)  # each value has a 32-bit index
        checks.require_finite(weights, "weights")
        parts = self._call(self._blocks.sparse_columns, weights, X)
        return csc_array(parts, shape=(len(self.block_sizes) * len(X), self.n_weights))

    def gauss_newton_blocks(
        self, weights: ArrayLike, X: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> list[Array]:
        """The diagonal blocks of ``J.T @ diag(sample_weight) @ J``, always in float64.

        There is one square array for each of `block_sizes`. Without `sample_weight` they are the
        blocks of ``B.T @ B``. The Jacobian is never stored whole, so any number of rows will do.
        """
        checks.require_room(
            16.0 * (self.block_sizes @ self.block_sizes),  # the sums, and the copy that is returned
            f"The Gauss-Newton matrix in blocks of up to {self.block_sizes.max():,} weights",
            "Use jacobian_operator",
        )
        weights, X = self._checked(checks.vector(weights, "weights", self.n_weights), X)
        factors = None if sample_weight is None else checks.row_weights(sample_weight, len(X))
        return self._call(self._blocks.gauss_newton, weights, X, factors)

    def jacobian_operator(self, weights: ArrayLike, X: ArrayLike) -> "LinearOperator":
        """The Jacobian as a scipy LinearOperator, which never forms the matrix."""
        from scipy.sparse.linalg import LinearOperator

        w, rows = self._checked(weights, X)
        checks.require_finite(rows, "X")
        w = checks.vector(w, "weights", self.n_weights, w.dtype).copy()

        def times(V: Array) -> Array:
            return self._call(
                self._graph.core.jacobian_times, w, rows, checks.numbers(V.T, "v", w.dtype)
            ).T

        def transposed_times(u: Array) -> Array:
            return self._call(
                self._graph.core.transposed_times, w, rows, checks.numbers(u, "u", w.dtype).ravel()
            )

        return LinearOperator(
            (len(rows), self.n_weights),
            matvec=lambda v: times(v.reshape(-1, 1)),
            matmat=times,
            rmatvec=transposed_times,
            dtype=w.dtype,
        )

    def input_gradient(self, weights: ArrayLike, X: ArrayLike) -> Array:
        """d output / d inputs, of shape (n_rows, n_features)."""
        return self._call(self._graph.core.input_gradient, *self._checked(weights, X))

    @cached_property
    def _graph(self) -> Graph:
        """The layers. Its weights are all zero, since every method is given its own."""
        builder = Builder(self.n_features)
        activation, shape = ACTIVATIONS[self.activation]

        def neurons(sources: list[int], width: int) -> list[int]:
            zeros = np.zeros((width, len(sources) + 1))
            return builder.add(activation, [ONE, *sources], zeros, shape)

        def module(sources: list[int]) -> list[int]:
            """The values whose sum is a module."""
            parts = []
            for _ in range(self.n_units):
                unit = neurons(neurons(sources, NEURONS_PER_ORDER * self.order), 1)
                parts += builder.add("identity", unit, 0.0)
            return parts + builder.add("identity", [ONE], 0.0)

        def network(level: int) -> int:
            if level == 0:
                return builder.add("sum", module(builder.inputs))[0]
            parts = []
            for _ in range(self.n_terms):
                parts += module([network(level - 1) for _ in range(self.order)])
            return builder.add("sum", parts)[0]

        return builder.build([network(self.level)])

    @property
    def _blocks(self) -> _core.BlockJacobian:
        return _core.BlockJacobian(self._graph.core, self.block_sizes.tolist())

    def _checked(self, weights: ArrayLike, X: ArrayLike) -> tuple[Array, Array]:
        dtype = precision_of(weights)
        return checks.numbers(weights, "weights", dtype), checks.matrix(X, self.n_features, dtype)

    def _call(
        self, method: Callable[..., Any], weights: Array, X: Array, *more: Array | None
    ) -> Any:
        """One pass of the core, which checks shapes, and notices bad values as it reads them."""
        result, finite = method(weights, X, n_threads(self.n_jobs), *more)
        if not finite:
            checks.require_finite(weights, "weights")
            checks.require_finite(X, "X")
        return result

    def _require_jacobian_room(self, n_rows: int, bytes_per_value: int) -> None:
        checks.require_room(
            n_rows * self.n_weights * bytes_per_value,
            f"The Jacobian of {n_rows:,} rows by {self.n_weights:,} weights",
            "Use jacobian_operator, or fewer rows at a time",
        )


def count_modules(level: int, order: int, n_terms: int) -> tuple[int, int]:
    """How many modules read the inputs, and how many read other networks."""
    return (order * n_terms) ** level, sum(order**t * n_terms ** (t + 1) for t in range(level))


def count_weights(n_features: int, level: int, order: int, n_terms: int, n_units: int) -> int:
    counts = zip(count_modules(level, order, n_terms), (n_features, order), strict=True)
    return sum(n * (n_units * (NEURONS_PER_ORDER * order * (d + 2) + 2) + 1) for n, d in counts)


def relative_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """Sample weights with a mean of one, or None."""
    if sample_weight is None:
        return None
    weights = checks.row_weights(sample_weight, n_rows)
    weights = weights / weights.max()
    return weights / weights.mean()


def _centring_shifts(graph: Graph) -> Array:
    """What to add to the weights, so that sums of logistic neurons lie around zero.

    A logistic neuron's value lies around a half. So the bias of each unit's second neuron, and
    that of each module, falls by half the sum of the weights beside it.
    """
    shifts = np.zeros(len(graph.weights))
    first, previous, unit_sum = 0, "", 0.0
    for layer, _, weights in graph.walk():
        if layer.activation == previous == "logistic":  # a unit's second neuron
            shifts[first] = -weights[0, 1:].sum() / 2
        elif layer.activation == "identity" and layer.sources[0] != ONE:  # a unit's coefficient
            unit_sum += weights[0, 0]
        elif layer.activation == "identity":  # a module's bias
            shifts[first], unit_sum = -unit_sum / 2, 0.0
        first, previous = first + weights.size, layer.activation
    return shifts
