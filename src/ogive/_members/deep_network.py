"""A deep member: a few full layers, with more weights than the evidence loop can afford.

It is fitted by minibatches, in float32, under a prior that is proportional to exp(-price |w|) and
so prunes what the rows do not support. It has no evidence, so it is judged on rows it leaves out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive import _core
from ogive._data.features import KIND_NAMES, RAW
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control
from ogive._util.typing import Array

from .protocol import LEAST_NOISE, Draws, Fit, laplace

# Sizes are given for this many rows, and follow the rows to these powers: the widths always, the
# batch below it, and the number of steps above it.
USUAL_ROWS = 100_000
WIDTH_POWER, BATCH_POWER, STEPS_POWER = 0.1, 0.4, 0.5
BATCH_ROWS, TILE_ROWS = 1024, 64  # a batch is whole tiles
BLOCK_NEURONS = 4  # that the kernels compute together
BIAS_SPREAD = 0.5  # at the start
HELD_OUT_POWER = 0.7  # each member leaves out the rows to this power
# Between looks at the held-out rows and the clock: the most steps, and the most cells gathered.
ROUND_STEPS, ROUND_CELLS = 50, 2**21
# The rate rises for these steps, and then falls to zero over this share of the fit.
RISING_STEPS, FALLING_SHARE = 50, 0.8
RATE, DECAY = 0.02, 0.01
FIRST_PRICE, LATER_PRICE = 30.0, 5.0  # of the weights on the inputs, and of the others
# The prior comes in over this share of the fit. Sooner, it would prune neurons not yet in use.
PRIOR_SHARE = 0.4
UNCERTAIN_WEIGHTS = 600  # the largest, which stand for all in the Laplace step


class HeldOutFit(NamedTuple):
    fit: Fit
    held_out: Array  # positions in the sample


@dataclass(frozen=True)
class Deep:
    """A candidate."""

    activations: tuple[str, ...]
    widths: tuple[int, ...] = (48, 24, 16)
    steps: int = 3000

    def fit(
        self, sample: Sample, held_out: Array, rng: np.random.Generator, control: Control
    ) -> Fit:
        """Fit all but some of the sample's rows. Raises FloatingPointError if that fails."""
        reads = sample.up_to(RAW)
        features, weight = sample.read(reads), sample.weight[held_out]
        X, y = features[held_out], sample.y[held_out]

        def error(graph: Graph) -> float:
            squares = (graph(X)[:, 0] - y) ** 2
            return max(float(np.average(squares, weights=weight)), LEAST_NOISE)

        graph = self._descend(sample, reads, held_out, error, rng, control)
        noise = error(graph)
        if not np.isfinite(noise):
            raise FloatingPointError("the fit left the range of floating point")

        def draw(draws: Draws) -> tuple[Array, Array]:
            share = sample.whole.weight.sum() / sample.weight.sum()
            precisions, scales = share * sample.weight / noise, np.abs(graph.weights)
            precisions[held_out] = 0
            scales[np.argsort(-scales)[UNCERTAIN_WEIGHTS:]] = 0
            directions, leverages = laplace(graph, features, sample.y, precisions, scales, draws)
            return directions, leverages / share

        layers = [f"{layer.width} {layer.activation}" for layer in graph.layers[-2::-1]]
        name = f"{' of '.join(layers)} on {KIND_NAMES[RAW]}"
        likelihood = -0.5 * sample.count * (1 + np.log(noise))
        return Fit(name, reads, graph, graph(features)[:, 0], draw, likelihood, likelihood, noise)

    def _descend(
        self,
        sample: Sample,
        reads: Array,
        held_out: Array,
        error: Callable[[Graph], float],
        rng: np.random.Generator,
        control: Control,
    ) -> Graph:
        read, size = sample.reader(reads), len(sample.whole.y) / USUAL_ROWS
        fitted = np.delete(np.arange(len(sample.whole.y), dtype=np.int32), held_out)
        graph, prices = self._start(len(reads), size**WIDTH_POWER, rng)
        rates = RATE * _schedule(round(self.steps * max(size, 1) ** STEPS_POWER))
        batch = TILE_ROWS * round(BATCH_ROWS / TILE_ROWS * min(size, 1) ** BATCH_POWER)
        n_steps = int(np.clip(ROUND_CELLS // (batch * len(reads)), 1, ROUND_STEPS))
        soap = _core.Soap(graph.core, graph.weights)
        for first in range(0, len(rates), n_steps):
            if control.should_stop():
                break
            own = rates[first : first + n_steps]
            rows = fitted[np.arange(first * batch, (first + len(own)) * batch) % len(fitted)]
            # The held-out error stands for the noise, so a fit that overfits is held more firmly.
            strength = min(first / len(rates) / PRIOR_SHARE, 1) ** 2
            penalties = 2 * error(graph) / len(fitted) * strength * prices
            graph.weights[:] = soap.descend(*read(rows), own, penalties, DECAY, control.threads)
        return graph

    def _start(self, n_inputs: int, growth: float, rng: np.random.Generator) -> tuple[Graph, Array]:
        """Random layers with an output of zero, and each weight's price."""
        builder, prices = Builder(n_inputs), []
        values, price = builder.inputs, FIRST_PRICE
        for activation, usual in zip(self.activations, self.widths, strict=True):
            width, n = BLOCK_NEURONS * round(usual * growth / BLOCK_NEURONS), len(values)
            weights = np.r_[BIAS_SPREAD, np.full(n, n**-0.5)] * rng.normal(size=(width, n + 1))
            values = builder.add(activation, [ONE, *values], weights)
            prices += [0.0, *[price] * n] * width
            price = LATER_PRICE
        output = builder.add("identity", [ONE, *values], np.zeros(len(values) + 1))
        return builder.build(output), np.array([*prices, 0.0, *[price] * len(values)])


def folds(sample: Sample, firsts: Array, count: int) -> list[Array]:
    """Different rows for each of so many members to leave out. A row goes with its first copy."""
    originals, ranks = np.unique(firsts, return_inverse=True)
    share = min(len(sample.whole.y) ** HELD_OUT_POWER / len(sample.y), 1 / max(count, 2))
    fold = ranks // max(int(share * len(originals)), 1)
    return [np.flatnonzero(fold == k) for k in range(count)]


def _schedule(n_steps: int) -> Array:
    """Each step's share of the full rate."""
    steps = np.arange(n_steps)
    rising, falling = (steps + 1) / RISING_STEPS, (1 - steps / n_steps) / FALLING_SHARE
    return np.minimum(rising, falling).clip(max=1)
