import numpy as np

import ogive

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
