"""How much a run is worth making. Each score is a logarithm, so that tiny ones still differ."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from ogive._util.typing import Array

from .warp import Warp

MOST_BOXES = 300  # that cover what a Pareto front leaves to gain


class Belief(Protocol):
    """What is known of one target: at each point, a normal distribution on a warped scale."""

    @property
    def warp(self) -> Warp: ...
    @property
    def noise(self) -> float:
        """The standard deviation that a run adds."""

    def at(self, points: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation."""

    def given(self, pending: Array) -> Self:
        """What will be known once these runs are in, if they come out as predicted."""


class Aim(NamedTuple):
    """A target to make small if `sign` is 1, or large if it is -1."""

    belief: Belief
    sign: int


class Limit(NamedTuple):
    belief: Belief
    low: float
    high: float
    strictness: float = 1.0  # the power to which its chance is raised

    def log_chance(self, points: Array) -> Array:
        ends = self.belief.warp(np.array([self.low, self.high]))
        return self.strictness * log_chance_between(*self.belief.at(points), *ends)


def log_chance_between(mean: Array, std: Array, low: float, high: float) -> Array:
    below, above = (low - mean) / std, (high - mean) / std
    flip = below > 0  # to the tail in which the normal distribution is computed accurately
    outer, inner = log_ndtr(np.where(flip, -below, above)), log_ndtr(np.where(flip, -above, below))
    return outer + np.log(-np.expm1(np.minimum(inner - outer, -1e-12)))


def log_improvement(mean: Array, std: Array, best: Array | float) -> Array:
    """log E max(best - y, 0), for a normal y."""
    z = (best - mean) / std
    near, far = z.clip(-1), z.clip(-1e4, -1)
    direct = np.log(near * ndtr(near) + np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi))
    ratio = 1 + far * np.sqrt(np.pi / 2) * erfcx(-far / np.sqrt(2))
    return np.log(std) + np.where(z > -1, direct, np.log(ratio / np.sqrt(2 * np.pi)) - z**2 / 2)


def after_a_run(belief: Belief, points: Array) -> tuple[Array, Array]:
    """The mean and spread of what the prediction at each point will be, once it has been run.

    Noise narrows that, so a run that would mostly measure noise is worth little.
    """
    mean, std = belief.at(points)
    return mean, std**2 / np.hypot(std, belief.noise)


class Improvement:
    """The expected gain in the volume that some results dominate: with one aim, in the best.

    `results` are runs by aims, in the targets' units times their signs.
    """

    def __init__(self, aims: Sequence[Aim], results: Array) -> None:
        self.aims = aims
        if len(aims) == 1:
            self._best = self._warped(0, results.min())
            return
        front = results[is_undominated(results)]
        reach = np.maximum(np.ptp(front, axis=0), 0.1 * np.ptp(results, axis=0))
        reach = np.where(reach > 0, reach, [0.1 * aim.belief.warp.span for aim in aims])
        lows, highs = _open_boxes(front, front.min(axis=0) - reach, front.max(axis=0) + 0.3 * reach)
        self._sides = []  # for each aim: the warped edges, each box's two, and its mean slope
        for k in range(len(aims)):
            edges, ends = np.unique([lows[:, k], highs[:, k]], return_inverse=True)
            warped, (first, last) = self._warped(k, edges), ends.reshape(2, -1)
            slopes = (edges[last] - edges[first]) / (warped[last] - warped[first]).clip(1e-300)
            self._sides.append((warped, first, last, np.log(slopes)))

    def _warped(self, k: int, results: Array) -> Array:
        belief, sign = self.aims[k]
        return sign * belief.warp(sign * results)

    def __call__(self, points: Array) -> Array:
        moments = [after_a_run(aim.belief, points) for aim in self.aims]
        if len(self.aims) == 1:
            ((mean, std),) = moments
            return log_improvement(self.aims[0].sign * mean, std, self._best)
        volumes = np.zeros((len(points), 1))
        for aim, (mean, std), side in zip(self.aims, moments, self._sides, strict=True):
            edges, first, last, log_slopes = side
            gains = log_improvement(aim.sign * mean[:, None], std[:, None], edges)
            within = np.log(-np.expm1(np.minimum(gains[:, first] - gains[:, last], -1e-12)))
            volumes = volumes + gains[:, last] + within + log_slopes
        return np.logaddexp.reduce(volumes, axis=1)


def is_undominated(results: Array) -> Array:
    """Whether no other row is as low in every column, and lower in one."""
    return np.array([not np.any((results <= r).all(1) & (results < r).any(1)) for r in results])


def _open_boxes(front: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Boxes that cover what no point dominates between two corners, or the largest of them."""
    lows, highs = low[None], high[None]
    for point in front[np.argsort(front[:, 0])]:
        cut = (point < highs).all(axis=1)
        pieces, rest = [(lows[~cut], highs[~cut])], lows[cut]
        for k, value in enumerate(point):
            below = np.where(np.arange(len(point)) == k, np.minimum(value, highs[cut]), highs[cut])
            pieces.append((rest.copy(), below))
            rest[:, k] = np.maximum(rest[:, k], value)
        lows, highs = map(np.concatenate, zip(*pieces, strict=True))
        volumes = ((highs - lows) / (high - low)).clip(0).prod(axis=1)
        kept = np.argsort(-volumes)[: min(np.count_nonzero(volumes), MOST_BOXES)]
        lows, highs = lows[kept], highs[kept]
    return lows, highs
