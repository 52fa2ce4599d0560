"""A member that is a sparse Gaussian process: kernels at inducing points, and an additive part.

It is also a sum from Barron's dictionary of products, with Gaussian factors. Its kernel is chosen
by the exact evidence on a few hundred rows, and its weights are then fitted to all of them.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ogive import _core
from ogive._data.features import Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .evidence import LoopResult, Prior, State, evidence_loop
from .kernel_search import Choice, Kernel, choose_kernel
from .laplace import Laplace
from .protocol import Candidate, Fit, WeightPosterior, part_way
from .shallow_network import ShallowNetwork
from .working_response import as_least_squares

LINK_FINDER = ShallowNetwork(
    n_neurons=2, additive=Kind.QUADRATIC, variance=0.2, least_gain=1.0, initial_noise=0.02
)


@dataclass(frozen=True, kw_only=True)
class GaussianProcess(Candidate):
    takes_any_likelihood: ClassVar[bool] = True

    kernel: Kernel = field(default_factory=Kernel)
    rounds: int = 20  # of the search for the kernel
    # Under a likelihood with a link: the rounds of a first search, and those of Fisher scoring.
    rough_rounds: int = 4
    linked_rounds: int = 3
    # If set, the output goes through a Box-Cox link, whose lambda this member finds first.
    link_finder: Candidate | None = None
    link_passes: int = 4
    settled_lambda: float = 0.04  # a pass that changes lambda by a smaller share is the last
    least_lambda: float = 0.15  # below which a link would only repeat the member that has none

    # Each kernel has at most so many inducing points for each row and some more, but at most
    # `n_points` times the rows to a power.
    points_per_row: float = 1.5
    extra_points: int = 100
    n_points: int = 130
    points_power: float = 0.22
    # A point is dropped if the others give its value to within this share of the noise variance.
    resolution: float = 3e-3
    most_missed: float = 0.1  # of the noise variance, that the points may miss at the rows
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
        self,
        sample: Sample,
        rng: np.random.Generator,
        control: Control,
        state: Choice | None = None,
    ) -> Fit:
        if sample.likelihood.link != "identity":
            return self._with_likelihood(sample, rng, control, state)
        if not self.link_finder:
            return self._fit(sample, sample, 0.0, rng, control, state)
        fit = self.link_finder.fit(sample, rng, replace(control, solver="lm", bar=-math.inf))
        for _ in range(self.link_passes if state is None else 1):  # each from the last one's link
            if abs(lambda_ := fit.graph.weights[-1]) < self.least_lambda:
                raise UnsuitedError("the link is all but straight")
            inside = _inside_link(sample, lambda_, fit.fitted)
            fit = self._fit(sample, inside, lambda_, rng, control, state)
            if abs(fit.graph.weights[-1] / lambda_ - 1) < self.settled_lambda:
                break
            state = fit.state
        return fit

    def _with_likelihood(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: Choice | None
    ) -> Fit:
        """The kernel is chosen on the working response around a rough fit, which a rough kernel
        gives. A fit that resumes has its kernel already."""
        if self.link_finder:
            raise UnsuitedError("the likelihood has a link of its own")
        rough = replace(
            self.cheapened(1), rounds=0 if state else self.rough_rounds, linked_rounds=2
        )
        fit = rough._fit(sample, as_least_squares(sample), 0.0, rng, control, state)
        own = replace(self, rounds=0 if state else self.rounds)
        return own._fit(sample, as_least_squares(sample, fit.fitted), 0.0, rng, control, fit.state)

    def _fit(
        self,
        sample: Sample,
        inside: Sample,
        lambda_: float,
        rng: np.random.Generator,
        control: Control,
        state: Choice | None,
    ) -> Fit:
        """`inside` is the sample as it looks inside the link, if there is one."""
        may_vary = inside is sample
        choice = choose_kernel(
            self.kernel, self.inputs, inside, control, self.rounds, may_vary, state
        )
        found, terms = choice.found, InducingTerms(self, choice, inside, rng, control)
        solve = partial(terms.solve, math.exp(found.log_noise), choice.varying_noise, control)
        # A round learns the noise's shape, allows for rows that the search left out, and counts as
        # noise what the inducing points miss.
        is_partial = len(sample.y) > self.kernel.block_rows * self.kernel.n_blocks
        is_coarse = terms.missed > self.most_missed * math.exp(found.log_noise)
        n_rounds = int(may_vary and (choice.varying_noise or is_partial or is_coarse))
        zeros = np.zeros(terms.design.shape[1])
        neuron, out = solve(inside, "identity", zeros, rounds=n_rounds)
        if sample.likelihood.link != "identity":
            neuron, out = solve(sample, "identity", neuron.weights, rounds=self.linked_rounds)
        if self.link_finder:
            neuron, out = solve(sample, "box_cox", np.append(neuron.weights, lambda_), rounds=2)
        noise = out.noise if sample.likelihood.has_dispersion else math.exp(found.log_noise)
        additive_in_use = np.sum(found.log_additive > 0.5 * np.log(noise / len(sample.y)))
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
            posterior=InducingPosterior(terms, whitened),
            n_chosen=float(in_use),
            state=choice,
            **out.diagnostics(sample),
        )


class _Inducing(NamedTuple):
    """One kernel's inducing points."""

    points: Array
    whitener: Array  # the inverse of the lower Cholesky factor of their correlations
    std: float  # of the kernel


