"""Random functions. Each takes a generator and standardised inputs, as rows by inputs."""

import numpy as np


def standardised(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def importances(rng, d):
    """Sometimes even, and sometimes dominated by a few inputs."""
    return np.exp(-rng.exponential(rng.uniform(0, 1.5), d))


def above_zero(rng, z):
    """The same values shifted to be positive, as a length or a rate would be."""
    return (z - z.min()) / (np.ptp(z) + 1e-12) + 10 ** rng.uniform(-1.3, 0.5)


def curve(rng, z):
    """A random function of one variable."""
    u, p = rng.uniform(0.4, 1.3) * z + rng.normal(0, 0.4), above_zero(rng, z)
    shapes = [
        lambda: z,
        lambda: u**2,
        lambda: u**3,
        lambda: np.exp(rng.choice([-1, 1]) * rng.uniform(0.3, 1.2) * z.clip(-3, 3)),
        lambda: np.log(p),
        lambda: p ** rng.choice([-2, -1, -0.5, 0.5, 1.5, 4]),
        lambda: np.sin(rng.uniform(0.7, 2.5) * z + rng.uniform(0, 7)),
        lambda: np.tanh(rng.uniform(1, 2.5) * u),
        lambda: np.arctan(p * 3),
        lambda: np.exp(-(u**2)),
        lambda: 1 / (1 + 2 * u**2),
        lambda: np.logaddexp(0, 3 * u),
        lambda: np.abs(u) if rng.random() < 0.5 else u.clip(0),
    ]
    return standardised(shapes[rng.integers(len(shapes))]())


def expression(rng, Z):
    """Inputs joined two at a time by arithmetic, as in an engineer's formula."""
    d = Z.shape[1]
    nodes = [
        Z[:, j] for j in np.r_[rng.permutation(d), rng.integers(d, size=rng.integers(d // 2 + 2))]
    ]
    bending, multiplying = rng.uniform(0.2, 0.7), rng.uniform(0.15, 0.8)
    while len(nodes) > 1:
        a, b = (nodes.pop(rng.integers(len(nodes))) for _ in range(2))
        a = curve(rng, a) if rng.random() < bending else a
        p, q = above_zero(rng, a), above_zero(rng, b)
        joins = [p * q, p / q, a * b, np.hypot(p, q), p / (p + q), np.minimum(a, b)]
        chances = [0.36, 0.24, 0.18, 0.08, 0.08, 0.06]
        product = joins[rng.choice(len(joins), p=chances)]
        nodes.append(standardised(product if rng.random() < multiplying else a + rng.normal() * b))
    return curve(rng, nodes[0]) if rng.random() < 0.35 or d == 1 else nodes[0]


def linear(rng, Z):
    return Z @ (importances(rng, Z.shape[1]) * rng.normal(size=Z.shape[1]))


def nearly_linear(rng, Z):
    return standardised(linear(rng, Z)) + 10 ** rng.uniform(-1, -0.1) * standardised(
        expression(rng, Z)
    )


def additive(rng, Z):
    whole = standardised(np.transpose([curve(rng, z) for z in Z.T]) @ importances(rng, Z.shape[1]))
    return curve(rng, whole) if rng.random() < 0.3 else whole


def quadratic(rng, Z):
    d, size = Z.shape[1], rng.uniform(0.1, 0.9)
    A = np.triu(rng.normal(0, size * rng.uniform(0.2, 1), (d, d)), 1) + np.diag(
        rng.normal(rng.normal(0, size), size, d)
    )
    A *= rng.random((d, d)) < rng.choice([1, 1, 0.5, 0.25, 2 / d])
    return Z @ rng.normal(size=d) + np.sum(Z @ A * Z, axis=1)


def polynomial(rng, Z):
    d, top = Z.shape[1], rng.choice([3, 3, 4, 4, 5, 7])
    U = Z / 1.7 + rng.choice([0, 1]) * rng.normal(0, 0.5)
    picks = (
        rng.integers(d, size=rng.integers(1, top + 1)) for _ in range(rng.integers(2, 2 * d + 4))
    )
    return sum(
        rng.normal() * U[:, pick[rng.integers(len(pick), size=len(pick))]].prod(axis=1)
        for pick in picks
    )


def power_law(rng, Z):
    logs = np.log([above_zero(rng, z) + 0.2 for z in Z.T]).T
    powers = rng.choice([-2, -1, -0.5, 0, 0, 0.3, 0.5, 1, 1, 2], (rng.integers(1, 4), Z.shape[1]))
    powers[0, 0] = powers[0, 0] or 1
    terms = np.exp(logs @ powers.T * min(1, (5 / Z.shape[1]) ** 0.5))
    return standardised(terms) @ rng.normal(size=len(powers))


def few_directions(rng, Z):
    return expression(
        rng, standardised(np.transpose([linear(rng, Z) for _ in range(rng.integers(1, 4))]))
    )


def process(rng, Z):
    """A draw from a Gaussian process, which is smooth or of Matern's class."""
    d = Z.shape[1]
    frequencies = (
        rng.normal(size=(d, 300)) * importances(rng, d)[:, None] * rng.uniform(0.7, 3.5) / d**0.5
    )
    if freedom := rng.choice([0, 0, 2, 3, 5]):
        frequencies /= np.sqrt(rng.chisquare(freedom, 300) / freedom)
    return np.cos(Z @ frequencies + rng.uniform(0, 7, 300)) @ rng.normal(size=300)


def peaks(rng, Z):
    total = rng.choice([0, 0.3]) * standardised(linear(rng, Z))
    for _ in range(rng.integers(1, 5)):
        axes = rng.permutation(Z.shape[1])[: rng.choice([1, 2, 2, 3, 99])]
        width = 10 ** rng.uniform(-1.1 if len(axes) == 1 else -0.4, 0.2) * len(axes) ** 0.5
        squares = np.sum((Z[:, axes] - Z[rng.integers(len(Z)), axes]) ** 2, axis=1) / width**2
        total = total + rng.normal(0, 2) * (
            np.exp(-squares) if rng.random() < 0.6 else 1 / (1 + squares)
        )
    return total


def waves(rng, Z):
    total = rng.uniform(0, 1.5) * standardised(additive(rng, Z))
    for _ in range(rng.integers(1, 4)):
        axes = rng.permutation(Z.shape[1])[: rng.choice([1, 1, 2])]
        phase = Z[:, axes] @ rng.normal(size=len(axes))
        phase = standardised(phase) * 10 ** rng.uniform(0.4, 1.5 if len(axes) == 1 else 1)
        envelope = above_zero(rng, Z[:, rng.integers(Z.shape[1])]) if rng.random() < 0.3 else 1
        total = total + rng.normal() * envelope * np.sin(phase + rng.uniform(0, 7))
    return total


def steps(rng, Z):
    total = rng.uniform(0, 1) * standardised(nearly_linear(rng, Z))
    for _ in range(rng.integers(1, 9)):
        axes = rng.integers(Z.shape[1], size=rng.integers(1, 4))
        sides = (Z[:, axes] - rng.normal(0, 0.6, len(axes))) * rng.choice([-1, 1], len(axes))
        total = total + rng.normal(0, 1.5) * (sides > 0).all(axis=1)
    return total


def nothing(rng, Z):
    return np.zeros(len(Z))


# With each one's share among simulators and functions, designed experiments, and tables.
SHARES = {
    expression: (28, 20, 18),
    linear: (2, 7, 12),
    nearly_linear: (4, 12, 26),
    additive: (9, 6, 14),
    quadratic: (4, 32, 2),
    polynomial: (7, 3, 1),
    power_law: (12, 6, 4),
    few_directions: (11, 10, 6),
    process: (9, 3, 7),
    peaks: (5, 0, 0),
    waves: (4, 0, 1),
    steps: (4, 0, 5),
    nothing: (1, 3, 6),
}
