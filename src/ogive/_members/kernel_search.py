"""Choosing a Gaussian process's kernel by the evidence in csrc/members/gaussian_process.hpp."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from ogive import _core
from ogive._data.features import KIND_VARIANCE, N_KINDS, Kind
from ogive._data.sample import Sample
from ogive._network.graph import Builder, Graph
from ogive._util.runner import Control
from ogive._util.typing import Array


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A sum of stationary kernels on warped inputs and of an additive part, and its prior.

    Each of the first has its own inverse length scale for each input. An input's warp is a
    Box-Cox transform, which lets the length scale change along it.
    """

    activation: str = "exp"  # for the squared exponential, or "matern" for the rougher Matern 3/2
    n_scales: int = 1
    additive: Kind = Kind.NONE  # the last kind of feature that the additive part reads
    sharpness: float = 1.0  # of the first kernel, to start from
    ratio: float = 3.0  # between that of one kernel and the next
    # Precisions of the priors that give the kernels similar relevances, that keep an input from
    # being switched off too soon, that keep a warp mild, and that hold one kind's additive
    # variances together.
    tie: float = 0.3
    hold: float = 0.1
    warp_precision: float = 10.0
    additive_precision: float = 0.1
    # The evidence is that of the first few blocks of rows, taken as independent.
    block_rows: int = 400
    n_blocks: int = 2


class Hyperparameters(NamedTuple):
    log_scales: Array  # inverse lengths: kernels by inputs
    lambdas: Array  # of the inputs' warps
    log_amplitudes: Array  # each kernel's variance
    log_additive: Array  # a standard deviation for each input and kind of feature
    log_noise: Array  # one variance


