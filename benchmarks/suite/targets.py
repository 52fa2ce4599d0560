"""Fits of classes and counts, and under what the user knows."""

from functools import partial

import numpy as np
from scipy.special import expit

import ogive
from benchmarks import problems

X, _, X_TEST, _ = problems.draw("enzyme", 400, 0.0)
F = problems.FUNCTIONS["enzyme"][0](X.T)
Z, RNG = (F - F.mean()) / F.std(), np.random.default_rng(0)
NOISY = Z + 0.2 * RNG.normal(size=len(Z))
RISES = np.sign(np.corrcoef(X.T, F)[-1, :-1]) * (np.arange(X.shape[1]) < 2)
CASES = {
    "two classes": (ogive.HierarchicalClassifier, RNG.random(len(Z)) < expit(3 * Z)),
    "four classes": (ogive.HierarchicalClassifier, np.digitize(NOISY, [-0.7, 0, 0.7])),
    "counts": (ogive.HierarchicalRegressor, RNG.poisson(np.exp(Z / 2))),
    "uneven noise": (ogive.HierarchicalRegressor, Z + X[:, 0] * RNG.normal(size=len(Z))),
    "no noise": (partial(ogive.HierarchicalRegressor, noise=0), Z),
    "monotonic": (partial(ogive.HierarchicalRegressor, monotonic_cst=RISES), NOISY),
}


class Targets:
    params, param_names = list(CASES), ("case",)

    def setup(self, case):
        make, self.y = CASES[case]
        self.estimator = make().fit(X, self.y)

    def time_fit(self, _):
        self.estimator.fit(X, self.y)

    def time_predict(self, _):
        self.estimator.predict(X_TEST)

    def time_interval(self, _):
        self.estimator.predict_interval(X_TEST)
