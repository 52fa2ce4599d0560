"""A simulator's runs with gradients, drawn at random. The gradients are often a little off."""

from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from . import truths
from .problems import log_uniform, steepened
from .truths import standardised

N_TEST, STEP = 300, 1e-5


class Problem(NamedTuple):
    truth: str
    flaw: str  # of the gradients
    X: np.ndarray
    y: np.ndarray
    gradients: np.ndarray
    X_test: np.ndarray
    mean_test: np.ndarray
    y_test: np.ndarray


def shape_response(rng, Z):
    """Many inputs with similar effects, and bends along directions that matter less and less."""
    d, count = Z.shape[1], rng.integers(3, 30)
    position = np.linspace(0, 1, d)
    smoothing = np.exp(-(((position - position[:, None]) / log_uniform(rng, 0.01, 0.2)) ** 2))
    sums = standardised(Z @ smoothing @ rng.normal(size=(d, count + 1)))
    sizes = rng.normal(size=count) / np.arange(1, count + 1) ** rng.uniform(0.5, 1.5)
    share = rng.random()
    bends = [
        standardised(z**2) if rng.random() < share else truths.curve(rng, z) for z in sums.T[1:]
    ]
    return sums[:, 0] + log_uniform(rng, 0.08, 1.2) * standardised(sizes @ np.array(bends))


def flawed(rng, G, Z):
    """The name of a flaw, and gradients that have it. `Z` has the standardised inputs."""
    sizes, size = np.sqrt(np.mean(G**2, axis=0)), log_uniform(rng, 0.01, 0.4)
    sizes = sizes if rng.random() < 0.5 else np.sqrt(np.mean(sizes**2)) + 0 * sizes
    normal, d = rng.normal(size=G.shape), G.shape[1]
    field = np.sin(Z @ rng.normal(size=(d, d)) / d**0.5 + rng.uniform(0, 7, d))
    flaws = {
        "none": (42, G),
        "noise": (15, G + size * sizes * normal),
        "bias": (12, G + size * sizes * (rng.normal(size=d) + 0.2 * normal)),
        "gain": (8, G * (1 + size / 2 * (rng.normal() + rng.normal(size=d) / 2))),
        "distortion": (12, G + size * sizes * (field + rng.normal(size=d))),
        "failed runs": (4, np.where(rng.random((len(G), 1)) < 0.06, 20 * sizes * normal, G)),
        "useless": (7, G + log_uniform(rng, 1, 10) * sizes * normal),
    }
    chances = np.array([chance for chance, _ in flaws.values()])
    name = rng.choice(list(flaws), p=chances / chances.sum())
    return str(name), flaws[name][1]


def draw(seed, most_rows=250):
    rng = np.random.default_rng([seed, 31])
    d = rng.choice([1, 2, 2, 3, 3, 4, 5, 6, 8, 8, 10, 12, 15, 20, 30, 40])
    most = min(most_rows, 2500 / d)
    n = int(log_uniform(rng, 300, 1500) if seed % 20 == 19 and d < 9 else log_uniform(rng, 6, most))
    X = np.r_[qmc.LatinHypercube(d, rng=rng).random(n), rng.random((N_TEST, d))]
    if rng.random() < 0.2:  # related and skewed
        X = rng.normal(size=X.shape) + rng.normal(size=(len(X), 1)) * rng.normal(0, 0.6, d)
        X = np.where(rng.random(d) < 0.5, X, np.exp(rng.uniform(0.1, 0.6, d) * X))
    is_switch = (rng.random(d) < 0.3) & (rng.random() < 0.12) & (np.arange(d) > 0)
    X = np.where(is_switch, np.median(X, axis=0) < X, X)
    X = X / X.std(axis=0)

    # A truth standardises whatever rows it is given, so all of them go in at once.
    steps = STEP * np.eye(d)[:, None]
    every = np.concatenate([X, *(X[:n] + steps), *(X[:n] - steps)])
    every = (every - X.mean(axis=0))[:, rng.permutation(d)]
    active = d if rng.random() < 0.6 else rng.integers(1, d + 1)
    shares = {truth: own[0] for truth, own in truths.SHARES.items() if truth != truths.nothing}
    shares[shape_response] = 0 if d < 5 else 4 * d
    chances = np.array(list(shares.values()))
    truth = list(shares)[rng.choice(len(shares), p=chances / chances.sum())]
    f = truth(rng, every if truth is shape_response else every[:, :active])
    if seed % 10 == 7:
        f = steepened(rng, standardised(f))
    f = (f - f[: len(X)].mean()) / (f[: len(X)].std() or 1)
    above, below = f[len(X) :].reshape(2, d, n)
    flaw, G = flawed(rng, ((above - below) / (2 * STEP)).T, standardised(X[:n]))

    G = np.where(is_switch, np.nan, G)
    if rng.random() < 0.25:  # some columns, runs or single slopes are unknown
        unknown = rng.random([(1, d), (n, 1), (n, d)][rng.integers(3)]) < rng.uniform(0.1, 0.7)
        G = G if np.isnan(np.where(unknown, np.nan, G)).all() else np.where(unknown, np.nan, G)
    mean = f[: len(X)]
    y = mean + (rng.random() < 0.35) * log_uniform(rng, 0.003, 0.5) * rng.normal(size=len(X))
    return Problem(truth.__name__, flaw, X[:n], y[:n], G, X[n:], mean[n:], y[n:])
