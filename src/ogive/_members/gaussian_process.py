"""A member that is a sparse Gaussian process: kernels at inducing points, and an additive part.

It is also a sum from Barron's dictionary of products, with Gaussian factors. Its kernel is chosen
by the exact evidence on a few hundred rows, and its weights are then fitted to all of them.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import LoopResult, Prior, State, evidence_loop
from .inducing_points import inducing_points
from .kernel_search import Kernel, KernelSearch, warp_graph
from .laplace import Laplace
from .protocol import Candidate, Fit, part_way
from .shallow_network import ShallowNetwork

CHUNK_ROWS = 1024  # between looks at the clock
LINK_FINDER = ShallowNetwork(n_neurons=2, additive=Kind.QUADRATIC, variance=0.2, rounds=12)


@dataclass(frozen=True, kw_only=True)
class GaussianProcess(Candidate):
    kernel: Kernel = field(default_factory=Kernel)
    rounds: int = 40  # of the search for the kernel
    # If set, the output goes through a Box-Cox link, whose lambda this member finds first.
    link_finder: Candidate | None = None
    least_lambda: float = 0.15  # below which a link would only repeat the member that has none

    # Each kernel has at most so many inducing points for each row and some more, but at most
    # `n_points` times the rows to a power.
    points_per_row: float = 1.5
    extra_points: int = 100
    n_points: int = 180
    points_power: float = 0.22
    # A point is dropped if the others give its value to within this share of the noise variance.
    resolution: float = 1e-3
    n_frequencies: int = 16  # of the random Fourier features that stand for the rest of the prior

    @property
    def name(self) -> str:
        n_scales, additive = self.kernel.n_scales, self.kernel.additive
        whole = "Matern " * (self.kernel.activation == "matern") + "Gaussian process"
        whole += f" at {n_scales} scales" * (n_scales > 1)
        whole = whole if additive == Kind.NONE else f"additive {additive.label} + {whole}"
        return f"link({whole})" if self.link_finder else whole

    @property
    def relative_time(self) -> float:
        return 4.0 * self.kernel.n_scales

    def cheapened(self, share: float) -> Self:
        count = self.n_points
        return replace(self, n_points=part_way(count, round(count / 3), share))

    def affords_all_inputs(self, sample: Sample) -> bool:
        return self.kernel.additive <= Kind.LINEAR

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: Array | None = None
    ) -> Fit:
        if not self.link_finder:
            return self._fit(sample, sample, 0.0, rng, control, state)
        fit = self.link_finder.fit(sample, rng, replace(control, solver="lm"))
        for _ in range(2 if state is None else 1):  # the second pass starts from the first's link
            if abs(lambda_ := fit.graph.weights[-1]) < self.least_lambda:
                raise UnsuitedError("the link is all but straight")
            inside = _inside_link(sample, lambda_, fit.fitted)
            fit = self._fit(sample, inside, lambda_, rng, control, state)
            state = fit.state
        return fit

    def _fit(
        self,
        sample: Sample,
        inside: Sample,
        lambda_: float,
        rng: np.random.Generator,
        control: Control,
        state: Array | None,
    ) -> Fit:
        """`inside` is the sample as it looks inside the link, if there is one."""
        search = KernelSearch(self.kernel, self.inputs, inside, control, state)
        search.descend(self.rounds)
        varying_noise = not self.link_finder and search.try_varying_noise(self.rounds // 2)
        found, terms = search.parts(search.best), _Terms(self, search, rng, control)
        solve = partial(terms.solve, np.exp(found.log_noise[0]), varying_noise, control)
        zeros = np.zeros(terms.design.shape[1])
        neuron, out = solve(inside, "identity", zeros, rounds=0 if self.link_finder else 1)
        if self.link_finder:
            neuron, out = solve(sample, "box_cox", np.append(neuron.weights, lambda_), rounds=2)
        additive_in_use = np.sum(found.log_additive > 0.5 * np.log(out.noise / len(sample.y)))
        in_use = 2 * np.sum(found.log_scales > -6.0) + additive_in_use
        whitened = Laplace(
            neuron,
            terms.design,
            slice(None),
            out.precisions,
            out.scales,
            sample.groups,
            sample.group_ratio * out.noise,
        )
        return Fit(
            name=self.name,
            reads=terms.reads,
            graph=terms.graph(neuron),
            posterior=_Posterior(terms, whitened),
            n_chosen=float(in_use),
            state=search.best,
            **out.diagnostics(sample),
        )


class _Terms:
    """The terms that the member sums, for a kernel that has been chosen.

    They are the additive features, each kernel at its inducing points, and then each kernel's
    Fourier features. The last have a weight of zero, and serve only the posterior.

    The weights are fitted in whitened form, where each has a prior variance of one: `design` is
    rows by whitened weights, and `maps` take each part of those to the weights on its terms.
    """

    def __init__(
        self,
        member: GaussianProcess,
        search: KernelSearch,
        rng: np.random.Generator,
        control: Control,
    ) -> None:
        found, activation = search.parts(search.best), member.kernel.activation
        self.reads = np.union1d(search.input_reads, search.additive_reads)
        self._builder = builder = Builder(len(self.reads))
        self._values = [ONE, *(1 + np.searchsorted(self.reads, search.additive_reads)).tolist()]
        sources = (1 + np.searchsorted(self.reads, search.input_reads)).tolist()
        _, *warped = builder.graft(warp_graph(found.lambdas), sources)
        squares = [builder.add("power", [z], 1.0, 2)[0] for z in warped]
        inputs = search.warped(found.lambdas, search.inputs).T
        n, additive = len(inputs), np.r_[1, np.exp(found.log_additive)[search.group]]
        self.maps = [np.diag(additive)]
        columns = [np.ones((1, n)), search.features * additive[1:, None]]
        count = min(
            int(member.points_per_row * n) + member.extra_points,
            int(member.n_points * n**member.points_power),
        )
        self._kernels = []  # each one's centres, the inverse of their Cholesky factor, and its std
        for scale, log_amplitude in zip(
            np.exp(found.log_scales), found.log_amplitudes, strict=True
        ):
            points, std = inputs * scale, np.exp(log_amplitude / 2)
            tolerance = member.resolution * np.exp(found.log_noise[0] - log_amplitude)
            centres, whiten = _needed(activation, inducing_points(points, count, rng), tolerance)
            self._kernels.append((centres, whiten, std))
            self.maps.append(std * whiten)
            columns.append(np.empty((len(centres), n)))
            for first in range(0, n, CHUNK_ROWS):
                rows = slice(first, first + CHUNK_ROWS)
                columns[-1][:, rows] = self.maps[-1].T @ _covariances(
                    activation, centres, points[rows]
                )
                control.should_stop()
            # -|x - centre|^2 / 2 is linear in x and in the sum of its squares.
            quadratic = builder.add("identity", squares, -0.5 * scale**2)
            biases, ones = -0.5 * np.sum(centres**2, axis=1), np.ones(len(centres))
            exponents = np.c_[biases, centres * scale, ones]
            self._values += builder.add(activation, [ONE, *warped, *quadratic], exponents)
        self.design = np.concatenate(columns).T
        self._part = np.repeat(np.arange(len(self.maps)), [len(m) for m in self.maps])

        frequencies = rng.normal(size=(member.n_frequencies, len(warped)))
        if activation == "matern":  # whose spectrum is Student's
            frequencies /= np.sqrt(rng.chisquare(3, (len(frequencies), 1)) / 3)
        phases = np.repeat([0, np.pi / 2], len(frequencies))
        self._waves = np.c_[phases, np.tile(frequencies, (2, 1))]
        self.n_fourier = len(phases) * len(self._kernels)
        for scale in np.exp(found.log_scales):
            self._values += builder.add("sine", [ONE, *warped], self._waves * np.r_[1, scale])

    def solve(
        self,
        noise: float,
        varying_noise: bool,
        control: Control,
        sample: Sample,
        activation: str,
        start: Array,
        rounds: int,
    ) -> tuple[Graph, LoopResult]:
        """Fit one neuron on the design. Each kernel's amplitude follows all of the rows."""
        builder, ones = Builder(len(self._part)), np.ones(len(start))
        groups = np.full((1, len(start)), -1)
        groups[0, : len(self._part)] = self._part - 1
        neuron = builder.build(builder.add(activation, builder.inputs, start))
        out = evidence_loop(
            State(neuron, ones, noise),
            Prior(ones, groups, ones[None]),
            self.design,
            sample,
            control,
            rounds=rounds,
            warm_up=1,
            steps=1,
            damping=0.0,
            varying_noise=varying_noise,
            settled=True,
        )
        return replace(neuron, weights=out.weights), out

    def graph(self, neuron: Graph) -> Graph:
        """The whole member, from the neuron that was fitted on the design. Call it once."""
        builder, weights = self._builder, self.unwhitened(neuron.weights)
        output = builder.add(neuron.layers[0].activation, self._values, weights)
        return builder.build(output, n_frozen=len(builder.layers) - 1)

    def unwhitened(self, whitened: Array) -> Array:
        """Weights on the terms, and any lambda, along the first axis."""
        linear, lambdas = np.split(whitened, [len(self._part)])
        parts = (own @ linear[self._part == k] for k, own in enumerate(self.maps))
        return np.concatenate([*parts, np.zeros((self.n_fourier, *whitened.shape[1:])), lambdas])

    def remainders(self, normals: Array) -> Array:
        """Weights on the terms for draws of what the inducing points miss, along the first axis.

        Each is a draw from the prior by Fourier features, less its interpolation at the inducing
        points. So it is zero at those, and has the prior's variance far from them.
        """
        on_kernels, on_waves = [], []
        parts = np.split(normals, len(self._kernels))
        for (centres, whiten, std), own in zip(self._kernels, parts, strict=True):
            on_waves.append(own * std * (2 / len(own)) ** 0.5)
            values = np.sin(self._waves[:, 0] + centres @ self._waves[:, 1:].T) @ on_waves[-1]
            on_kernels.append(-whiten @ (whiten.T @ values))
        additive = np.zeros((len(self.maps[0]), normals.shape[1]))
        return np.concatenate([additive, *on_kernels, *on_waves])