class InducingTerms:
    """The terms that the member sums, for a kernel that has been chosen.

    They are the additive features, each kernel at its inducing points, and then each kernel's
    Fourier features. The last have a weight of zero, and serve only the posterior.

    The weights are fitted in whitened form, where each has a prior variance of one: `design` is
    rows by whitened weights.
    """

    def __init__(
        self,
        member: GaussianProcess,
        choice: Choice,
        sample: Sample,
        rng: np.random.Generator,
        control: Control,
    ) -> None:
        found, activation, n = choice.found, member.kernel.activation, len(sample.y)
        self.reads = choice.additive_reads if len(choice.additive_reads) else choice.input_reads
        self._builder = builder = Builder(len(self.reads))
        self._values = [ONE, *builder.inputs[: len(choice.additive_reads)]]
        sources = (1 + np.searchsorted(self.reads, choice.input_reads)).tolist()
        pairs = zip(sources, found.lambdas.tolist(), strict=True)
        warped = [builder.add("box_cox", [x], [1, k])[0] for x, k in pairs]
        features, scales = sample.read(self.reads), np.exp(found.log_scales)
        inputs = builder.build(warped)(features)
        squares = [builder.add("power", [z], 1.0, 2)[0] for z in warped]
        count = min(
            int(member.points_per_row * n) + member.extra_points,
            int(member.n_points * n**member.points_power),
        )
        self._additive = np.append(1, choice.additive_stds)
        self._kernels: list[_Inducing] = []
        for scale, log_amplitude in zip(scales, found.log_amplitudes.tolist(), strict=True):
            tolerance = member.resolution * math.exp(found.log_noise - log_amplitude)
            points, whitener = _core.inducing_points(
                activation,
                inputs * scale,
                count,
                int(rng.integers(2**63)),
                min(max(tolerance, 1e-13), 0.9),
            )
            if not len(points):
                raise FloatingPointError("the kernel left the range of floating point")
            self._kernels.append(_Inducing(points, whitener, math.exp(log_amplitude / 2)))
            # -|x - point|^2 / 2 is linear in x and in the sum of its squares.
            quadratic = builder.add("identity", squares, -0.5 * scale**2)
            exponents = np.ones((len(points), len(scale) + 2))
            exponents[:, 0], exponents[:, 1:-1] = -0.5 * (points**2).sum(axis=1), points * scale
            self._values += builder.add(activation, [ONE, *warped, *quadratic], exponents)

        sizes = [len(self._additive), *(len(kernel.points) for kernel in self._kernels)]
        self.part = np.arange(len(sizes)).repeat(sizes)
        self._slices = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        columns = np.empty((len(self.part), n))
        columns[0] = 1
        columns[1 : sizes[0]] = (features[:, : sizes[0] - 1] * choice.additive_stds).T
        for (points, whitener, std), scale, own in zip(
            self._kernels, scales, self._slices[1:], strict=True
        ):
            control.should_stop()
            _core.whitened_covariances(
                activation, points, std * whitener, inputs * scale, columns[own], control.threads
            )
        self.design, kernels = columns.T, columns[sizes[0] :].ravel()
        self.missed = sum(k.std**2 for k in self._kernels) - kernels @ kernels / n  # a variance

        frequencies = rng.normal(size=(member.n_frequencies, len(warped)))
        if activation == "matern":  # whose spectrum is Student's
            frequencies /= np.sqrt(rng.chisquare(3, (len(frequencies), 1)) / 3)
        self._fourier = np.zeros((2 * len(frequencies), 1 + len(warped)))  # sines, then cosines
        self._fourier[len(frequencies) :, 0] = np.pi / 2
        self._fourier[:, 1:] = np.concatenate([frequencies, frequencies])
        self.n_fourier = len(self._fourier) * len(self._kernels)
        for scale in scales:
            self._values += builder.add("sine", [ONE, *warped], self._fourier * np.append(1, scale))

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
        builder, ones = Builder(len(self.part)), np.ones(len(start))
        groups = np.full((1, len(start)), -1)
        groups[0, : len(self.part)] = self.part - 1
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
        return neuron.with_weights(out.weights), out

    def graph(self, neuron: Graph) -> Graph:
        """The whole member, from the neuron that was fitted on the design. Call it once."""
        builder, weights = self._builder, self.unwhitened(neuron.weights)
        output = builder.add(neuron.layers[0].activation, self._values, weights)
        return builder.build(output, n_frozen=len(builder.layers) - 1)

    def unwhitened(self, whitened: Array) -> Array:
        """Weights on the terms, and any lambda, along the first axis."""
        additive, *rest = (whitened[own] for own in self._slices)
        kernels = (k.whitener.T @ (k.std * own) for k, own in zip(self._kernels, rest, strict=True))
        fourier, lambdas = (
            np.zeros((self.n_fourier, *whitened.shape[1:])),
            whitened[len(self.part) :],
        )
        return np.concatenate([(self._additive * additive.T).T, *kernels, fourier, lambdas])

    def remainders(self, normals: Array) -> Array:
        """Weights on the terms for draws of what the inducing points miss, along the first axis.

        Each is a draw from the prior by Fourier features, less its interpolation at the inducing
        points. So it is zero at those, and has the prior's variance far from them.
        """
        on_kernels, on_fourier = [], []
        parts = np.split(normals, len(self._kernels))
        for (points, whitener, std), own in zip(self._kernels, parts, strict=True):
            on_fourier.append(own * std * (2 / len(own)) ** 0.5)
            values = np.sin(self._fourier[:, 0] + points @ self._fourier[:, 1:].T) @ on_fourier[-1]
            on_kernels.append(whitener.T @ (whitener @ -values))
        additive = np.zeros((len(self._additive), normals.shape[1]))
        return np.concatenate([additive, *on_kernels, *on_fourier])


@dataclass(frozen=True)
class InducingPosterior:
    """The posterior at the inducing points, plus the prior of all that they miss."""

    terms: InducingTerms
    whitened: WeightPosterior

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
