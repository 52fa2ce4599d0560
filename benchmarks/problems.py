"""Test functions on the unit cube, beyond the paper's. Each takes x of shape (inputs, rows)."""

import zlib
from itertools import combinations

import numpy as np
from scipy.stats import iqr, norm

FUNCTIONS = {}


def inputs(d):
    def register(function):
        FUNCTIONS[function.__name__] = function, d
        return function

    return register


def draw(name, n_rows, noise, seed=0, n_test=5000):
    """Noisy training rows and noise-free test rows. `noise` is a share of the quartile range."""
    function, d = FUNCTIONS[name]
    X_test = np.random.default_rng(1).random((n_test, d))
    y_test = function(X_test.T)
    rng = np.random.default_rng([zlib.crc32(name.encode()), n_rows, seed])
    X = rng.random((n_rows, d))
    return X, function(X.T) + noise * iqr(y_test) * rng.normal(size=n_rows), X_test, y_test


def hidden(name, n_rows, n_inputs, noise, seed=0):
    """The same function among further inputs that have no effect."""
    X, y, X_test, y_test = draw(name, n_rows, noise, seed)
    rng, extra = np.random.default_rng(seed), n_inputs - X.shape[1]
    return (
        np.c_[X, rng.random((n_rows, extra))],
        y,
        np.c_[X_test, rng.random((len(X_test), extra))],
        y_test,
    )


def between(x, *ranges):
    low, high = np.transpose(ranges)[:, :, None]
    return low + (high - low) * x


def ridges(x, count, seed):
    """Projections with unit variance on fixed random directions."""
    directions = np.random.default_rng(seed).normal(size=(count, len(x)))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) @ (x - 0.5) * 12**0.5


@inputs(8)
def borehole(x):
    rw, r, tu, hu = between(x[:4], (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110))
    tl, hl, length, kw = between(x[4:], (63.1, 116), (700, 820), (1120, 1680), (9855, 12045))
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


@inputs(6)
def divider(x):
    r1, r2, rf, c1, c2, gain = between(
        x, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    )
    load = gain * (c2 + 9)
    return ((12 * r2 / (r1 + r2) + 0.74 + 0.74 * rf / c1) * load + 11.35 * rf) / (load + rf)


@inputs(6)
def arm(x):
    angles = np.cumsum(np.pi * x[3:], axis=0)
    return np.abs((x[:3] * np.exp(1j * angles)).sum(axis=0))


@inputs(5)
def beam(x):
    width, depth, side, load, modulus = between(x, (2, 4), (2, 4), (2, 8), (6, 14), (2, 4))
    return np.hypot(load / depth**2, side / width**2) / (modulus * width * depth)


@inputs(4)
def resonance(x):
    ratio, damping = between(x[:2], (0.2, 2), (0.15, 0.6))
    return (1 + x[2]) / np.hypot(1 - ratio**2, 2 * damping * ratio)


@inputs(5)
def option(x):
    spot, years, rate, volatility = between(x[:4], (0.6, 1.4), (0.1, 2), (0, 0.1), (0.1, 0.5))
    spread = volatility * np.sqrt(years)
    upper = (np.log(spot) + rate * years) / spread + spread / 2
    return spot * norm.cdf(upper) - np.exp(-rate * years) * norm.cdf(upper - spread)


@inputs(6)
def reactor(x):
    rate = np.exp(6 - 9 / (1 + x[0])) * (0.2 + x[1]) / (0.5 + x[2])
    return (1 + x[3]) * (1 - np.exp(-rate * (0.2 + x[4])))


@inputs(2)
def valley(x):
    a, b = between(x, (-5, 10), (0, 15))
    return (b - 0.129 * a**2 + 1.59 * a - 6) ** 2 + 9.6 * np.cos(a)


@inputs(4)
def bumps(x):
    rng = np.random.default_rng(3)
    centres, widths = rng.random((4, 4, 1)), rng.uniform(1, 12, (4, 4, 1))
    return np.exp(-(widths * (x - centres) ** 2).sum(axis=1)).sum(axis=0)


@inputs(6)
def waves(x):
    return np.sin(5 * x[0]) * np.cos(4 * x[1]) + x[2] * np.sin(7 * x[3]) + 0.5 * x[4]


@inputs(3)
def damped(x):
    return np.exp(-2 * x[0] * (0.3 + x[1])) * np.cos(x[0] * (5 + 5 * x[2]))


@inputs(6)
def oscillatory(x):
    return np.cos(1 + np.linspace(0.5, 3, 6) @ x)