@dataclass(frozen=True)
class _Posterior:
    """The posterior at the inducing points, plus the prior of all that they miss."""

    terms: _Terms
    whitened: Laplace

    @property
    def dimension(self) -> int:
        return self.whitened.dimension + self.terms.n_fourier

    def deviations(self, normals: Array, threads: int) -> Array:
        own, rest = np.split(normals, [self.whitened.dimension], axis=1)
        draws = self.terms.unwhitened(self.whitened.deviations(own, threads).T)
        remainders = self.terms.remainders(rest.T)
        draws[: len(remainders)] += remainders
        return draws.T


def _inside_link(sample: Sample, lambda_: float, fitted: Array) -> Sample:
    """The sample as it looks inside a Box-Cox link, to first order around a fit."""
    slope = (1 + lambda_ * fitted).clip(0.01)
    inside = np.log(slope) / lambda_ + (sample.y - (slope - 1) / lambda_) / slope
    return replace(sample, y=inside, weight=sample.weight * slope**2)


def _half_squares(centres: Array, points: Array) -> Array:
    """Half the squared distance from each centre to each point."""
    distances = centres @ -points.T
    distances += 0.5 * np.sum(centres**2, axis=1)[:, None]
    distances += 0.5 * np.sum(points**2, axis=1)
    return distances


def _covariances(activation: str, centres: Array, points: Array) -> Array:
    """Centres by points, by the activation that the member's graph will use."""
    builder, z = Builder(1), -_half_squares(centres, points)
    return builder.build(builder.add(activation, builder.inputs, 1.0))(z.reshape(-1, 1)).reshape(
        z.shape
    )


def _needed(activation: str, centres: Array, tolerance: float) -> tuple[Array, Array]:
    """The centres that the others do not span, and the inverse of their Cholesky factor."""
    tolerance = np.clip(tolerance, 1e-13, 0.1)
    factor, pivots, rank, _ = lapack.dpstrf(
        _covariances(activation, centres, centres), tol=tolerance
    )
    return centres[pivots[:rank] - 1], lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
