"""Choosing a wide member's widths by the evidence in csrc/wide.hpp."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from ogive import _core
from ogive._data.features import KIND_VARIANCE, LINEAR, N_KINDS
from ogive._data.sample import Sample
from ogive._network.graph import Builder, Graph
from ogive._util.runner import Control
from ogive._util.typing import Array

N_BLOCKS = 2  # more would sharpen the widths a little, at a cost in proportion
BEND_PRECISION = 10.0  # of the prior on each input's bend
DIRECT_PRECISION = 0.1  # of the prior that holds the additive log scales of one kind together


class Widths:
    """The search for the widths, bends, amplitudes, additive scales and noise, as one vector."""

    def __init__(self, spec: Any, sample: Sample, control: Control, start: Array | None) -> None:
        self.spec, self.sample, self.control = spec, sample, control
        self.linear = sample.up_to(LINEAR, spec.inputs)
        self.direct = sample.up_to(spec.direct, spec.inputs)
        self.inputs, self.features = sample.features.T[self.linear], sample.features.T[self.direct]
        labels = (sample.column * N_KINDS + sample.kind)[self.direct]
        labels, self.group = np.unique(labels, return_inverse=True)
        self.kind = labels % N_KINDS
        n, d, scales = len(sample.y), len(self.linear), np.arange(spec.n_scales)
        self.blocks = np.array_split(np.arange(n), -(-n // spec.block_rows))[:N_BLOCKS]
        self.precisions, self.left_out = sample.weight, np.zeros(n)
        self.bends = bend_graph(np.zeros(d))
        sharpness = np.log(spec.start) + scales * np.log(spec.ratio) - 0.5 * np.log(d + 2)
        starts_and_bounds = [
            (np.repeat(sharpness, d), -9, 3),  # log scales
            (np.zeros(d), -3, 3),  # bends
            (-3.0 * scales, -12, 9),  # log amplitudes
            (0.5 * np.log(0.1 / d * KIND_VARIANCE[self.kind]), -10, 2),  # log additive scales
            (np.array([-3.0]), -18, 1),  # log noise
        ]
        starts, lows, highs = zip(*starts_and_bounds, strict=True)
        sizes = [len(start) for start in starts]
        self.slices = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        self.bounds = Bounds(np.repeat(lows, sizes), np.repeat(highs, sizes))
        self.best, self.lowest = np.concatenate(starts) if start is None else start, np.inf

    def parts(self, vector: Array) -> list[Array]:
        first, *rest = (vector[part] for part in self.slices)
        return [first.reshape(self.spec.n_scales, -1), *rest]

    def bent(self, bends: Array, inputs: Array) -> Array:
        self.bends.weights[1::2] = bends
        return self.bends(inputs.T).T[1:]

    def choose(self) -> bool:
        """Find the best vector. Returns whether the noise is better taken to vary."""
        self.descend(self.spec.iterations)
        if self.spec.bent:
            return False
        rows, sample = np.concatenate(self.blocks), self.sample
        fitted, squares = sample.y - self.left_out, sample.weight * self.left_out**2
        shape, price = _core.noise_shape(fitted[rows], squares[rows], sample.head(len(rows)).count)
        if not price:
            return False
        constant, before = self.best, self.lowest
        self.precisions, self.lowest = sample.weight.copy(), np.inf
        self.precisions[rows] *= shape
        self.descend(self.spec.iterations // 2)
        if self.lowest + price >= before:
            self.best = constant
        return self.best is not constant

    def descend(self, iterations: int) -> None:
        def callback(_: Array) -> None:
            if self.control.should_stop():
                raise StopIteration

        options = {"maxiter": iterations, "ftol": 1e-5, "maxcor": 20}
        minimize(
            self.cost,
            self.best,
            jac=True,
            method="L-BFGS-B",
            bounds=self.bounds,
            callback=callback,
            options=options,
        )

    def cost(self, vector: Array) -> tuple[float, Array]:
        """The negative logarithm of the evidence times the prior, and its gradient."""
        log_scales, bends, log_amplitudes, log_direct, log_noise = self.parts(vector)
        total, gradient = self.prior(vector)
        by_scales, by_bends, by_amplitudes, by_direct, by_noise = self.parts(gradient)
        scales, direct_scales = np.exp(log_scales)[:, :, None], np.exp(log_direct)[self.group, None]
        left_out = self.left_out.copy()
        for rows in self.blocks:
            inputs = self.inputs[:, rows]
            points = self.bent(bends, inputs) * scales
            features = np.vstack([np.ones(len(rows)), self.features[:, rows] * direct_scales])
            noise = np.exp(log_noise) / self.precisions[rows]
            cost, at_points, at_amplitudes, at_features, at_noise, left_out[rows] = _core.wide_cost(
                points, log_amplitudes, features, noise, self.sample.y[rows]
            )
            if not np.isfinite(cost):  # a large finite cost lets the line search back off
                return min(self.lowest, 1e9) + 1e3, gradient
            lambda_slopes = self.bends.core.jacobian(self.bends.weights, inputs.T, 1)[0][1::2]
            total += cost
            by_scales += (at_points * points).sum(axis=2)
            by_bends += (at_points * scales * lambda_slopes).sum(axis=(0, 2))
            by_amplitudes += at_amplitudes
            by_direct += np.bincount(self.group, at_features[1:], len(log_direct))
            by_noise += at_noise.sum()
        if total < self.lowest:
            self.best, self.lowest, self.left_out = vector.copy(), total, left_out
        return total, gradient

    def prior(self, vector: Array) -> tuple[float, Array]:
        log_scales, bends, _, log_direct, _ = self.parts(vector)
        gradient = np.zeros(len(vector))
        by_scales, by_bends, _, by_direct, _ = self.parts(gradient)
        relevances = log_scales - log_scales.mean(axis=1, keepdims=True)
        by_scales += self.spec.hold * relevances
        by_scales += self.spec.tie * (relevances - relevances.mean(axis=0))
        by_bends += BEND_PRECISION * bends
        means = np.bincount(self.kind, log_direct)[self.kind] / np.bincount(self.kind)[self.kind]
        by_direct += DIRECT_PRECISION * (log_direct - means)
        return 0.5 * float(vector @ gradient), gradient  # it is a quadratic form


def bend_graph(bends: Array) -> Graph:
    """Bends each input. The first output is their sum, whose Jacobian holds each one's slopes."""
    builder = Builder(len(bends))
    bent = [
        builder.add("box_cox", [x], [1, k])[0] for x, k in zip(builder.inputs, bends, strict=True)
    ]
    return builder.build(builder.add("sum", bent) + bent)