@inputs(5)
def peak(x):
    return np.prod(1 / (1 + (np.linspace(1, 4, 5)[:, None] * (x - 0.4)) ** 2), axis=0)


@inputs(10)
def bowls(x):
    z = 2 * x - 1
    return z[0] ** 2 + z[1] ** 4 + np.cos(3 * z[2]) + 1.5 * z[3] ** 2 * z[4] ** 2


@inputs(8)
def pairs(x):
    z = 2 * x - 1
    return z[0] * z[1] + 0.7 * z[2] * z[3] + z[0] * z[4] * z[5] + 0.3 * z[6]


@inputs(6)
def kinked_product(x):
    a = np.array([0, 1, 3, 9, 30, 99])[:, None]
    return np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=0)


@inputs(6)
def kinks(x):
    return np.maximum(x[0], x[1]) + np.abs(x[2] - 0.4) + 2 * np.maximum(x[3] + x[4] - 1, 0)


@inputs(5)
def cliff(x):
    return np.tanh(15 * (x[0] + 0.5 * x[1] - 0.7)) * (1 + x[2]) + x[3]


@inputs(30)
def idle(x):
    return np.exp(x[3] * x[11]) * np.sin(3 * x[20]) + 2 * (x[25] - 0.5) ** 2


@inputs(12)
def one_index(x):
    (z,) = ridges(x, 1, 4)
    return np.sin(2 * z) + 0.3 * z * z


@inputs(10)
def three_ridges(x):
    z = ridges(x, 3, 5)
    return np.tanh(2 * z[0]) + 0.4 * z[1] ** 2 + np.abs(z[2])


@inputs(8)
def saddle(x):
    z = ridges(x, 3, 6)
    return z[0] * z[1] + np.exp(-(z[2] ** 2))


@inputs(15)
def decaying(x):
    size = 0.7 ** np.arange(15)[:, None]
    return (size * np.sin(3 * x + 9 * size)).sum(axis=0) + x[0] * x[2] + 0.5 * x[1] * x[5]


@inputs(7)
def nested(x):
    return np.log(1 + (x[0] + 2 * x[1] * x[2]) ** 2) / (0.5 + x[3]) + np.sin(3 * np.hypot(*x[4:6]))


@inputs(5)
def banana(x):
    z = 3 * x - 1.5
    return (10 * (z[1:3] - z[:2] ** 2) ** 2 + (1 - z[:2]) ** 2).sum(axis=0)


@inputs(5)
def random_field(x):
    rng = np.random.default_rng(8)
    frequencies = rng.normal(size=(60, 5)) * [3.5, 2.5, 2, 1, 0.5]
    return np.cos(frequencies @ x + rng.uniform(0, 7, (60, 1))).sum(axis=0)


@inputs(20)
def plant(x):
    z = ridges(x, 2, 11)
    line = np.linspace(0, 1, 20) @ x / 3
    return (
        np.sin(3 * x[0] * x[1] + x[2])
        + np.log1p(z[0] ** 2) * x[3]
        + np.tanh(z[1]) * np.exp(x[4] - x[5])
        + line
    )


@inputs(20)
def network(x):
    rng = np.random.default_rng(12)
    first = np.tanh(ridges(x, 8, 12) + rng.normal(size=(8, 1)) / 2)
    return rng.normal(size=4) @ np.sin(rng.normal(size=(4, 8)) @ first / 2) + np.sqrt(
        x[0] + x[1] ** 2
    )


@inputs(20)
def wing(x):
    lift = np.sin(2.5 * x[:6]).T @ np.linspace(1, 0.3, 6) * (1 + x[6] * x[7])
    return (
        lift / (1 + 2 * np.mean((x[8:14] - 0.4) ** 2, axis=0)) - np.cos(3 * (x[14] - x[15])) * x[16]
    )


@inputs(20)
def market(x):
    z = ridges(x, 4, 13)
    return np.log(np.exp(z[:3]).sum(axis=0)) * np.exp(-0.2 * z[3] ** 2) + np.sin(4 * x[0]) * x[1]


@inputs(5)
def tariff(x):
    return (1 + x[2]) * (x[0] > 0.35) * (x[1] < 0.7) + 0.6 * (x[3] > 0.55)


# The members and their constants were chosen on the functions above, and on none of those below.
TUNED_ON = tuple(FUNCTIONS)


