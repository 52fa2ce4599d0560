"""Fitting one member to values and slopes together, by its evidence.

For run i and input j, the model is

    value_i  = f(x_i) + noise
    slope_ij = df/dx_j (x_i) + bias_j + noise

Each of these observations is a row of the core's evidence loop. Between calls of that loop, the
values and each input's slopes get a noise variance of their own, and each run's slopes get a
weight, as under Student's t. The biases are weights like any other, whose prior variance the loop
learns. So exact slopes lose nothing by them, and the values correct slopes that are a little off.
"""

import math
from dataclasses import dataclass
from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from ogive import _core
from ogive._data.gradient_sample import Observations, SlopedSample
from ogive._data.sample import Sample
from ogive._members.evidence import LoopResult, Prior, State, evidence_loop
from ogive._members.gaussian_process import InducingPosterior, InducingTerms
from ogive._members.protocol import WeightPosterior
from ogive._network.graph import Builder, Graph
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .leave_run_out import DensePosterior, leave_runs_out

LEAST_NOISE = 1e-10  # a variance, as in the core


class Trait(Flag):
    """What the weighing rule is told of a member's kind. They are in its coefficients' order."""

    PROCESS = auto()  # a Gaussian process
    POLYNOMIAL = auto()
    SPARSE = auto()  # its terms were chosen to suit the data
    ACTIVE_DIRECTIONS = auto()
    LINK = auto()  # it has a Box-Cox link


class Start(NamedTuple):
    """A member whose structure is chosen, and where its fit starts."""

    name: str
    traits: Trait
    reads: Array
    graph: Graph
    prior: Prior  # on its weights that are not frozen, as are the scales
    scales: Array
    noise: tuple[float, float] = (0.03, 0.03)  # of the values; of the slopes over their error_sizes
    terms: InducingTerms | None = None  # of a Gaussian process, whose weights are fitted whitened


@dataclass(frozen=True)
class JointFit:
    name: str
    traits: Trait
    reads: Array
    graph: Graph
    posterior: WeightPosterior
    # For each run: what a fit to the other runs predicts, and the variance that it expects of its
    # error in the value. They are NaN for what was not observed.
    left_out_values: Array
    left_out_slopes: Array  # runs by inputs
    left_out_variances: Array
    leverages: Array  # of the values
    noise: float  # the values' variance
    share_determined: float  # how many weights the data determine, for each observation
    score: float  # see `JointFitting._score`
    resumed: Start


