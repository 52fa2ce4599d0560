"""A problem is drawn at random: a simulator's runs, a designed experiment, or a table."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import iqr, qmc

from .truths import SHARES, curve, standardised

N_TEST = 400


class Problem(NamedTuple):
    family: str
    truth: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    mean_test: np.ndarray
    y_test: np.ndarray


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def simulator(rng, least_rows, most_rows):
    d = rng.choice([1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10, 10, 12, 15, 20])
    n = int(log_uniform(rng, max(least_rows, 2.5 * d), most_rows))
    runs = qmc.LatinHypercube(d, rng=rng).random(n) if rng.random() < 0.5 else rng.random((n, d))
    X = np.r_[runs, rng.random((N_TEST, d))]
    if rng.random() < 0.2:
        X = qmc.MultivariateNormalQMC(np.zeros(d), rng=rng).random(
            max(2048, 1 << len(X).bit_length())
        )[: len(X)]
        X = np.where(rng.random(d) < 0.5, X, np.exp(rng.uniform(0.1, 0.6, d) * X))
    if rng.random() < 0.06:  # a test a little beyond the data
        X[n:] += rng.uniform(0.1, 0.5) * (X[n:] - X.mean(axis=0))
    return X, X, n, 0 if rng.random() < 0.3 else log_uniform(rng, 0.015, 0.6)


def experiment(rng, *_):
    d = rng.choice([2, 2, 3, 3, 3, 4, 4, 5])
    cube, centre = np.array([*product([-1.0, 1.0], repeat=d)]), np.zeros((rng.integers(0, 7), d))
    star = np.r_[np.eye(d), -np.eye(d)]
    edges = np.array([a + b for a, b in combinations(star, 2) if (a + b).any()])
    simplex = np.array(
        [
            p
            for p in product(np.linspace(0, 1, rng.integers(3, 5)), repeat=d)
            if np.isclose(sum(p), 1)
        ]
    )
    designs = {
        "composite": np.r_[cube, star * rng.choice([1, len(cube) ** 0.25, d**0.5]), centre],
        "edges": np.r_[edges if d > 2 else np.r_[cube, star], centre, np.zeros((1, d))],
        "factorial": np.r_[cube, cube, centre],
        "grid": np.array([*product(np.linspace(-1, 1, rng.integers(3, 8 - d + 1)), repeat=d)]),
        "mixture": np.r_[simplex, np.full((1, d), 1 / d)],
    }
    name = rng.choice(
        list(designs), p=[0.33, 0.22, 0.1, 0.2, 0.15] if d > 2 else [0.45, 0.1, 0.1, 0.35, 0]
    )
    runs = np.tile(
        designs[name], (rng.choice([1, 1, 1, 2, 3] if len(designs[name]) < 20 else [1]), 1)
    )
    test = (
        rng.dirichlet(np.ones(d), N_TEST) if name == "mixture" else rng.uniform(-1, 1, (N_TEST, d))
    )
    X = np.r_[runs, test]
    return X, X, len(runs), 0 if rng.random() < 0.07 else log_uniform(rng, 0.025, 0.6)


def table(rng, least_rows, most_rows):
    """Related, skewed and discrete columns, with categories as indicators."""
    d = int(log_uniform(rng, 1, 25))
    n = int(log_uniform(rng, max(least_rows + 2, 1.5 * d), most_rows))
    rank, size = rng.integers(1, 4), n + N_TEST
    loadings = rng.normal(0, log_uniform(rng, 0.1, 2), (rank, d)) * (rng.random(d) < 0.8)
    latent = standardised(rng.normal(size=(size, rank)) @ loadings + rng.normal(size=(size, d)))
    columns, causes, discrete = [], [], rng.random() < 0.15
    for z in latent.T:
        levels = np.digitize(z, np.sort(rng.normal(0, 0.9, rng.integers(2, 5 if discrete else 8))))
        kind = (
            rng.integers(4, 7)
            if discrete
            else rng.choice(7, p=[0.3, 0.17, 0.2, 0.05, 0.12, 0.1, 0.06])
        )
        x = [
            z,
            expit(1.7 * z),
            np.exp(rng.uniform(0.3, 1.3) * z),
            (z - rng.normal(0, 0.5)).clip(0),
            levels,
            z > rng.normal(0, 0.6),
            levels,
        ][kind]
        columns += [x == k for k in np.unique(x)] if kind == 6 else [x]
        causes.append(
            rng.normal(size=9)[x] if kind == 6 else z if kind == 2 and rng.random() < 0.6 else x
        )
    X, causes = np.array(columns, float).T, np.array(causes, float).T
    return X, causes, n, log_uniform(rng, 0.08, 2.5)


def noise(rng, mean, Z, family):
    """Errors of unit size, which may be uneven, heavy-tailed or skewed."""
    errors, odd = rng.normal(size=len(mean)), 0.5 if family is table else 0.12
    if rng.random() < odd * 0.7:
        errors = standardised(
            rng.standard_t(4, len(mean)) if rng.random() < 0.5 else rng.gamma(3, size=len(mean))
        )
    if rng.random() < odd:
        cause = (
            standardised(mean)
            if rng.random() < 0.75
            else curve(rng, Z[:, rng.integers(Z.shape[1])])
        )
        spread = np.exp(rng.uniform(0.15, 0.7) * cause.clip(-2, 2.5))
        errors = errors * spread / np.sqrt(np.mean(spread**2))
    return errors


def trials(rng):
    """A few settings of a few factors, each with many trials that may be pass or fail."""
    levels = rng.integers(2, 5, rng.integers(1, 4))
    settings = np.array([*product(*map(range, levels))], float)
    indicators = [x == k for x in settings.T for k in np.unique(x)[1:]]
    X = np.array(indicators, float).T if rng.random() < 0.5 else settings
    effects = sum(rng.normal(size=5)[x] for x in settings.T.astype(int))
    mean = (effects + rng.choice([0, 0.3, 2]) * rng.normal(size=len(X))) * log_uniform(rng, 0.05, 3)
    mean *= rng.random() < 0.85
    n = int(len(X) * log_uniform(rng, 3, 300))
    rows = np.r_[
        np.arange(n) % len(X) if rng.random() < 0.5 else rng.integers(len(X), size=n),
        np.arange(N_TEST) % len(X),
    ]
    X, mean = X[rows], mean[rows]
    if rng.random() < 0.4:
        y = (rng.random(len(X)) < (mean := expit(mean))).astype(float)
    else:
        # Some noise is needed, since exact repeats are copies and say nothing more than one row.
        y = mean + rng.choice([0.1, 1, 1]) * rng.normal(size=len(X))
    return Problem("trials", "effects", X[:n], y[:n], X[n:], mean[n:], y[n:])


def steepened(rng, z):
    """Through a link that makes a few values very large, as growth or a nearby pole does."""
    z = z.clip(-5, 5) * rng.choice([-1, 1])
    if rng.random() < 0.6:
        return np.exp(rng.uniform(0.5, 2) * z)
    return (z.max() - z + log_uniform(rng, 0.1, 1.5)) ** -rng.choice([1.0, 2.0])


def draw(seed, most_rows=700, least_rows=8):
    rng = np.random.default_rng([seed, 2027])
    if seed % 17 == 16:
        return trials(rng)
    k = rng.choice(3, p=[0.54, 0.16, 0.3])
    family, shares = (
        [simulator, experiment, table][k],
        np.array([own[k] for own in SHARES.values()]),
    )
    X, causes, n, size = family(rng, least_rows, most_rows)
    d = causes.shape[1]
    active = d if rng.random() < (0.8 if family is experiment else 0.55) else rng.integers(1, d + 1)
    Z = standardised(causes[:, rng.permutation(d)[:active]])
    truth = list(SHARES)[rng.choice(len(SHARES), p=shares / shares.sum())]
    mean = truth(rng, Z)
    mean = (mean - mean[n:].mean()) / (mean[n:].std() or 1)
    if seed % 8 == 7 and truth.__name__ != "nothing":
        mean = steepened(rng, mean)
        mean = (mean - mean[n:].mean()) / (mean[n:].std() or 1)
        size *= np.clip(iqr(mean), 0.01, 1)  # the noise is in proportion to the usual values
    if family is table and rng.random() < 0.1:  # pass or fail
        mean = expit(rng.normal() + mean / size)
        y = (rng.random(len(mean)) < mean).astype(float)
    else:
        y = mean + (size if mean.std() > 1e-6 else 1) * noise(rng, mean, Z, family)
    return Problem(family.__name__, truth.__name__, X[:n], y[:n], X[n:], mean[n:], y[n:])
