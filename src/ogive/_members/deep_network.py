"""A deep member: a few full layers, with more weights than the evidence loop can afford.

It is fitted by minibatches, in float32, under a prior that is proportional to exp(-price |w|) and
so prunes what the rows do not support. It has no evidence, so it is judged on rows it holds out.

Its first layer may also read periodic features, which are sines of single inputs with learned
frequencies (Gorishniy and others, 2022). They let it follow fine detail along each input.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from ogive import _core
from ogive._data.coarse_range import coarse_range
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph, chained
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .laplace import LEAST_NOISE, fit_without_prior
from .protocol import Candidate, Fit
from .working_response import deviance, working_response

TILE_ROWS, BLOCK_NEURONS = 64, 4  # that the kernels compute together
# Between two looks at the held-out rows and the clock: the most steps, and the most cells gathered.
ROUND_STEPS, ROUND_CELLS = 50, 2**21


@dataclass(frozen=True, kw_only=True)
class DeepNetwork(Candidate):
    """Its sizes are given for `usual_rows`, and follow the number of rows to the given powers."""

    has_evidence: ClassVar[bool] = False
    streams: ClassVar[bool] = True
    takes_any_likelihood: ClassVar[bool] = True

    activations: tuple[tuple[str, ...], ...]  # of the layers; the folds take these in turn
    fold: int = 0  # which rows it holds out, of so many sets
    n_folds: int = 4
    held_out_power: float = 0.7  # it holds out the number of rows to this power
    least_rows: int = 500

    reach: float = 3.0  # standard deviations, past which an input levels off
    # The output is free to this share of half the target's range beyond it, and then levels off.
    margin: float = 0.15
    hides_range: bool = False  # whether it keeps only a coarse range of the target
    n_sines: int = 0  # periodic features of each input that has more than a few values
    most_sines: int = 160  # of all inputs
    frequency: float = 5.0  # their standard deviation at the start

    usual_rows: int = 100_000
    widths: tuple[int, ...] = (48, 24, 16)
    width_power: float = 0.1
    batch_rows: int = 1024
    batch_power: float = 0.4  # below the usual rows
    steps: int = 3000
    steps_powers: tuple[float, float] = (0.0, 0.5)  # below the usual rows, and above

    rate: float = 0.02
    rising_steps: int = 50  # over which the rate rises
    falling_share: float = 0.8  # of the fit, over which it falls to zero
    # Under a link, a round descends on the working response at its start. So it aims to move a row
    # only so far, at a rate that is lower by the square root of its passes over the rows.
    most_step: float = 0.7
    worst_rise: float = 1.5  # of the held-out deviance over its least, which ends such a fit
    decay: float = 0.01
    gain: float = 1.0  # the length of a neuron's weights at the start
    bias_spread: float = 0.5
    first_price: float = 30.0  # of the first full layer's weights
    later_price: float = 5.0
    # The prior comes in over this share of the fit. Sooner, it would prune neurons not yet in use.
    prior_share: float = 0.4
    # The posterior is over this many of the largest weights or, if 0, over the output's alone.
    uncertain_weights: int = 600

    def follow_ups(self, count: int) -> list[Self]:
        return [replace(self, fold=k) for k in range(1, min(1 + count, self.n_folds))]

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: None = None
    ) -> Fit:
        reads = sample.up_to(Kind.LINEAR, self.inputs)
        held_out = sample.fold(self.fold, self.n_folds, len(sample.whole.y) ** self.held_out_power)
        if not 0 < len(held_out) < len(sample.y):
            raise UnsuitedError("there are too few groups to hold some out")
        front = self._front(len(reads))
        X = front(sample.read(reads)[held_out])

        def error(graph: Graph) -> float:
            return max(deviance(sample, held_out, graph(X)[:, 0]), LEAST_NOISE)

        graph = self._descend(sample, reads, front, held_out, error, rng, control)
        if not np.isfinite(noise := error(graph)):
            raise FloatingPointError("the fit left the range of floating point")
        full = graph.layers[-1 - len(self.widths) : -1]
        is_linked = sample.likelihood.link != "identity"
        reached = graph(front(sample.read(reads)))[:, 0] if is_linked else sample.whole.y
        graph, scales = self._enclosed(front, graph, self._back(reached))
        layers = [f"{layer.width} {layer.activation}" for layer in reversed(full)]
        name = "deep network: " + " of ".join(layers + ["periodic features"] * (self.n_sines > 0))
        return fit_without_prior(name, reads, graph, sample, noise, held_out, scales)

    def _enclosed(self, front: Graph, fitted: Graph, back: Graph) -> tuple[Graph, Array]:
        """The whole member, and each weight's prior standard deviation for its posterior."""
        scales, n_frozen = np.abs(fitted.weights), len(front.layers)
        if self.uncertain_weights:
            scales[np.argsort(-scales)[self.uncertain_weights :]] = 0
        else:
            n_frozen += len(fitted.layers) - 1
            scales = np.maximum(scales, 1.0)
            scales[: -fitted.layers[-1].stride] = 0
        whole = replace(chained(chained(front, fitted), back), n_frozen=n_frozen)
        return whole, np.pad(scales, (len(front.weights), len(back.weights)))

    def _back(self, y: Array) -> Graph:
        """The output, levelled off past the range of y, which only a wild row would leave."""
        y = np.array(coarse_range(y)) if self.hides_range else y
        middle, half = (y.max() + y.min()) / 2, (1 + self.margin) * np.ptp(y) / 2 or 1.0
        builder = Builder(1)
        limited = builder.add("limit", [ONE, 1], [-middle / half, 1 / half], self.margin)
        return builder.build(builder.add("identity", [ONE, *limited], [middle, half]))

    def _front(self, n_inputs: int) -> Graph:
        """Each input, levelled off far from the data, where a deep network could give anything."""
        builder = Builder(n_inputs)
        limited = [builder.add("limit", [x], 1 / self.reach, 1.0) for x in builder.inputs]
        return builder.build([builder.add("identity", x, self.reach)[0] for x in limited])

    def _descend(
        self,
        sample: Sample,
        reads: Array,
        front: Graph,
        held_out: Array,
        error: Callable[[Graph], float],
        rng: np.random.Generator,
        control: Control,
    ) -> Graph:
        read, size = sample.reader(reads), len(sample.whole.y) / self.usual_rows
        training = np.delete(np.arange(len(sample.whole.y), dtype=np.int32), held_out)
        graph, prices = self._start(sample, reads, size**self.width_power, rng)
        rates = self._rates(round(self.steps * size ** self.steps_powers[size > 1]))
        n_tiles = round(self.batch_rows / TILE_ROWS * min(size, 1) ** self.batch_power)
        batch = TILE_ROWS * max(n_tiles, 1)
        n_steps = int(np.clip(ROUND_CELLS // (batch * len(reads)), 1, ROUND_STEPS))
        soap = _core.Soap(graph.core, graph.weights)
        is_linked, loss = sample.likelihood.link != "identity", error(graph)
        least, best = loss, graph
        if is_linked:
            rates /= max(n_steps * batch / len(training), 1) ** 0.5
        for first in range(0, len(rates), n_steps):
            if control.should_stop():
                break
            own = rates[first : first + n_steps]
            rows = training[np.arange(first * batch, (first + len(own)) * batch) % len(training)]
            # The held-out error stands for the noise, so a fit that overfits is held more firmly.
            strength = min(first / len(rates) / self.prior_share, 1) ** 2
            penalties = 2 * loss / len(training) * strength * prices
            X, y, weight = read(rows)
            X = front(X)
            if is_linked:
                _, first_of, position = np.unique(rows, return_index=True, return_inverse=True)
                fitted = graph(X[first_of], control.threads)[position, 0]
                y, weight = working_response(sample, rows, fitted, self.most_step)
            weights = soap.descend(X, y, weight, own, penalties, self.decay, control.threads)
            graph = replace(graph, weights=weights)
            if (loss := error(graph)) < least:
                least, best = loss, graph
            # No prior holds a network that has separated the classes, so it is stopped early.
            if is_linked and loss > self.worst_rise * least:
                break
        return best if is_linked else graph

    def _start(
        self, sample: Sample, reads: Array, growth: float, rng: np.random.Generator
    ) -> tuple[Graph, Array]:
        """Random layers with an output of zero, and each weight's price."""
        builder = Builder(len(reads))
        sines = self._add_sines(builder, sample, reads, rng) if self.n_sines else []
        values, price, prices = builder.inputs + sines, self.first_price, [0.0] * 2 * len(sines)
        activations = self.activations[self.fold % len(self.activations)]
        for activation, usual in zip(activations, self.widths, strict=True):
            width, n = BLOCK_NEURONS * round(usual * growth / BLOCK_NEURONS), len(values)
            spreads = np.r_[self.bias_spread, np.full(n, self.gain * n**-0.5)]
            weights = spreads * rng.normal(size=(width, n + 1))
            values = builder.add(activation, [ONE, *values], weights, activation == "hinge")
            prices += [0.0, *[price] * n] * width
            price = self.later_price
        output = builder.add("identity", [ONE, *values], np.zeros(len(values) + 1))
        return builder.build(output), np.array([*prices, 0.0, *[price] * len(values)])

    def _add_sines(
        self, builder: Builder, sample: Sample, reads: Array, rng: np.random.Generator
    ) -> list[int]:
        varied = np.isin(sample.column[reads], sample.column[sample.kind == Kind.COSINE])
        sources = np.array(builder.inputs)[varied & (sample.kind[reads] == Kind.WARPED)].tolist()
        if not sources or not (count := min(self.n_sines, self.most_sines // len(sources))):
            raise UnsuitedError("there are no inputs for periodic features, or too many")
        sines = []
        for source in sources:
            # One frequency from each equally likely band, so that no band is missed.
            frequencies = self.frequency * ndtri(
                0.5 + (np.arange(count) + rng.random(count)) / count / 2
            )
            weights = np.c_[rng.uniform(-np.pi, np.pi, count), frequencies]
            sines += builder.add("sine", [ONE, source], weights)
        return sines

    def _rates(self, n_steps: int) -> Array:
        steps = np.arange(n_steps)
        rising = (steps + 1) / self.rising_steps
        falling = (1 - steps / n_steps) / self.falling_share
        return self.rate * np.minimum(rising, falling).clip(max=1)