@dataclass(frozen=True, kw_only=True)
class JointFitting:
    n_passes: int = 6  # of the evidence loop, each followed by an update of the noise
    rounds: int = 3  # in each pass
    least_gain: float = 0.04  # in the score, below which a pass is the last
    # A fit stops if so many more passes at its present pace would not bring it to the bar.
    passes_to_catch_up: float = 2.0
    bias_share: float = 0.01  # a bias's prior variance over its input's error size, to start from
    bias_strengths: tuple[float, float] = (1e-4, 1.0)  # of the hyperprior on all, and on each
    pooling: float = 4.0  # observations' worth of pull on an input's noise, toward the others'
    degrees_of_freedom: float = 8.0  # of Student's t, for the runs' weights

    def __call__(
        self, start: Start, data: SlopedSample, n_values: int, runs: Array, control: Control
    ) -> JointFit:
        """Fit the first values, and the values and slopes of some runs."""
        seen = data.observations(n_values, runs, np.unique(data.values.column[start.reads]))
        design = _Design(start, data, seen, control.threads)
        prior, scales = self._with_biases(start, data.error_sizes[design.biased], design.n_fixed)
        noise = _Noise(start.noise[0], start.noise[1] * data.error_sizes, data.trust)
        graph, out, score = design.graph, None, -math.inf
        for k in range(self.n_passes):
            state = State(graph, scales, 0.0)
            try:
                out = self._descend(state, prior, design, seen, noise, k == 0, control)
            except FloatingPointError:
                if out is None:
                    raise
                break  # the noise has fallen to where rounding matters, so the last pass stands
            graph, scales = graph.with_weights(out.weights), out.scales
            before, score = score, self._score(out, seen, data)
            if score + self.passes_to_catch_up * max(score - before, 0) < control.bar:
                raise UnsuitedError("it would not catch up with the leaders")
            if score - before < self.least_gain or control.should_stop():
                break
            noise = self._updated(noise, out, seen, data)
        assert out is not None
        return _finished(start, design, graph, out, seen, data, score)

    def _with_biases(self, start: Start, sizes: Array, n_fixed: int) -> tuple[Prior, Array]:
        """The prior and scales of the member's weights, the biases, and any that stay fixed."""
        variances, groups, strengths = start.prior[:3]
        (n_levels, p), n = groups.shape, len(sizes)
        labels = np.full((max(n_levels, 2), p + n + n_fixed), -1, np.int32)
        holds = np.ones(labels.shape)
        labels[:n_levels, :p], holds[:n_levels, :p] = groups, strengths
        labels[:2, p : p + n] = groups.max() + 1 + np.array([np.zeros(n), 1 + np.arange(n)])
        holds[:2, p : p + n] = np.array(self.bias_strengths)[:, None]
        own = self.bias_share * sizes
        prior = Prior(np.r_[variances, own, np.ones(n_fixed)], labels, holds)
        return prior, np.r_[start.scales, np.sqrt(own), np.zeros(n_fixed)]

    def _descend(
        self,
        state: State,
        prior: Prior,
        design: "_Design",
        seen: Observations,
        noise: "_Noise",
        is_first: bool,
        control: Control,
    ) -> LoopResult:
        variances = noise.variances(seen)
        least, none = float(variances.min()), np.empty(0, int)
        rows = Sample(
            design.rows, seen.y, least / variances, np.ones(len(seen.y)), None, none, none, none
        )
        return evidence_loop(
            state._replace(noise=least),
            prior,
            design.rows,
            rows,
            control,
            varying_noise=False,
            rounds=self.rounds,
            warm_up=1 if design.is_linear or not is_first else 3,
            steps=1 if design.is_linear else 2,
            damping=0.0 if design.is_linear else 1.0,
            least_gain=0.01 * len(seen.y),
            tolerance=0.003 * len(seen.y),
        )

    def _score(self, out: LoopResult, seen: Observations, data: SlopedSample) -> float:
        """Minus the mean logarithm of the values' and the slopes' squared errors, when each single
        observation is left out. It needs no further work, and is enough for a race."""
        errors = (seen.y - out.fitted) / (1 - _leverages(out)).clip(1e-12)
        squares, is_value = seen.weight * errors**2, seen.is_value
        slopes = squares[~is_value] @ data.trust[seen.run[~is_value]]
        n_runs = max(len(np.unique(seen.run[~is_value])), 1)
        unread = np.delete(data.mean_squares * data.known.any(axis=0), seen.along[~is_value]).sum()
        both = squares[is_value].mean(), slopes / n_runs + unread
        return -float(np.mean(np.log(np.add(both, LEAST_NOISE))))

    def _updated(
        self, noise: "_Noise", out: LoopResult, seen: Observations, data: SlopedSample
    ) -> "_Noise":
        """Each variance becomes its squared residuals over their degrees of freedom."""
        squares, free = seen.weight * (seen.y - out.fitted) ** 2, (1 - _leverages(out)).clip(1e-12)
        is_value, pure, sizes = seen.is_value, data.values.pure_error, data.error_sizes
        total = squares[is_value].sum() + pure.freedom * pure.variance
        values = max(total / (free[is_value].sum() + pure.freedom), pure.least)
        run, along, squares, free = (a[~is_value] for a in (seen.run, seen.along, squares, free))
        sums, counts = (
            np.bincount(along, own, len(sizes)) for own in (squares * noise.trust[run], free)
        )
        has_slopes = counts > 0
        shares = (sums / sizes)[has_slopes] / counts[has_slopes]
        usual = np.median(shares) if len(shares) else 1.0
        slopes = (sums + self.pooling * usual * sizes) / (counts + self.pooling)
        slopes, n = slopes.clip(LEAST_NOISE), len(noise.trust)
        surprise, nu = np.bincount(run, squares / slopes[along], n), self.degrees_of_freedom
        return _Noise(values, slopes, (nu + np.bincount(run, free, n)) / (nu + surprise))


