from functools import partial

import numpy as np
from scipy.stats import gmean

import ogive
from benchmarks import kernels
from ogive import _core
from ogive._network.graph import ONE, Builder

SIZES = {  # rows, then Network's arguments
    "small": (200, 7, 0, 1, 1, 4),
    "deep": (10_000, 10, 1, 2, 2, 4),
    "wide": (5_000, 100, 0, 2, 1, 6),
}


class Kernels:
    params, param_names = (list(SIZES), ["float64", "float32"]), ("size", "dtype")

    def setup(self, size, dtype):
        n_rows, *shape = SIZES[size]
        self.net, rng = ogive.Network(*shape), np.random.default_rng(0)
        self.w = self.net.initial_weights(0).astype(dtype)
        self.X, self.y = rng.random((n_rows, shape[0]), dtype), rng.random(n_rows, dtype)

    def time_forward(self, *_):
        self.net.predict(self.w, self.X)

    def time_loss_and_gradient(self, *_):
        self.net.loss_and_gradient(self.w, self.X, self.y)

    def time_derivatives(self, *_):
        operator = self.net.jacobian_operator(self.w, self.X)
        operator.rmatvec(operator.matvec(self.w))
        self.net.input_gradient(self.w, self.X)

    def time_jacobians(self, *_):
        self.net.jacobian(self.w, self.X[:1000])
        self.net.block_jacobian(self.w, self.X[:1000])

    def time_gauss_newton_blocks(self, *_):
        self.net.gauss_newton_blocks(self.w, self.X[:1000])


class SizesBesideJax:
    """ogive's side of benchmarks.against_jax, as the geometric mean over its sizes."""

    params, param_names, unit = ["loss_and_gradient", "jacobian"], ("kernel",), "seconds"

    def track_time(self, kernel):
        times = []
        for n_rows, n_inputs, level, terms, order, units in kernels.SIZES:
            net, w, X, y = kernels.draw(n_rows, n_inputs, level, order, terms, units, n_jobs=None)
            if kernel == "loss_and_gradient":
                times.append(kernels.seconds(partial(net.loss_and_gradient, w, X, y), 0.01))
            elif n_rows * net.n_weights <= kernels.MAX_JACOBIAN:
                times.append(kernels.seconds(partial(net.jacobian, w, X), 0.01))
        return gmean(times)


class TenInputs:
    """On one core, where the logistic function costs as much as the weights do."""

    params, param_names, unit = _core.instruction_sets(), ("instruction_set",), "GFLOP/s"

    def setup(self, name):
        _core.use_instruction_set(name)

    def teardown(self, _):
        _core.use_instruction_set(self.params[0])

    def track_rate(self, _):
        passes = kernels.passes(10).values()
        return gmean([work / kernels.seconds(call, 0.01) / 1e9 for work, call in passes])


class UnitsOfFits:
    """The steps that a default fit repeats most, on one core."""

    def setup(self):
        rng = np.random.default_rng(0)
        self.X = rng.normal(size=(10_000, 12))
        self.y, self.ones = np.sin(self.X[:, 0] * self.X[:, 1]), np.ones(len(self.X))
        builder = Builder(12)
        values = builder.inputs
        for width in 64, 48, 32, 1:
            weights = rng.normal(size=(width, len(values) + 1)) / len(values)
            values = builder.add("softplus", [ONE, *values], weights)
        self.graph = builder.build(values)

    def time_minibatch_steps(self):
        soap, zeros = _core.Soap(self.graph.core, self.graph.weights), 0 * self.graph.weights
        for _ in range(10):
            soap.descend(self.X, self.y, self.ones, np.full(40, 0.01), zeros, 0.01, 1)

    def time_trees(self):
        boosting = _core.Boosting(self.X, self.y, self.ones[None], [0], 8, 9, 5, 1.0, 32_000, 1)
        boosting.grow(np.full(50, 0.1), 1)

    def time_marquardt_steps(self):
        net = ogive.Network(12, n_units=8, n_jobs=1)
        ogive.least_squares(net, self.X[:2000], self.y[:2000], "lm", max_iter=5)


class GradientMemory:
    def peakmem_two_million_rows(self):
        net = ogive.Network(2)
        net.loss_and_gradient(net.initial_weights(0), np.ones((2_000_000, 2)), np.ones(2_000_000))


class LeastSquares:
    params, param_names = ["lm", "L-BFGS-B", "BFGS", "trust-krylov", "trf"], ("method",)

    def track_loss(self, method):
        X, y = ogive.datasets.simulate("m5", random_state=0)
        return ogive.least_squares(ogive.Network(7, n_units=2), X, y, method, max_iter=50).fun

    def time_fifty_steps(self, method):
        self.track_loss(method)
