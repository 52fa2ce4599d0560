"""The wide member: a sum of many products of Gaussian factors, beside an additive part.

This is Barron's product dictionary on bent inputs, at one or more scales. With a product at
every row it would equal a Gaussian process's mean, so its widths are chosen by that evidence.
Its centres are then placed between the rows, since a model should not give the rows away.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ogive import _core
from ogive._data.features import KIND_NAMES, NOTHING, SQUARE
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .architecture import Architecture
from .kernel_search import Widths, bend_graph
from .protocol import Draws, Fit, laplace, unevenness
from .shallow_network import Narrow

CENTRES_POWER = 0.22
NEIGHBOURS = 6  # that a centre is moved towards or away from
SHIFT = 0.3  # of the way to them: enough to hide the row, little enough to cost no accuracy
RESOLUTION = 1e-3  # a centre is dropped if the others give it to this share of the noise variance
# Nats off the evidence for each width, bend or additive scale in use.
PARAMETER_PRICE = 0.4
LIVE_LOG_SCALE = -6.0  # below this an input is switched off
GUIDE = Narrow(Architecture(2, direct=SQUARE, variance=0.2), rounds=12)  # finds the output bend
LEAST_BEND = 0.15  # below which a bent member would only repeat a straight one
LEAST_SLOPE = 0.01
BENT_PASSES = 2  # the second is guided by the first
CHUNK_ROWS = 1024  # between looks at the clock


@dataclass(frozen=True)
class Wide:
    """A candidate."""

    n_scales: int = 1
    direct: int = NOTHING  # the last kind of feature that the additive part reads
    start: float = 1.0  # the first scale's sharpness to start from
    ratio: float = 3.0  # between that of one scale and the next
    tie: float = 0.3  # precision of the prior that gives the scales similar relevances
    hold: float = 0.1  # and of the one that keeps inputs from being switched off too soon
    bent: bool = False  # whether the output has a bend
    centres: int = 180  # a scale has at most this many, times rows ^ CENTRES_POWER
    iterations: int = 40
    block_rows: int = 400  # the widths are chosen on blocks of rows, taken as independent
    inputs: tuple[int, ...] | None = None  # those it reads, if not all

    @property
    def name(self) -> str:
        additive = f"additive {KIND_NAMES[self.direct]} + " * (self.direct != NOTHING)
        whole = f"{additive}Gaussian products at {self.n_scales} scale{'s' * (self.n_scales > 1)}"
        return f"bend({whole})" if self.bent else whole

    def resumed(self, rounds: int) -> "Wide":
        return replace(self, iterations=rounds)

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: Array | None = None
    ) -> Fit:
        """Fit from the usual start or from `state`. Raises FloatingPointError if that fails."""
        if not self.bent:
            return self._fit(sample, sample, 0.0, rng, control, state)
        fit = GUIDE.fit(sample, rng, replace(control, solver="lm"))
        for _ in range(BENT_PASSES if state is None else 1):
            bend = fit.graph.weights[-1]
            straight = _straightened(sample, bend, fit.fitted)
            fit = self._fit(sample, straight, bend, rng, control, state)
            state = fit.state
        return fit

    def _fit(
        self,
        sample: Sample,
        straight: Sample,
        bend: float,
        rng: np.random.Generator,
        control: Control,
        state: Array | None,
    ) -> Fit:
        widths = Widths(self, straight, control, state)
        varying_noise = widths.choose()
        log_scales, _, _, log_direct, log_noise = widths.parts(widths.best)
        reads = np.union1d(widths.linear, widths.direct)
        builder = Builder(len(reads))
        values, design, maps = _expand(widths, reads, builder, rng, control)

        # The weights on the design have a unit prior. The amplitudes and the noise follow all rows.
        part = np.repeat(np.arange(len(maps)), [len(m) for m in maps])
        solve = partial(_solve, design, part, np.exp(log_noise[0]), varying_noise, control)
        graph, out = solve(straight, "identity", np.zeros(len(part)), rounds=int(not self.bent))
        if self.bent:
            graph, out = solve(sample, "box_cox", np.append(graph.weights, bend), rounds=2)
        posterior = partial(laplace, graph, design, sample.y, out["precisions"], out["scales"])

        def unwhiten(w: Array) -> Array:
            linear, bends = np.split(w, [len(part)])
            return np.concatenate([*(m @ linear[part == k] for k, m in enumerate(maps)), bends])

        def draw(draws: Draws) -> tuple[Array, Array]:
            directions, leverages = posterior(draws)
            return unwhiten(directions.T).T, leverages

        output = builder.add(graph.layers[0].activation, values, unwhiten(graph.weights))
        member = builder.build(output, n_frozen=len(builder.layers) - 1)
        additive_in_use = np.sum(log_direct > 0.5 * np.log(out["noise"] / len(design)))
        in_use = 2 * np.sum(log_scales > LIVE_LOG_SCALE) + additive_in_use
        return Fit(
            self.name,
            reads,
            member,
            out["fitted"],
            draw,
            evidence=out["evidence"],
            score=out["evidence"] - PARAMETER_PRICE * in_use,
            noise=out["noise"],
            n_determined=out["gamma"].sum(),
            leverage=out["gamma"].sum() / sample.count,
            unevenness=unevenness(out["precisions"], sample),
            state=widths.best,
        )


def _straightened(sample: Sample, bend: float, fitted: Array) -> Sample:
    """The sample as it looks inside an output bend, to first order around a fit."""
    if abs(bend) < LEAST_BEND:
        raise UnsuitedError("there is no bend to speak of")
    slope = (1 + bend * fitted).clip(LEAST_SLOPE)
    inside = np.log(slope) / bend + (sample.y - (slope - 1) / bend) / slope
    return replace(sample, y=inside, weight=sample.weight * slope**2)


def _solve(
    design: Array,
    part: Array,
    noise: float,
    varying_noise: bool,
    control: Control,
    sample: Sample,
    activation: str,
    start: Array,
    rounds: int,
) -> tuple[Graph, dict[str, Any]]:
    """The evidence loop for one neuron on the design. Each part after the first has a variance."""
    builder, ones, groups = Builder(len(part)), np.ones(len(start)), np.full((1, len(start)), -1)
    groups[0, : len(part)] = part - 1
    graph = builder.build(builder.add(activation, builder.inputs, start))
    data = graph.core, design, sample.y, sample.weight, ones
    problem = _core.Problem(*data, 1.0, None, control.threads, control.should_stop)
    out = problem.fit_by_evidence(
        start,
        ones,
        groups,
        ones[None],
        rounds=rounds,
        warm_up=1,
        steps=1,
        noise=noise,
        damping=0.0,
        count=sample.count,
        varying_noise=varying_noise,
        settled=True,
    )
    if not np.isfinite(out["evidence"]):
        raise FloatingPointError("the fit left the range of floating point")
    return replace(graph, weights=out["weights"]), out


def _expand(
    widths: Widths, reads: Array, builder: Builder, rng: np.random.Generator, control: Control
) -> tuple[list[int], Array, list[Array]]:
    """Add the products to `builder`.

    Returns the values that the output reads; a design matrix whose weights have a unit prior;
    and for the additive part and each scale, the map from those weights to the output's.
    """
    log_scales, bends, log_amplitudes, log_direct, log_noise = widths.parts(widths.best)
    values = [ONE, *(1 + np.searchsorted(reads, widths.direct)).tolist()]
    linear = (1 + np.searchsorted(reads, widths.linear)).tolist()
    _, *bent = builder.graft(bend_graph(bends), linear)
    squares = [builder.add("power", [z], 1.0, 2)[0] for z in bent]
    inputs = widths.bent(bends, widths.inputs).T
    n, direct_scales = len(inputs), np.r_[1, np.exp(log_direct)[widths.group]]
    maps = [np.diag(direct_scales)]
    columns = [np.ones((1, n)), widths.features * direct_scales[1:, None]]
    count = min(3 * n // 2, int(widths.spec.centres * n**CENTRES_POWER))
    for scale, log_amplitude in zip(np.exp(log_scales), log_amplitudes, strict=True):
        points = inputs * scale
        tolerance = RESOLUTION * np.exp(log_noise[0] - log_amplitude)
        centres, whiten = _needed(_between(points, count, rng), tolerance)
        maps.append(np.exp(log_amplitude / 2) * whiten)
        columns.append(np.empty((len(centres), n)))
        for first in range(0, n, CHUNK_ROWS):
            rows = slice(first, first + CHUNK_ROWS)
            columns[-1][:, rows] = maps[-1].T @ _gaussians(centres, points[rows])
            control.should_stop()
        quadratic = builder.add("identity", squares, -0.5 * scale**2)
        exponents = np.c_[-0.5 * np.sum(centres**2, axis=1), centres * scale, np.ones(len(centres))]
        values += builder.add("exp", [ONE, *bent, *quadratic], exponents)
    return values, np.concatenate(columns).T, maps


def _half_squares(centres: Array, points: Array) -> Array:
    """Half the squared distance from each centre to each point."""
    distances = centres @ -points.T
    distances += 0.5 * np.sum(centres**2, axis=1)[:, None]
    distances += 0.5 * np.sum(points**2, axis=1)
    return distances


def _gaussians(centres: Array, points: Array) -> Array:
    return np.exp(-np.minimum(_half_squares(centres, points), 100))  # clear of subnormals


def _between(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Centres near the leading points, each moved along a random mix of its neighbours."""
    own, k = np.arange(count) % len(points), min(NEIGHBOURS, len(points) - 1)
    near = np.argpartition(_half_squares(points[own], points[:count]), k, axis=1)[:, : k + 1]
    shares = rng.random(near.shape) * (near != own[:, None])
    mixes = np.einsum("ij,ijk->ik", shares / shares.sum(axis=1, keepdims=True), points[near])
    return points[own] + SHIFT * rng.choice([-1, 1], (count, 1)) * (mixes - points[own])


def _needed(centres: Array, tolerance: float) -> tuple[Array, Array]:
    """The centres that the others do not span, and the inverse of their Cholesky factor."""
    tolerance = np.clip(tolerance, 1e-13, 0.1)
    factor, pivots, rank, _ = lapack.dpstrf(_gaussians(centres, centres), tol=tolerance)
    return centres[pivots[:rank] - 1], lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
