"""Simulators whose output is a curve or a field. Each takes rows of inputs between 0 and 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

T = np.linspace(0, 1, 200)


def between(U, *ranges):
    """Each input as a column, in its own range."""
    return [low + (high - low) * u[:, None] for u, (low, high) in zip(U.T, ranges, strict=True)]


def runge_kutta(slope, state, duration, substeps=4):
    """The state at each of T times `duration`, along a last axis."""
    h, path = duration * T[1] / substeps, [state]
    for _ in T[1:]:
        for _ in range(substeps):
            a = slope(state)
            b = slope(state + h / 2 * a)
            c = slope(state + h / 2 * b)
            state = state + h / 6 * (a + 2 * b + 2 * c + slope(state + h * c))
        path.append(state)
    return np.concatenate(path, axis=-1)


def oscillator(U):
    """A damped mass on a spring, let go."""
    m, k, c, x, v = between(U, (0.8, 1.2), (3, 5), (0.2, 0.8), (0.5, 1.5), (-1, 1))
    decay, t = c / (2 * m), 8 * T
    w = np.sqrt(k / m - decay**2)
    return np.exp(-decay * t) * (x * np.cos(w * t) + (v + decay * x) / w * np.sin(w * t))


def epidemic(U):
    """The infectious share in an SEIR model."""
    beta, onset, recovery, seed = between(U, (0.5, 0.9), (0.2, 0.4), (0.1, 0.2), (-3, -2))

    def slope(state):
        s, e, i = state
        return np.array([-beta * s * i, beta * s * i - onset * e, onset * e - recovery * i])

    return runge_kutta(slope, np.array([1 - 10**seed, 0 * seed, 10**seed]), 80)[2]


def spill(U):
    """A pollutant's concentration downstream of two spills."""
    mass, d, place, delay = between(U, (7, 13), (0.02, 0.12), (0.01, 3), (30.01, 30.295))
    t = 0.3 + 59.7 * T
    later = (t - delay).clip(1e-9)
    second = np.exp(-((1.5 - place) ** 2) / (4 * d * later)) / np.sqrt(d * later)
    return mass * (np.exp(-(1.5**2) / (4 * d * t)) / np.sqrt(d * t) + second)


def drug(U):
    """A drug's concentration in the blood, with a gut and a second compartment."""
    ranges = (0.5, 2), (0.1, 0.4), (0.1, 0.6), (0.05, 0.3), (20, 60), (50, 150)
    uptake, loss, out, back, volume, dose = between(U, *ranges)

    def slope(state):
        gut, blood, tissue = state
        exchange = out * blood - back * tissue
        return np.array([-uptake * gut, uptake * gut - loss * blood - exchange, exchange])

    return runge_kutta(slope, np.array([dose, 0 * dose, 0 * dose]), 24)[1] / volume


def beam(U):
    """A cantilever's deflection under its weight and a point load."""
    ranges = (1, 2), (150, 250), (0.8, 1.2), (0.7, 1.3), (-1, 3), (0.3, 1), (0.5, 1.5)
    length, modulus, width, depth, load, place, weight = between(U, *ranges)
    x, a = length * T, length * place
    point = load * np.minimum(x, a) ** 2 * (3 * np.maximum(x, a) - np.minimum(x, a)) / 6
    spread = weight * x**2 * (6 * length**2 - 4 * length * x + x**2) / 24
    return (point + spread) / (modulus * width * depth**3)


def resonance(U):
    """The gain of a machine with a vibration absorber, by frequency."""
    ranges = (0.8, 1.2), (0.1, 0.3), (0.8, 1.1), (0.1, 0.3), (0.03, 0.1)
    stiffness, ratio, tuning, damping, own = between(U, *ranges)
    w = 0.3 + 1.5 * T
    link = tuning**2 + 2j * damping * tuning * w
    return 1 / np.abs(stiffness - w**2 + 2j * own * w - ratio * w**2 * link / (link - w**2))


