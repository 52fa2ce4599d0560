"""Problems whose target is a class or a count, and problems that are monotone."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from . import truths
from .problems import N_TEST, Problem, log_uniform, simulator, table
from .truths import SHARES, standardised

SMOOTH = {t: shares[0] for t, shares in SHARES.items() if t not in (truths.steps, truths.nothing)}


class Classes(NamedTuple):
    family: str
    truth: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    probabilities: np.ndarray  # test rows by classes


def latent(rng, family, least_rows, most_rows, count=1):
    """Inputs, the number of training rows, and some functions of one kind, with unit spread."""
    X, causes, n, _ = family(rng, least_rows, most_rows)
    shares = SMOOTH if family is simulator else {t: own[2] for t, own in SHARES.items()}
    truth = list(shares)[
        rng.choice(len(shares), p=np.array([*shares.values()]) / sum(shares.values()))
    ]
    d = causes.shape[1]
    Z = standardised(
        causes[:, rng.permutation(d)[: d if rng.random() < 0.5 else rng.integers(1, d + 1)]]
    )
    values = np.array([standardised(truth(rng, Z)).clip(-4, 4) for _ in range(count)])
    return X, n, truth.__name__, values


def draw_classes(seed, n_classes=2, family=simulator, least_rows=100, most_rows=1000):
    rng = np.random.default_rng([seed, 18])
    X, n, truth, values = latent(
        rng, family, least_rows, most_rows, 1 if n_classes == 2 else n_classes
    )
    sharpness = log_uniform(rng, 1.2, 8) if family is simulator else log_uniform(rng, 0.6, 5)
    logits = sharpness * (values + rng.normal(0, 0.4, (len(values), 1)))
    logits = np.r_[0 * logits, logits] if n_classes == 2 else logits / 2**0.5
    probabilities = softmax(logits, axis=0).T
    y = (probabilities.cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    if np.bincount(y[:n], minlength=n_classes).min() < 5:
        return draw_classes(seed + 10**9, n_classes, family, least_rows, most_rows)
    return Classes(family.__name__, truth, X[:n], y[:n], X[n:], probabilities[n:])


def draw_counts(seed, least_rows=100, most_rows=1000):
    """Poisson or negative binomial, with typical means from 0.3 to 30."""
    rng = np.random.default_rng([seed, 19])
    family = simulator if rng.random() < 0.6 else table
    X, n, truth, (values,) = latent(rng, family, least_rows, most_rows)
    mean = log_uniform(rng, 0.3, 30) * np.exp(rng.uniform(0.3, 1.2) * values.clip(-3, 3))
    size = np.inf if rng.random() < 0.5 else log_uniform(rng, 1, 20)
    y = rng.poisson(mean * (1 if np.isinf(size) else rng.gamma(size, 1 / size, len(X)))) + 0.0
    return Problem(family.__name__, truth, X[:n], y[:n], X[n:], mean[n:], y[n:])


def draw_monotone(seed, least_rows=40, most_rows=800):
    """A smooth problem, and the sign of its slope along each input, or 0 where that changes."""
    rng = np.random.default_rng([seed, 20])
    d, n = rng.integers(2, 9), int(log_uniform(rng, least_rows, most_rows))
    X = rng.random((n + N_TEST, d))
    signs = rng.choice([-1, 1], d) * (np.arange(d) < rng.integers(1, d + 1))
    U, free = np.where(signs < 0, 1 - X, X)[:, signs != 0], standardised(X[:, signs == 0])

    def rising(u):
        shapes = [
            u,
            (u + 0.05) ** rng.uniform(0.3, 3),
            np.log(u + log_uniform(rng, 0.05, 1)),
            expit(rng.uniform(4, 20) * (u - rng.uniform(0.1, 0.9))),
            np.exp(rng.uniform(0.5, 3) * u),
            u + np.sin(rng.uniform(3, 9) * u) / 9,
        ]
        own = shapes[rng.integers(len(shapes))]
        return (own - own.min()) / np.ptp(own)

    def other():
        kind = [truths.additive, truths.process, truths.quadratic][rng.integers(3)]
        return standardised(kind(rng, free)) if free.shape[1] else np.zeros(len(X))

    def term():
        parts = np.array(
            [rising(u) for u in U.T[rng.random(U.shape[1]) < 0.7]] or [rising(U[:, 0])]
        )
        weights = rng.exponential(size=len(parts))
        if rng.random() < 0.5:
            return rising(weights @ parts / weights.sum())
        return np.prod(parts + rng.uniform(0.1, 1, (len(parts), 1)), axis=0)

    mean = rng.uniform(0, 1) * other()
    for _ in range(rng.integers(1, 4)):
        own = term() * np.exp(rng.choice([0, 0.4]) * other())
        mean = mean + rng.uniform(0.3, 1) * own / own.std()
    mean = standardised(mean)
    y = mean + log_uniform(rng, 0.05, 0.7) * rng.normal(size=len(X))
    return Problem("simulator", "monotone", X[:n], y[:n], X[n:], mean[n:], y[n:]), signs


def draw_uneven(seed, least_rows=300, most_rows=1000):
    """A Problem's fields, and then the noise's size at each test row, which follows the inputs."""
    rng = np.random.default_rng([seed, 21])
    X, n, truth, (mean,) = latent(rng, simulator, least_rows, most_rows)
    Z = standardised(X[:, rng.permutation(X.shape[1])[: rng.integers(1, 3)]]).clip(-2, 2)
    cause = standardised([truths.linear, truths.additive, truths.quadratic][seed % 3](rng, Z))
    sizes = log_uniform(rng, 0.1, 0.6) * np.exp(rng.uniform(0.3, 0.9) * cause.clip(-2, 2))
    y = mean + sizes * rng.normal(size=len(X))
    return "simulator", truth, X[:n], y[:n], X[n:], mean[n:], y[n:], sizes[n:]
