import numpy as np

import ogive


class Curves:
    params = (200, 10_000)
    param_names = ("n_outputs",)

    def setup(self, n_outputs):
        self.X, t = np.random.default_rng(0).random((50, 3)), np.linspace(0, 1, n_outputs)
        a, b, c = self.X.T[:, :, None]
        self.Y = (1 + a) * np.exp(-2 * b * t) * np.cos((5 + c) * t)
        self.model = ogive.HierarchicalRegressor("fast").fit(self.X, self.Y).model_

    def time_fit(self, n_outputs):
        ogive.HierarchicalRegressor("fast").fit(self.X, self.Y)

    def time_predict(self, n_outputs):
        self.model.predict(self.X)

    def time_jacobian_of_one_row(self, n_outputs):
        self.model.gradient(self.X[:1])

    def time_interval(self, n_outputs):
        self.model.predict_interval(self.X)

    def time_sobol_indices(self, n_outputs):
        self.model.sobol_indices(n_samples=256)
