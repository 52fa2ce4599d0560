"""Suites of problems that nothing in ogive was tuned on.

A case maps a repetition to (X, y, X_test, y_test). Simulated test targets have no noise.
"""

from functools import partial
from itertools import combinations, product

import numpy as np
from scipy.stats import qmc

from . import problems

N_TEST = 3000
SIMULATORS = ["Borehole", "OTLCircuit", "RobotArm", "CantileverBeam2D", "Franke4", "McLainS2"]
SIMULATORS += ["Dette8D", "Friedman6D", "SolarCell", "CurrinSine", "Cheng2D", "SobolLevitan"]
# Public data that statsmodels bundles and credits, with each one's target.
TABLES = {
    "ccard": "AVGEXP",
    "cancer": "cancer",
    "engel": "foodexp",
    "scotland": "YES",
    "stackloss": "STACKLOSS",
    "statecrime": "murder",
    "grunfeld": "invest",
    "anes96": "PID",
}


def functions():
    """200 random rows, with noise of a tenth of the quartile range."""
    return {name: partial(problems.draw, name, 200, 0.1) for name in problems.FRESH}


def central_composite(d):
    corners = np.array([*product([-1.0, 1.0], repeat=d)]) / 2 ** (d / 4)
    return np.r_[corners, np.eye(d), -np.eye(d), np.zeros((5, d))]


def box_behnken(d):
    axes, signs = np.eye(d), [*product([-1, 1], repeat=2)]
    edges = [a * axes[i] + b * axes[j] for i, j in combinations(range(d), 2) for a, b in signs]
    return np.r_[edges, np.zeros((3, d))]


def experiment(name, design, repetition):
    """Some inputs of a function vary over the middle 60% of their range, with 10% noise."""
    (function, n_inputs), d = problems.FUNCTIONS[name], design.shape[1]
    rng = np.random.default_rng(repetition)
    X_test = rng.uniform(-1, 1, (N_TEST, d))
    X_test = X_test[np.linalg.norm(X_test, axis=1) < np.linalg.norm(design, axis=1).max()]
    y, y_test = (
        function(0.5 + 0.3 * np.pad(X, ((0, 0), (0, n_inputs - d))).T) for X in (design, X_test)
    )
    return design, y + 0.1 * y.std() * rng.normal(size=len(y)), X_test, y_test


def designs():
    plans = {"central composite": central_composite(3), "Box-Behnken": box_behnken(4)}
    names = [name for name in problems.FRESH if name not in problems.LARGE]
    return {
        f"{name}, {plan}": partial(experiment, name, design)
        for name in names
        for plan, design in plans.items()
    }


def simulation(simulator, repetition):
    """A Latin hypercube of 15 runs for each input, and at least 30, without noise."""
    d, rng = simulator.input_dimension, np.random.default_rng(repetition)
    data = []
    for shares in qmc.LatinHypercube(d, rng=rng).random(15 * max(d, 2)), rng.random((N_TEST, d)):
        X = np.transpose([*map(lambda m, u: m.icdf(u), simulator.prob_input.marginals, shares.T)])
        data += [X, simulator(X).ravel()]
    return data


def simulators():
    import uqtestfuns

    made = {name: getattr(uqtestfuns, name)(*[6] * (name == "SobolLevitan")) for name in SIMULATORS}
    return {name: partial(simulation, simulator) for name, simulator in made.items()}


def fold(X, y, repetition):
    """One fold of five."""
    test = np.random.default_rng(repetition // 5).permutation(len(y)) % 5 == repetition % 5
    return X[~test], y[~test], X[test], y[test]


def tables():
    import pandas as pd
    from statsmodels import datasets

    cases = {}
    for name, target in TABLES.items():
        table = getattr(datasets, name).load_pandas().data
        X = pd.get_dummies(table.drop(columns=target)).to_numpy(float)
        cases[name] = partial(fold, X, table[target].to_numpy(float))
    return cases


SUITES = {suite.__name__: suite for suite in (functions, designs, simulators, tables)}