@inputs(8)
def exchanger(x):
    area, hot, cold, film, fouling = between(x[:5], (1, 4), (1, 3), (3, 6), (0.5, 2), (0, 0.5))
    fade = np.exp(-area / (1 / film + fouling) / hot * (1 - hot / (cold + 0.1)))
    return (1 - fade) / (1 - hot / (cold + 0.1) * fade) * hot * (2 + x[5] - x[6])


@inputs(8)
def projectile(x):
    speed, angle, height, drag = between(x[:4], (10, 30), (0.1, 1.4), (0, 20), (0, 0.4))
    up = speed * np.sin(angle)
    time = (up + np.sqrt(up**2 + 19.6 * height)) / 9.8
    return (speed * np.cos(angle) + 6 * x[4] - 3) * time / (1 + drag * time)


@inputs(8)
def mixture(x):
    shares = (x[:5] + 0.1) / (x[:5] + 0.1).sum(axis=0)
    return (
        np.arange(5) @ shares + 6 * shares[0] * shares[3] - 3 * x[5] * shares[1] + (x[6] - 0.5) ** 2
    )


@inputs(8)
def enzyme(x):
    substrate, inhibitor = 5 * x[0] + 0.05, 3 * x[1]
    bell = np.exp(-(((x[2] - 0.45) / 0.35) ** 2) - ((x[3] - 0.6) / 0.5) ** 2)
    return (1 + x[4]) * bell * substrate / (0.5 * (1 + inhibitor) + substrate)


@inputs(8)
def chain(x):
    return np.sin(2 * x[:-1] + 1.5 * x[1:] ** 2).T @ 0.8 ** np.arange(7)


@inputs(8)
def interference(x):
    return np.abs(1 + (0.3 + x[0]) * np.exp(1j * (4 * x[1] + 2 * x[2] * x[3]))) ** 2 + x[4] * x[5]


@inputs(20)
def screening(x):
    """A few strong interactions among many weak ones."""
    w, rng = 2 * x - 1, np.random.default_rng(20)
    w[[2, 4, 6]] = 2.2 * x[[2, 4, 6]] / (x[[2, 4, 6]] + 0.1) - 1
    first, second = rng.normal(size=20), rng.normal(size=(20, 20))
    first[:10], second[:6, :6] = 20, -15
    triples = sum(w[list(three)].prod(axis=0) for three in combinations(range(5), 3))
    return first @ w + (np.triu(second, 1) @ w * w).sum(axis=0) - 10 * triples + 5 * w[:4].prod(0)


@inputs(20)
def ladder(x):
    """The gain of a chain of ten resistor pairs."""
    load, gain = np.inf, 1
    for series, shunt in zip(0.05 + 0.3 * x[:10], 1 + 4 * x[10:], strict=True):
        below = 1 / (1 / shunt + 1 / load)
        load, gain = series + below, gain * below / (series + below)
    return gain


@inputs(20)
def linkage(x):
    """How far a chain of ten links reaches."""
    return np.abs(((0.5 + x[:10]) * np.exp(1j * np.cumsum(1.2 * x[10:] - 0.3, axis=0))).sum(axis=0))


@inputs(20)
def sources(x):
    """The field at one point from five sources, each with a place, a strength and a reach."""
    east, north, strength, reach = x.reshape(4, 5, -1)
    distances = (east - 0.3) ** 2 + (north - 0.6) ** 2
    return (np.arange(5, 0, -1)[:, None] * (0.5 + strength) / (0.2 + reach / 4 + distances)).sum(0)


@inputs(20)
def sparse(x):
    """Two interactions and a cubic, among inputs with little effect."""
    z = x - 0.5
    small = np.array([0, 5, 8, 0, -3, 3, 0, 0, -9, -1, -7, 0, 0, -4, 6, 0, -1, -3, 0, 0]) / 100
    pairs = 5 * z[11] / (1 + z[0]) + 5 * (z[3] - z[19]) ** 2
    return pairs + z[4] + 40 * z[18] ** 3 - 5 * z[18] + 0.25 * z[12] ** 2 + small @ z


@inputs(20)
def portfolio(x):
    """Return over risk, for the holdings of twenty correlated assets."""
    rng = np.random.default_rng(21)
    exposures = rng.normal(size=(3, 20)) @ (x - 0.3)
    risk = np.sqrt((exposures**2).sum(axis=0) + 2 * (x**2).sum(axis=0))
    return rng.normal(0.5, 1, 20) @ x / risk


FRESH = tuple(name for name in FUNCTIONS if name not in TUNED_ON)
LARGE = tuple(name for name in FRESH if FUNCTIONS[name][1] == 20)
