"""A deep member: a few full layers, with more weights than the evidence loop can afford.

It is fitted by minibatches, in float32, under a prior that is proportional to exp(-price |w|) and
so prunes what the rows do not support. It has no evidence, so it is judged on rows it holds out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ogive import _core
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control
from ogive._util.typing import Array

from .laplace import LEAST_NOISE, fit_without_prior
from .protocol import Candidate, Fit

TILE_ROWS, BLOCK_NEURONS = 64, 4  # that the kernels compute together
# Between two looks at the held-out rows and the clock: the most steps, and the most cells gathered.
ROUND_STEPS, ROUND_CELLS = 50, 2**21


@dataclass(frozen=True, kw_only=True)
class DeepNetwork(Candidate):
    """Its sizes are given for `usual_rows`, and follow the number of rows to the given powers."""

    has_evidence: ClassVar[bool] = False
    streams: ClassVar[bool] = True

    activations: tuple[str, ...]
    fold: int = 0  # which rows it holds out, of so many sets
    n_folds: int = 1
    held_out_power: float = 0.7  # it holds out the number of rows to this power
    least_rows: int = 500

    usual_rows: int = 100_000
    widths: tuple[int, ...] = (48, 24, 16)
    width_power: float = 0.1
    batch_rows: int = 1024
    batch_power: float = 0.4  # below the usual rows
    steps: int = 3000
    steps_power: float = 0.5  # above the usual rows

    rate: float = 0.02
    rising_steps: int = 50  # over which the rate rises
    falling_share: float = 0.8  # of the fit, over which it falls to zero
    decay: float = 0.01
    bias_spread: float = 0.5  # at the start
    first_price: float = 30.0  # of the weights on the inputs
    later_price: float = 5.0
    # The prior comes in over this share of the fit. Sooner, it would prune neurons not yet in use.
    prior_share: float = 0.4
    uncertain_weights: int = 600  # the largest, which stand for all in the posterior

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: None = None
    ) -> Fit:
        reads = sample.up_to(Kind.LINEAR, self.inputs)
        held_out = sample.fold(self.fold, self.n_folds, len(sample.whole.y) ** self.held_out_power)
        X, y, weight = sample.read(reads)[held_out], sample.y[held_out], sample.weight[held_out]

        def error(graph: Graph) -> float:
            squares = (graph(X)[:, 0] - y) ** 2
            return max(float(np.average(squares, weights=weight)), LEAST_NOISE)

        graph = self._descend(sample, reads, held_out, error, rng, control)
        if not np.isfinite(noise := error(graph)):
            raise FloatingPointError("the fit left the range of floating point")
        scales = np.abs(graph.weights)
        scales[np.argsort(-scales)[self.uncertain_weights :]] = 0
        layers = [f"{layer.width} {layer.activation}" for layer in graph.layers[-2::-1]]
        name = f"deep network: {' of '.join(layers)}"
        return fit_without_prior(name, reads, graph, sample, noise, held_out, scales)

    def _descend(
        self,
        sample: Sample,
        reads: Array,
        held_out: Array,
        error: Callable[[Graph], float],
        rng: np.random.Generator,
        control: Control,
    ) -> Graph:
        read, size = sample.reader(reads), len(sample.whole.y) / self.usual_rows
        training = np.delete(np.arange(len(sample.whole.y), dtype=np.int32), held_out)
        graph, prices = self._start(len(reads), size**self.width_power, rng)
        rates = self._rates(round(self.steps * max(size, 1) ** self.steps_power))
        batch = TILE_ROWS * round(self.batch_rows / TILE_ROWS * min(size, 1) ** self.batch_power)
        n_steps = int(np.clip(ROUND_CELLS // (batch * len(reads)), 1, ROUND_STEPS))
        soap = _core.Soap(graph.core, graph.weights)
        for first in range(0, len(rates), n_steps):
            if control.should_stop():
                break
            own = rates[first : first + n_steps]
            rows = training[np.arange(first * batch, (first + len(own)) * batch) % len(training)]
            # The held-out error stands for the noise, so a fit that overfits is held more firmly.
            strength = min(first / len(rates) / self.prior_share, 1) ** 2
            penalties = 2 * error(graph) / len(training) * strength * prices
            weights = soap.descend(*read(rows), own, penalties, self.decay, control.threads)
            graph = replace(graph, weights=weights)
        return graph

    def _start(self, n_inputs: int, growth: float, rng: np.random.Generator) -> tuple[Graph, Array]:
        """Random layers with an output of zero, and each weight's price."""
        builder, prices = Builder(n_inputs), []
        values, price = builder.inputs, self.first_price
        for activation, usual in zip(self.activations, self.widths, strict=True):
            width, n = BLOCK_NEURONS * round(usual * growth / BLOCK_NEURONS), len(values)
            weights = np.r_[self.bias_spread, np.full(n, n**-0.5)] * rng.normal(size=(width, n + 1))
            values = builder.add(activation, [ONE, *values], weights)
            prices += [0.0, *[price] * n] * width
            price = self.later_price
        output = builder.add("identity", [ONE, *values], np.zeros(len(values) + 1))
        return builder.build(output), np.array([*prices, 0.0, *[price] * len(values)])

    def _rates(self, n_steps: int) -> Array:
        steps = np.arange(n_steps)
        rising = (steps + 1) / self.rising_steps
        falling = (1 - steps / n_steps) / self.falling_share
        return self.rate * np.minimum(rising, falling).clip(max=1)
