"""
Calibrate a simulator
=====================

Find the parameters of a simulator that match a measured curve, from 80 of its runs.
"""

import numpy as np
from scipy import linalg, optimize

import ogive

TIMES, NOISE = np.linspace(0, 8, 100), 0.01
SPACE = {"stiffness": (3.0, 5.0), "damping": (0.2, 0.8), "start": (0.5, 1.5)}


def simulate(X):
    """A damped spring's position over time."""
    stiffness, damping, start = X.T[:, :, None]
    frequency = np.sqrt(stiffness - damping**2 / 4)
    return start * np.exp(-damping * TIMES / 2) * np.cos(frequency * TIMES)


X = np.array([[*run.values()] for run in ogive.Space(SPACE).design(80, random_state=0)])
model = ogive.HierarchicalRegressor().fit(X, simulate(X))

truth = np.array([4.3, 0.35, 1.1])
measured = np.random.default_rng(0).normal(simulate(truth[None])[0], NOISE)


def match(start):
    """Least squares, weighted by the measurement's noise and the surrogate's error at `start`.

    That error is smooth along the curve, so it needs a covariance, which the draws give.
    """
    draws = model.sample_y([start], 1000, kind="mean")[0]
    root = linalg.cholesky(np.cov(draws) + NOISE**2 * np.eye(len(TIMES)), lower=True)
    return optimize.least_squares(
        lambda x: linalg.solve_triangular(root, model.predict([x])[0] - measured, lower=True),
        start,
        lambda x: linalg.solve_triangular(root, model.gradient([x])[0], lower=True),
        bounds=np.transpose([*SPACE.values()]),
    )


nearest = X[np.linalg.norm(model.predict(X) - measured, axis=1).argmin()]
found = match(match(nearest).x)  # the second pass has the surrogate's error at the solution
stds = np.sqrt(np.diag(linalg.inv(found.jac.T @ found.jac)))
for name, value, std, true in zip(SPACE, found.x, stds, truth, strict=True):
    print(f"{name} = {value:.4f} +- {std:.4f}, and truly {true}")
print(f"chi-square per point: {2 * found.cost / len(TIMES):.2f}")  # near 1 if the model suits

# %%
# The surrogate's curve at those parameters, with the measurements as dots.
ogive.plots.CurveDisplay.from_estimator(model, [found.x], [measured], positions=TIMES)