def front(U):
    """A diffusing front that travels along a pipe."""
    speed, time, width, high, low = between(U, (0.6, 1), (0.4, 0.7), (0.04, 0.1), (1, 2), (-1, 0))
    return low + (high - low) / (1 + np.exp((T - speed * time) / (width * np.sqrt(time))))


def hardening(U):
    """A tensile test: elastic, and then hardening toward saturation."""
    ranges = (60, 80), (0.2, 0.35), (0.1, 0.3), (10, 40), (0, 1), (4, 10)
    modulus, strength, gain, rate, slope, sharpness = between(U, *ranges)
    strain = 0.05 * T
    flow, elastic = strength - gain * np.expm1(-rate * strain) + slope * strain, modulus * strain
    return elastic / (1 + (elastic / flow) ** sharpness) ** (1 / sharpness)


def predators(U):
    """The prey in a Lotka-Volterra model with crowding."""
    ranges = (0.9, 1.1), (0.4, 0.6), (0.7, 0.9), (0.25, 0.35), (0.02, 0.08), (3, 5)
    birth, hunt, death, gain, crowding, start = between(U, *ranges)

    def slope(state):
        x, y = state
        return np.array([x * (birth - hunt * y - crowding * x), y * (gain * x - death)])

    return runge_kutta(slope, np.array([start, 1 + 0 * start]), 15)[0]


def battery(U):
    """A cell's voltage while it discharges."""
    ranges = (0.5, 1), (1.1, 1.5), (0.02, 0.1), (0.02, 0.08), (0.02, 0.2), (273, 318)
    current, capacity, resistance, polarisation, lag, kelvin = between(U, *ranges)
    charge, cold = 1 - current * T / capacity, np.exp(2000 * (1 / kelvin - 1 / 298))
    rest = 3.4 + 0.7 * charge**2 - 0.9 * np.exp(-9 * charge)
    return rest - current * cold * (resistance - polarisation * np.expm1(-T / lag))


def plate(U):
    """The temperature at 100 by 100 points of a plate, around a hot spot."""
    ranges = (0.35, 0.65), (0.35, 0.65), (0.15, 0.3), (50, 150), (10, 30)
    a, b, radius, power, edge = between(U, *ranges)
    x, y = np.mgrid[0:1:100j, 0:1:100j].reshape(2, -1)
    spot = power / np.sqrt(1 + ((x - a) ** 2 + (y - b) ** 2) / radius**2)
    return 20 + edge * x + np.sin(np.pi * x) * np.sin(np.pi * y) * spot


class Problem(NamedTuple):
    simulate: Callable
    n_inputs: int
    n_rows: int
    noise: float = 0.0  # as a share of the curves' spread

    def data(self, seed=0, n_test=500):
        """X and Y to fit; then new rows, their true curves, and those with noise."""
        rng = np.random.default_rng(seed)
        X = qmc.LatinHypercube(self.n_inputs, rng=rng).random(self.n_rows)
        new = rng.random((n_test, self.n_inputs))
        Y, truth = self.simulate(X), self.simulate(new)
        size = self.noise * np.sqrt(truth.var(axis=0).mean())
        return X, rng.normal(Y, size), new, truth, rng.normal(truth, size)


# The settings for shared components were chosen on the first group, and never on the second.
TUNED = {
    "oscillator": Problem(oscillator, 5, 100),
    "epidemic": Problem(epidemic, 4, 80),
    "spill": Problem(spill, 4, 100),
    "drug": Problem(drug, 6, 100),
    "beam": Problem(beam, 7, 100),
    "resonance": Problem(resonance, 5, 150),
    "noisy drug": Problem(drug, 6, 100, noise=0.1),
}
UNSEEN = {
    "front": Problem(front, 5, 100),
    "hardening": Problem(hardening, 6, 100),
    "predators": Problem(predators, 6, 120),
    "battery": Problem(battery, 6, 80),
    "noisy oscillator": Problem(oscillator, 5, 100, noise=0.1),
    "plate": Problem(plate, 5, 100),
}
