"""Functions to minimise in few runs. Each takes a point of the unit cube, and has a minimum of 0.

Each repetition moves the function within the cube, so that no place is favoured.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    make: Callable  # from a generator to the function
    n_inputs: int
    n_runs: int
    noise: float = 0.0  # as a share of a typical value
    n_categories: int = 0  # if set, the first two inputs are categories, and the third is whole


def shifted(function, d, width, rotate=False):
    """A function whose minimum is at the origin, in a box of this width that holds it."""

    def make(rng):
        centre = rng.uniform(0.2, 0.8, d)
        rotation = np.linalg.qr(rng.normal(size=(d, d))).Q if rotate else np.eye(d)
        return lambda x: function(rotation @ (width * (x[:d] - centre)))

    return make


def camel(z):
    a, b = z[0] + 0.0898, z[1] * 2 / 3 - 0.7126
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2 + 1.0316285


def goldstein_price(z):
    a, b = z[0], z[1] - 1
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return first * (30 + (2 * a - 3 * b) ** 2 * second) - 3


def levy(z):
    w = 1 + z / 4
    middle = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return (
        np.sin(np.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    )


def dixon_price(z):
    i = np.arange(1, len(z) + 1)
    z = z + 2.0 ** (2.0 ** (1 - i) - 1)
    return (z[0] - 1) ** 2 + np.sum(i[1:] * (2 * z[1:] ** 2 - z[:-1]) ** 2)


def ellipsoid(z):
    return np.sum(np.geomspace(1, 100, len(z)) * z**2)


def valley(z):
    """Curved, with walls that level off."""
    return np.log1p(20 * np.sum((z[1:] - np.sin(2 * z[:-1])) ** 2) + z[0] ** 2)


def tuning(z):
    """Like a learner's loss: steep on one side of each optimum, and flat on the other."""
    return np.tanh(np.sum(np.geomspace(1, 0.03, len(z)) * (np.exp(z) - 1 - z)) / 3)


def wells(d, count, power):
    """A few wells of different depths and shapes."""

    def make(rng):
        centres, depths = rng.uniform(0.1, 0.9, (count, d)), np.linspace(1, 0.5, count)
        sharpness = np.exp(rng.normal(np.log(30 / d), 0.8, (count, d)))

        def function(x):
            squares = np.sum(sharpness * (x[:d] - centres) ** 2, axis=1)
            return 1 - np.max(
                depths * (np.exp(-squares) if power is None else (1 + squares) ** power)
            )

        return function

    return make


def waves(d):
    """A sum of one wavy function for each input."""

    def make(rng):
        grid = np.linspace(0, 1, 4001)[:, None]
        rates, phases = rng.uniform(5, 13, d), rng.uniform(0, 7, d)
        centres, sizes = rng.random(d), rng.uniform(0.4, 1, d)

        def parts(x):
            return sizes * (np.sin(rates * x + phases) + 3 * (x - centres) ** 2)

        least = parts(grid).min(axis=0).sum()
        return lambda x: parts(x).sum() - least

    return make


def calibration(rng):
    """The squared misfit of a damped oscillation with four parameters."""
    times, truth = np.linspace(0, 3, 30), rng.uniform(0.2, 0.8, 4)

    def curve(x):
        return (0.5 + x[0]) * np.exp(-2 * x[1] * times) * np.cos((1 + 4 * x[2]) * times + 2 * x[3])

    return lambda x: np.mean((curve(x) - curve(truth)) ** 2)


def recipe(rng):
    """Two categories, each of which sets a level and moves the best settings of the rest."""
    levels = np.array([rng.permutation(5) / 8 for _ in range(2)])
    centres = rng.uniform(0.3, 0.7, 3) + rng.normal(0, 0.08, (2, 5, 3))

    def function(x):
        a, b = (min(int(5 * share), 4) for share in x[:2])
        miss = np.sum((x[3:] - (centres[0, a] + centres[1, b]) / 2) ** 2)
        return 1 - np.exp(-levels[0, a] - levels[1, b] - 4 * miss - (int(5 * x[2]) - 3) ** 2 / 12)

    return function