class _Noise(NamedTuple):
    values: float  # a variance
    slopes: Array  # a variance for each input
    trust: Array  # the weight of each run's slopes

    def variances(self, seen: Observations) -> Array:
        own = np.where(seen.is_value, self.values, self.slopes[seen.along] / self.trust[seen.run])
        return np.asarray(own.clip(LEAST_NOISE) / seen.weight)


def _leverages(out: LoopResult) -> Array:
    """The loop measures only those of the first rows. The others get the mean."""
    n = len(out.fitted)
    return np.r_[out.leverages, np.full(n - len(out.leverages), out.n_determined / n)]


class _Design:
    """What the evidence loop is given: a member's live layers and the biases, and their inputs.

    The frozen layers are evaluated once. If the rest is linear, each observation is then an
    ordinary row of a linear model.
    """

    def __init__(self, start: Start, data: SlopedSample, seen: Observations, threads: int) -> None:
        graph, rows = start.graph, data.rows(seen, start.reads)
        self.biased = np.unique(seen.along[~seen.is_value])  # the inputs that have a bias
        biases = (self.biased[:, None] == seen.along).astype(float)
        live = list(graph.walk())[graph.n_frozen :]
        self.is_linear = [(layer.activation, layer.width) for layer, *_ in live] == [
            ("identity", 1)
        ]
        self.n_fixed = int(not self.is_linear)
        if self.is_linear:
            columns = _core.observed_jacobian(graph.core, graph.weights, rows, threads)
            weights = live[0][2][0]
            if start.terms:
                columns, weights = (
                    start.terms.unwhitened(np.eye(len(start.scales))).T @ columns,
                    np.zeros(len(start.scales)),
                )
            self.rows = np.concatenate([columns, biases]).T
            builder = Builder(self.rows.shape[1])
            output = builder.add("identity", builder.inputs, np.r_[weights, 0.0 * self.biased])
        else:
            # Each bias multiplies an input that is zero, but has a slope of one along its column.
            n = len(start.reads)
            parts = rows.T[:n], 0 * biases, rows.T[n:-1], biases, rows.T[-1:]
            self.rows, builder = np.concatenate(parts).T, Builder(n + len(biases))
            sources = builder.inputs[n:] + builder.graft(graph, builder.inputs[:n])
            output = builder.add("identity", sources, np.r_[0.0 * self.biased, 1])
        self.graph = builder.build(output, 0 if self.is_linear else graph.n_frozen)

    def jacobian(self, graph: Graph, threads: int = 1) -> Array:
        """Live weights by observations."""
        if self.is_linear:
            return self.rows.T
        return _core.observed_jacobian(graph.core, graph.weights, self.rows, threads)


def _finished(
    start: Start,
    design: _Design,
    graph: Graph,
    out: LoopResult,
    seen: Observations,
    data: SlopedSample,
    score: float,
) -> JointFit:
    """The member without its biases, and what it predicts of each run from the others."""
    p, is_value = len(start.scales), seen.is_value
    residuals = seen.y - out.fitted
    left_out = leave_runs_out(
        design.jacobian(graph), out.weights, out.scales, residuals, out.precisions, seen.run
    )
    weights = out.weights[:p]
    posterior: WeightPosterior = DensePosterior.of(left_out.root[:, :p])
    if start.terms:
        weights = start.terms.unwhitened(weights)
        posterior = InducingPosterior(start.terms, posterior)
    graph, (n, d) = start.graph.with_weights(weights), data.slopes.shape

    def by_run(values: Array) -> Array:
        spread = np.full(n, np.nan)
        spread[seen.run[is_value]] = values[is_value]
        return spread

    predicted, slopes = seen.y - left_out.residuals, np.full((n, d), np.nan)
    slopes[np.unique(seen.run[~is_value])] = 0  # along the inputs that it does not read
    slopes[seen.run[~is_value], seen.along[~is_value]] = predicted[~is_value]
    variances = seen.weight / out.precisions
    noise = float(np.median(variances[is_value]))
    shares = (variances / data.error_sizes[seen.along])[~is_value]
    both = noise, float(np.median(shares)) if len(shares) else noise
    return JointFit(
        start.name,
        start.traits,
        start.reads,
        graph,
        posterior,
        by_run(predicted),
        slopes,
        by_run(left_out.variances),
        by_run(left_out.leverages),
        noise,
        out.n_determined / len(seen.y),
        score,
        start._replace(graph=graph, scales=out.scales[:p], noise=both),
    )
