import numpy as np

import ogive
from benchmarks import gradients

CASES = {  # the effort, and a function with its runs
    "fast": ("fast", "borehole", 30),
    "default": ("balanced", "borehole", 30),
    "default, 20 inputs": ("balanced", "wing", 60),
    "fast, 1000 runs": ("fast", "enzyme", 1000),
}


class FitToGradients:
    params, param_names = list(CASES), ("case",)

    def setup(self, case):
        effort, name, n_runs = CASES[case]
        self.model = ogive.HierarchicalRegressor(effort)
        self.X, self.y, self.G, self.X_test, self.y_test = gradients.draw(name, n_runs)

    def time_fit(self, _):
        self.model.fit(self.X, self.y, gradients=self.G)

    def track_error(self, _):
        predictions = self.model.fit(self.X, self.y, gradients=self.G).predict(self.X_test)
        return np.mean((predictions - self.y_test) ** 2) / self.y_test.var()
