"""The simulated problems of Bauer and Kohler (2019), section 3, and an example table.

`m1` to `m6` each take points in the unit cube, as rows by inputs.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive._util import checks
from ogive._util.typing import Array, RandomState

__all__ = [
    "M6_MATRIX",
    "PROBLEMS",
    "constant_error",
    "m1",
    "m2",
    "m3",
    "m4",
    "m5",
    "m6",
    "make_pump",
    "scaled_error",
    "simulate",
]

N_TEST = 100_000
N_CONSTANT_FITS = 50

# A stand-in: the paper's own orthogonal matrix is in a supplement that was not available.
# This one was picked from random ones to match m6's published variance and interquartile range.
M6_MATRIX = np.array(
    [
        [
            0.099765427,
            -0.690797443,
            -0.462023415,
            -0.224633398,
            0.246490572,
            0.418485833,
            -0.114157604,
        ],
        [0.602489394, 0.43266584, 0.139992767, 0.052975051, 0.44097254, 0.479957521, -0.05085732],
        [
            0.382448982,
            -0.480824643,
            0.606257982,
            -0.02565441,
            -0.206320376,
            0.017647748,
            0.459841287,
        ],
        [
            -0.355714177,
            0.062340016,
            -0.177916162,
            0.520906569,
            0.030486698,
            0.422639412,
            0.622117209,
        ],
        [
            0.457596414,
            -0.181393215,
            -0.314409977,
            0.679883555,
            0.032947955,
            -0.433659335,
            -0.086375663,
        ],
        [
            0.227381709,
            0.190749842,
            -0.413458468,
            -0.455303568,
            0.15548068,
            -0.364349064,
            0.613790136,
        ],
        [
            0.305215777,
            0.176724497,
            -0.31294081,
            -0.072032574,
            -0.822209384,
            0.307837962,
            -0.041214776,
        ],
    ]
)


def m1(X: ArrayLike) -> Array:
    """A cotangent plus an exponential, each of a sum, on 7 inputs."""
    x1, x2, x3, x4, x5, x6, x7 = checks.matrix(X, 7).T
    angle = np.pi / (1 + np.exp(x1**2 + 2 * x2 + np.sin(6 * x4**3) - 3))
    return 1 / np.tan(angle) + np.exp(3 * x3 + 2 * x4 - 5 * x5 + np.sqrt(x6 + 0.9 * x7 + 0.1))


def m2(X: ArrayLike) -> Array:
    """A spike at one edge, on 4 of 7 inputs."""
    x1, x2, x3, x4, *_ = checks.matrix(X, 7).T
    return 2 / (x1 + 0.008) + 3 * np.log(x2**7 * x3 + 0.1) * x4


def m3(X: ArrayLike) -> Array:
    """A nested function with a heavy tail, on 10 inputs."""
    x1, x2, x3, x4, x5, x6, x7, x8, x9, x10 = checks.matrix(X, 10).T
    return (
        2 * np.log(x1 * x2 + 4 * x3 + np.abs(np.tan(x4)) + 0.1)
        + x3**4 * x5**2 * x6
        - x4 * x7
        + (3 * x8**2 + x9 + 2) ** (0.1 + 4 * x10**2)
    )


def m4(X: ArrayLike) -> Array:
    """An additive function of 7 inputs."""
    x1, x2, x3, x4, x5, x6, x7 = checks.matrix(X, 7).T
    return x1 + np.tan(x2) + x3**3 + np.log(x4 + 0.1) + 3 * x5 + x6 + np.sqrt(x7 + 0.1)


def m5(X: ArrayLike) -> Array:
    """The exponential of the norm of 7 inputs."""
    return np.exp(np.linalg.norm(checks.matrix(X, 7), axis=1))


def m6(X: ArrayLike) -> Array:
    """`m1` of a dense mix of 7 inputs, with `M6_MATRIX` standing in for the paper's matrix."""
    return m1(checks.matrix(X, 7) @ np.abs(M6_MATRIX).T / 2)


class Problem(NamedTuple):
    function: Callable[[ArrayLike], Array]
    n_features: int
    noise_scale: float  # the paper's lambda: the function's interquartile range


PROBLEMS = {
    "m1": Problem(m1, 7, 9.11),
    "m2": Problem(m2, 7, 5.68),
    "m3": Problem(m3, 10, 13.97),
    "m4": Problem(m4, 7, 1.77),
    "m5": Problem(m5, 7, 1.64),
    "m6": Problem(m6, 7, 2.47),
}


def simulate(
    name: str, n_rows: int = 200, noise: float = 0.05, random_state: RandomState = None
) -> tuple[Array, Array]:
    """Uniform inputs X, and targets y with normal noise of `noise` times the problem's scale."""
    function, n_features, noise_scale = PROBLEMS[checks.one_of(name, "name", PROBLEMS)]
    rng = checks.generator(random_state)
    X = rng.random((checks.integer(n_rows, "n_rows", 1), n_features))
    std = checks.positive(noise, "noise", allow_zero=True) * noise_scale
    return X, function(X) + std * rng.normal(size=n_rows)


@functools.cache
def constant_error(name: str, n_rows: int = 200, noise: float = 0.05) -> float:
    """The squared error of predicting the sample's mean: the median of 50 samples, as published."""
    rng = np.random.default_rng(0)

    def error() -> float:
        mean = simulate(name, n_rows, noise, rng)[1].mean()
        return np.mean((simulate(name, N_TEST, 0, rng)[1] - mean) ** 2)

    return float(np.median([error() for _ in range(N_CONSTANT_FITS)]))


def scaled_error(
    predict: Callable[[Array], ArrayLike],
    name: str,
    n_rows: int = 200,
    noise: float = 0.05,
    random_state: RandomState = None,
) -> float:
    """The paper's score for an estimate from `simulate(name, n_rows, noise)`.

    It is the squared error of `predict` against the noise-free function at 100,000 new points,
    divided by `constant_error`.
    """
    X, truth = simulate(name, N_TEST, 0, random_state)
    errors = checks.vector(predict(X), "the prediction", N_TEST) - truth
    return float(np.mean(errors**2)) / constant_error(name, n_rows, noise)


def make_pump(n_rows: int = 300, random_state: RandomState = 0) -> dict[str, Array]:
    """Made-up runs of a centrifugal pump on a test rig, as columns by name.

    The target is "efficiency", in percent, with noise of standard deviation 0.5. It peaks where
    the flow suits the speed and the impeller. The ambient temperature has no effect.
    """
    rng = checks.generator(random_state)
    ranges = {
        "speed": (1400, 3000),
        "diameter": (180, 260),
        "flow": (30, 120),
        "viscosity": (1, 60),
        "clearance": (0.1, 0.6),
        "ambient": (10, 35),
    }
    n_rows = checks.integer(n_rows, "n_rows", 1)
    table = {name: rng.uniform(*ends, n_rows).round(2) for name, ends in ranges.items()}
    speed, size = table["speed"] / 2200, table["diameter"] / 220
    mismatch = np.log(table["flow"] / (70 * speed * size**3))
    friction = 0.02 * np.sqrt(table["viscosity"] / (speed * size**2))
    efficiency = 88 * np.exp(-0.9 * mismatch**2 - friction - 0.2 * table["clearance"] / size)
    return table | {"efficiency": (efficiency + 0.5 * rng.normal(size=n_rows)).round(2)}