class KernelSearch:
    """The search for the Hyperparameters, which scipy sees as one vector."""

    def __init__(
        self,
        kernel: Kernel,
        inputs: tuple[int, ...] | None,
        sample: Sample,
        control: Control,
        start: Array | None,
    ) -> None:
        self.kernel, self.sample, self.control = kernel, sample, control
        self.input_reads = sample.up_to(Kind.WARPED, inputs)
        self.additive_reads = sample.up_to(kernel.additive, inputs)
        self.inputs = sample.features.T[self.input_reads]
        self.features = sample.features.T[self.additive_reads]
        labels = (sample.column * N_KINDS + sample.kind)[self.additive_reads]
        labels, self.group = np.unique(labels, return_inverse=True)
        self._kind = labels % N_KINDS
        n, d, scales = len(sample.y), len(self.inputs), np.arange(kernel.n_scales)
        self._blocks = np.array_split(np.arange(n), -(-n // kernel.block_rows))[: kernel.n_blocks]
        self._precisions, self._left_out = sample.weight, np.zeros(n)
        self._warps = warp_graph(np.zeros(d)).core
        first = np.log(kernel.sharpness) + scales * np.log(kernel.ratio) - 0.5 * np.log(d + 2)
        starts = Hyperparameters(
            log_scales=np.repeat(first, d),
            lambdas=np.zeros(d),
            log_amplitudes=-3.0 * scales,
            log_additive=0.5 * np.log(0.1 / d * KIND_VARIANCE[self._kind]),
            log_noise=np.array([-3.0]),
        )
        sizes = [len(part) for part in starts]
        self._slices = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        least_noise = np.log(np.clip(sample.pure_error.least, np.exp(-18), 1))
        lows, highs = (-9, -3, -12, -10, least_noise), (3, 3, 9, 2, 1)
        self._bounds = Bounds(np.repeat(lows, sizes), np.repeat(highs, sizes))
        self.best, self._lowest = np.concatenate(starts) if start is None else start, np.inf

    def parts(self, vector: Array) -> Hyperparameters:
        """Views of a vector."""
        first, *rest = (vector[part] for part in self._slices)
        return Hyperparameters(first.reshape(self.kernel.n_scales, -1), *rest)

    def warped(self, lambdas: Array, inputs: Array) -> Array:
        return self._warps.predict(_warp_weights(lambdas), inputs.T, 1)[0][1:]

    def descend(self, iterations: int) -> None:
        def callback(_: Array) -> None:
            if self.control.should_stop():
                raise StopIteration

        minimize(
            self.cost,
            self.best,
            jac=True,
            method="L-BFGS-B",
            bounds=self._bounds,
            callback=callback,
            options={"maxiter": iterations, "ftol": 1e-5, "maxcor": 20},
        )

    def try_varying_noise(self, iterations: int) -> bool:
        """Search again with noise that follows the fitted value. Returns whether that is better."""
        rows, sample = np.concatenate(self._blocks), self.sample
        fitted, squares = sample.y - self._left_out, sample.weight * self._left_out**2
        shape, price = _core.noise_shape(fitted[rows], squares[rows], sample.head(len(rows)).count)
        if not price or sample.groups is not None:
            return False
        constant, before = self.best, self._lowest
        self._precisions, self._lowest = sample.weight.copy(), np.inf
        self._precisions[rows] *= shape
        self.descend(iterations)
        if self._lowest + price >= before:
            self.best = constant
        return self.best is not constant

    def cost(self, vector: Array) -> tuple[float, Array]:
        """The negative logarithm of the evidence times the prior, and its gradient."""
        at, (total, gradient) = self.parts(vector), self._prior(vector)
        by_scales, by_lambdas, by_amplitudes, by_additive, by_noise = self.parts(gradient)
        scales, additive = np.exp(at.log_scales)[..., None], np.exp(at.log_additive)[self.group]
        left_out = self._left_out.copy()
        for rows in self._blocks:
            inputs, y = self.inputs[:, rows], self.sample.y[rows]
            points = self.warped(at.lambdas, inputs) * scales
            shared = self._group_features(rows) * np.exp(at.log_noise / 2)
            features = np.vstack(
                [np.ones(len(rows)), self.features[:, rows] * additive[:, None], shared]
            )
            noise = np.exp(at.log_noise) / self._precisions[rows]
            cost, at_points, at_amplitudes, at_features, at_noise, left_out[rows] = (
                _core.gaussian_process_cost(
                    points, at.log_amplitudes, features, noise, y, self.kernel.activation
                )
            )
            if not np.isfinite(cost):  # a large finite cost lets the line search back off
                return min(self._lowest, 1e9) + 1e3, gradient
            lambda_slopes = self._warps.jacobian(_warp_weights(at.lambdas), inputs.T, 1)[0][1::2]
            total += cost
            by_scales += (at_points * points).sum(axis=2)
            by_lambdas += (at_points * scales * lambda_slopes).sum(axis=(0, 2))
            by_amplitudes += at_amplitudes
            by_additive += np.bincount(
                self.group, at_features[1 : 1 + len(additive)], len(by_additive)
            )
            by_noise += at_noise.sum() + at_features[1 + len(additive) :].sum() / 2
        if total < self._lowest:
            self.best, self._lowest, self._left_out = vector.copy(), total, left_out
        return total, gradient

    def _group_features(self, rows: Array) -> Array:
        """Groups by rows: features that give the noise which a group shares, for unit noise."""
        if self.sample.groups is None:
            return np.empty((0, len(rows)))
        groups = self.sample.groups[rows]
        return self.sample.group_ratio**0.5 * (np.unique(groups)[:, None] == groups)

    def _prior(self, vector: Array) -> tuple[float, Array]:
        at, kernel, kind, gradient = self.parts(vector), self.kernel, self._kind, 0 * vector
        by_scales, by_lambdas, _, by_additive, _ = self.parts(gradient)
        relevances = at.log_scales - at.log_scales.mean(axis=1, keepdims=True)
        by_scales += kernel.hold * relevances
        by_scales += kernel.tie * (relevances - relevances.mean(axis=0))
        by_lambdas += kernel.warp_precision * at.lambdas
        means = np.bincount(kind, at.log_additive)[kind] / np.bincount(kind)[kind]
        by_additive += kernel.additive_precision * (at.log_additive - means)
        cost = 0.5 * float(vector @ gradient)  # so far it is a quadratic form
        variance, freedom, _ = self.sample.pure_error
        ratio = variance * np.exp(-at.log_noise[0])
        gradient[-1] += freedom / 2 * (1 - ratio)
        return cost + freedom / 2 * (at.log_noise[0] + ratio), gradient


def warp_graph(lambdas: Array) -> Graph:
    """Warps each input. The first output is their sum, whose Jacobian holds each one's slopes."""
    builder = Builder(len(lambdas))
    pairs = zip(builder.inputs, lambdas, strict=True)
    warped = [builder.add("box_cox", [x], [1, k])[0] for x, k in pairs]
    return builder.build(builder.add("sum", warped) + warped)


def _warp_weights(lambdas: Array) -> Array:
    """Those of `warp_graph`."""
    weights = np.ones(2 * len(lambdas))
    weights[1::2] = lambdas
    return weights
