"""The estimates that the study compares. Each takes (X, y, seed) and returns a fitted estimator."""

import math

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

import ogive

from ..peers import gaussian_process, standardised


class Wendland:
    """Interpolation with (1 - r)^6 (35 r^2 + 18 r + 3), which scipy's RBFInterpolator lacks."""

    def __init__(self, radius):
        self.radius = radius

    def basis(self, X):
        r = np.minimum(cdist(X, self.centres) / self.radius, 1)
        cube = (1 - r) * (1 - r) * (1 - r)
        return cube * cube * ((35 * r + 18) * r + 3)

    def fit(self, X, y):
        self.centres = X
        self.coefficients = np.linalg.solve(self.basis(X), y)
        return self

    def predict(self, X):
        blocks = np.array_split(X, math.ceil(len(X) / 200))  # which stay in the cache
        return np.concatenate([self.basis(block) @ self.coefficients for block in blocks])


def by_split(candidates, X, y):
    """The candidate that, fitted to four fifths of the rows, does best on the rest."""
    n = math.ceil(0.8 * len(y))
    fitted = [candidate.fit(X[:n], y[:n]) for candidate in candidates]
    return min(fitted, key=lambda model: np.mean((model.predict(X[n:]) - y[n:]) ** 2))


def fully_connected(n_layers, widths):
    # tanh spans the same functions as the logistic. With scikit-learn's starting weights, deep
    # logistic networks never leave the constant fit.
    options = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "max_iter": 400}

    def fit(X, y, seed):
        networks = (
            MLPRegressor(hidden_layer_sizes=(width,) * n_layers, random_state=seed, **options)
            for width in widths
        )
        return by_split(map(standardised, networks), X, y)

    return fit


def neighbor(X, y, seed):
    counts = [1, 2, 3, *range(4, math.ceil(0.8 * len(y)) + 1, 4)]
    return by_split([KNeighborsRegressor(k, algorithm="brute") for k in counts], X, y)


METHODS = {
    "neural-1": fully_connected(1, [5, 10, 25, 50, 75]),
    "neural-3": fully_connected(3, [3, 6, 9, 12, 15]),
    "neural-6": fully_connected(6, [2, 4, 6, 8, 10]),
    "neural-x": lambda X, y, seed: ogive.BauerKohlerRegressor(random_state=seed).fit(X, y),
    "RBF": lambda X, y, seed: by_split(map(Wendland, [0.1, 0.5, 1, 5, 30, 60, 100]), X, y),
    "neighbor": neighbor,
    "Gaussian process": lambda X, y, seed: gaussian_process(X.shape[1]).fit(X, y),
    "ogive": lambda X, y, seed: ogive.HierarchicalRegressor(random_state=seed).fit(X, y),
}
