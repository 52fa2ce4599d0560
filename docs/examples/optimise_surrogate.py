"""
Optimise a surrogate with scipy
===============================

Find a pump's best speed and impeller for a required flow, by giving scipy a fitted model's
predictions and exact gradients. ``model.optimum`` does this in one call, but your own optimiser can
take the model as one part of a larger problem.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import ogive

runs = pd.DataFrame(ogive.datasets.make_pump())
model = ogive.HierarchicalRegressor().fit(runs.drop(columns="efficiency"), runs["efficiency"])

free = ["speed", "diameter"]
duty = {"flow": 90, "viscosity": 20, "clearance": 0.3, "ambient": 20}
low, span = runs[free].min().to_numpy(), np.ptp(runs[free].to_numpy(), axis=0)


def design(shares):
    return pd.DataFrame([dict(zip(free, low + span * shares, strict=True)) | duty])


def loss(shares):
    row = design(shares)
    slopes = pd.Series(model.gradient(row)[0], model.feature_names_in_)
    return -model.predict(row)[0], -slopes[free].to_numpy() * span


best = design(minimize(loss, [0.2, 0.2], jac=True, bounds=[(0, 1)] * 2).x)
(lower,), (upper,) = model.predict_interval(best, level=0.9)
print(best.round(1).to_string(index=False))
print(f"efficiency {model.predict(best)[0]:.1f}%, and a run should give {lower:.1f} to {upper:.1f}")

# %%
# Efficiency has a ridge: a larger impeller at a lower speed does nearly as well.
ogive.plots.PairsDisplay.from_estimator(model, [free])