PROBLEMS = {
    "camel": Problem(shifted(camel, 2, 4), 2, 30),
    "Goldstein-Price": Problem(shifted(goldstein_price, 2, 3), 2, 35),
    "Levy": Problem(shifted(levy, 5, 16), 5, 50),
    "Dixon-Price": Problem(shifted(dixon_price, 4, 6), 4, 45),
    "rotated ellipsoid": Problem(shifted(ellipsoid, 7, 2, rotate=True), 7, 45),
    "rotated cone": Problem(shifted(lambda z: ellipsoid(z) ** 0.4, 4, 2, rotate=True), 4, 40),
    "ripples": Problem(shifted(lambda z: np.sum(z**2 + 2 * (1 - np.cos(6 * z))), 3, 8), 3, 45),
    "valley": Problem(shifted(valley, 3, 3), 3, 45),
    "tuning": Problem(shifted(tuning, 6, 8), 6, 45),
    "Gaussian wells": Problem(wells(5, 3, None), 5, 55),
    "broad wells": Problem(wells(7, 3, -1), 7, 60),
    "wells among 10": Problem(wells(3, 3, None), 10, 50),
    "waves": Problem(waves(5), 5, 50),
    "calibration": Problem(calibration, 4, 45),
    "noisy tuning": Problem(shifted(tuning, 4, 6), 4, 45, noise=0.05),
    "recipe": Problem(recipe, 6, 45, n_categories=5),
}


def two_islands(x):
    """Gramacy's problem: a plane, under a wavy limit and a round one."""
    wavy = 1.5 - x[0] - 2 * x[1] - 0.5 * np.sin(2 * np.pi * (x[0] ** 2 - 2 * x[1]))
    return x[0] + x[1], wavy, x @ x - 1.5


def cantilever(x):
    """The weight of five hollow sections, under a limit on the deflection."""
    widths = 1 + 9 * x
    return 0.0624 * widths.sum(), np.sum([61, 37, 19, 7, 1] / widths**3) - 1


# Each has its function, which gives the cost and then what must be zero or less, its numbers of
# inputs and runs, and the least cost.
CONSTRAINED = {
    "two islands": (two_islands, 2, 30, 0.599788),
    "cantilever": (cantilever, 5, 45, 1.339956),
}


def zdt(x):
    distance = 1 + 9 * np.mean((x[1:] - 0.3) ** 2, axis=0)
    return np.array([x[0], distance * (1 - np.sqrt(x[0] / distance))])


def fonseca(x):
    return np.array([1 - np.exp(-np.sum((4 * x - 2 + s / 3**0.5) ** 2, axis=0)) for s in (-1, 1)])


_SHARES = np.linspace(0, 1, 2000)[:, None]
# Each has its function, its numbers of inputs and runs, its Pareto set, and a reference point.
PARETO = {
    "ZDT1, moved": (zdt, 5, 40, np.c_[_SHARES**2, np.full((2000, 4), 0.3)], [1.1, 1.1]),
    "Fonseca-Fleming": (fonseca, 3, 40, np.tile(0.5 + (_SHARES - 0.5) / 12**0.5, 3), [1, 1]),
}

# Each has its function of columns, and its numbers of inputs and runs.
LOCAL_FEATURES = {
    "chirp": (lambda x: np.sin(30 * (x[0] - 0.9) ** 4) * np.cos(2 * x[0] - 1.8) + x[0] / 2, 1, 24),
    "bump and dip": (
        lambda x: (8 * x[0] - 2) * np.exp(-((8 * x[0] - 2) ** 2) - (8 * x[1] - 2) ** 2),
        2,
        60,
    ),
    "curved front": (lambda x: np.tanh(15 * (x[1] - 0.3 - 0.5 * x[0] ** 2)) + x[0], 2, 60),
    "peak on a slope": (
        lambda x: x[0] + x[1] * x[2] + 2 / (1 + 40 * np.sum((x - 0.3) ** 2, axis=0)),
        3,
        90,
    ),
    "corner": (lambda x: (1 + 4 * x[0] + 3 * x[1] + x[2]) ** -3.0 + 0.1 * np.sin(3 * x[3]), 4, 60),
}
