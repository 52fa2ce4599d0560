"""Fitting a graph by MacKay's evidence framework, which learns its prior and noise with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ogive import _core
from ogive._data.sample import Sample, reading
from ogive._network.graph import Graph
from ogive._network.solvers import Squares
from ogive._util.runner import Control
from ogive._util.typing import Array

from .laplace import Laplace
from .protocol import CHOICE_PRICE, Candidate, Fit, part_way

# Each solver's most iterations between two updates of the prior.
STEPS = {"lm": 3, "trf": 3, "trust-krylov": 3, "BFGS": 15, "L-BFGS-B": 30}
LINK_WARM_UP = 2  # further Newton steps, before which a linear member with a link is far off
LEVERAGE_ROWS = 16_000  # later rows are given the mean leverage, which costs nothing


class Prior(NamedTuple):
    """Each weight's prior variance, shared in groups as csrc/fit/evidence.hpp describes."""

    variances: Array  # before any is learned
    groups: Array  # levels by weights; -1 is no group
    strengths: Array  # levels by weights: how firmly a group's variance is held
    signs: Array | None = None  # 1 for a weight that may not be negative, -1 for the reverse, or 0


class State(NamedTuple):
    """Where the evidence loop starts or ends."""

    graph: Graph
    scales: Array  # the prior standard deviation of each weight that is not frozen
    noise: float


@dataclass(frozen=True, kw_only=True)
class EvidenceCandidate(Candidate):
    """A candidate whose weights, prior variances and noise the evidence loop fits.

    Each of its rounds updates the prior and the noise, and then descends on the weights.
    """

    streams: ClassVar[bool] = True
    takes_any_likelihood: ClassVar[bool] = True

    warm_up: int = 2  # descents before the first update
    least_gain: float = 5.0  # a step that gains fewer nats ends its descent
    initial_noise: float = 0.1  # a variance
    varying_noise: bool = True  # whether the noise may follow the fitted value
    least_rounds: int = 12  # when it only has to be ranked
    # MacKay's estimate of the noise loses one row for each determined weight, which overfits
    # small samples.
    rows_per_weight: float = 1.5
    # A round is the last if it moves the evidence by less than this many nats for each row. A table
    # counts as having at least 500 rows, and the limit is at most one nat.
    tolerance: float = 2e-4
    # The curvature is measured on this many rows for each weight, but on at least so many.
    curvature_rows: tuple[int, int] = (12, 3000)

    def cheapened(self, share: float) -> Self:
        return replace(
            self, rounds=part_way(self.rounds, min(self.rounds, self.least_rounds), share)
        )

    def maximise_evidence(
        self,
        name: str,
        reads: Array,
        prior: Prior,
        start: State,
        sample: Sample,
        control: Control,
        resumed: bool,
        n_chosen: float = 0.0,
    ) -> Fit:
        """Fit a graph that reads these features. `resumed` says that it starts near a fit.

        `n_chosen` is as in Fit, for any search that led to the graph.
        """
        n, p = len(sample.y), len(start.scales)
        if stream := sample.stream:
            whole, X = reading(stream.basis, reads, start.graph, frozen=True), stream.X
        else:
            whole, X = start.graph, sample.read(reads)
        per_weight, least = self.curvature_rows
        linear = [layer.activation for layer in whole.layers[whole.n_frozen :]] == ["identity"]
        is_linked = sample.likelihood.link != "identity"
        # scipy's solvers are given plain squares, which have neither groups nor a link.
        native = control.solver == "lm" or sample.groups is not None or is_linked
        out = evidence_loop(
            start._replace(graph=whole),
            prior,
            X,
            sample,
            control,
            curvature_rows=max(per_weight * p, least),
            rounds=int(min(self.rounds, sample.likelihood.most_rounds(sample.count))),
            warm_up=(1 if resumed else self.warm_up) + LINK_WARM_UP * (is_linked and linear),
            steps=1 if linear else STEPS["lm"],
            damping=0.0 if linear else 1.0,
            tolerance=min(self.tolerance * max(sample.count, 500), 1.0),
            bar=control.bar + CHOICE_PRICE * n_chosen,
            rows_per_weight=self.rows_per_weight,
            settled=resumed,
            varying_noise=self.varying_noise,
            least_gain=self.least_gain,
            descend=None if native else _descent(whole, X, control),
        )
        graph, shared = start.graph.with_weights(out.weights), sample.group_ratio * out.noise
        precisions = out.precisions[:n] * sample.multiplicity
        return Fit(
            name=name,
            reads=reads,
            graph=graph,
            posterior=Laplace(
                graph, sample.features, reads, precisions, out.scales, sample.groups, shared
            ),
            n_chosen=out.n_variances + n_chosen,
            prior=prior,
            state=State(graph, out.scales, out.noise),
            **out.diagnostics(sample),
        )


class LoopResult(NamedTuple):
    """What the evidence loop ends on. csrc/fit/evidence.hpp describes the fields."""

    weights: Array
    scales: Array
    gamma: Array
    precisions: Array
    fitted: Array
    leverages: Array
    noise: float
    n_determined: float
    n_variances: float
    unevenness: float
    evidence: float

    def diagnostics(self, sample: Sample) -> dict[str, Any]:
        """The fields of a Fit that follow from this."""
        n = len(sample.y)
        leverages = np.full(n, self.n_determined / len(self.fitted))
        leverages[: len(self.leverages)] = self.leverages[:n]
        return {
            "fitted": self.fitted[:n].copy(),
            "leverages": leverages,
            "noise": self.noise,
            "evidence": self.evidence,
            "n_determined": self.n_determined,
            "unevenness": self.unevenness,
        }


def evidence_loop(
    start: State,
    prior: Prior,
    X: Array,
    sample: Sample,
    control: Control,
    curvature_rows: int | None = None,
    varying_noise: bool = True,
    **options: Any,
) -> LoopResult:
    """The core's loop, on all of a sample's rows, where X holds the graph's inputs.

    The scales and the prior are those of the graph's last weights. Any before them are frozen.
    """
    graph, rows = start.graph, sample.whole
    data = graph.core, X, rows.y, rows.weight, start.scales
    problem = _core.Problem(
        *data,
        1.0,
        curvature_rows,
        control.threads,
        control.should_stop,
        rows.groups,
        sample.group_ratio,
    )
    out = problem.fit_by_evidence(
        sample.likelihood.core,
        graph.weights,
        prior.variances,
        prior.groups,
        prior.strengths,
        signs=prior.signs,
        offsets=None if sample.offset is None else sample.offset[: len(rows.y)],
        noise=start.noise,
        count=sample.count,
        pure_error=sample.pure_error,
        learns_noise=sample.likelihood.has_dispersion,
        varying_noise=varying_noise and sample.groups is None,
        leverage_rows=LEVERAGE_ROWS,
        **options,
    )
    if not math.isfinite(out["evidence"]):
        raise FloatingPointError("the fit left the range of floating point")
    return LoopResult(**out)


def _descent(graph: Graph, X: Array, control: Control) -> Callable[..., Array]:
    """One of scipy's methods, as the evidence loop's way down. Each layer is a block."""
    blocks = np.array([layer.width * layer.stride for layer in graph.layers])

    def descend(weights: Array, y: Array, precisions: Array, scales: Array) -> Array:
        data = graph.core, X, y, precisions, scales
        problem = Squares(*data, 1.0, blocks, control.threads, control.should_stop)
        return problem.minimise(weights, control.solver, STEPS[control.solver], 1e-9).x

    return descend
