"""Laplace's approximation: a Gaussian posterior around a network's fitted weights."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ogive import _core
from ogive._data.sample import Sample
from ogive._network.graph import Graph
from ogive._util.typing import Array

from .protocol import Fit
from .working_response import deviance

LEAST_NOISE = 1e-8  # a variance that keeps the precisions finite
ROWS_PER_WEIGHT, LEAST_ROWS = 5, 3000  # the first rows, which stand for all in the curvature
# Rounding can leave a very sharp posterior short of positive definite. It is then widened, by
# multiplying the rows' precisions by each of these in turn.
WIDENINGS = 1e-3 ** np.arange(6)


@dataclass(frozen=True)
class Laplace:
    """The covariance is the inverse of J' diag(precisions) J + diag(scales)^-2."""

    graph: Graph  # whose Jacobian is J
    features: Array  # rows by features
    reads: Array | slice  # the features that are the graph's inputs
    precisions: Array  # one for each row
    scales: Array  # the prior standard deviation of each weight that is not frozen, or 0 if known
    groups: Array | None = None  # of rows that share noise of this variance
    group_variance: float = 0.0

    @property
    def dimension(self) -> int:
        return int(np.count_nonzero(self.scales))

    def deviations(self, normals: Array, threads: int) -> Array:
        graph, X = self.graph, self.features.T[self.reads].T
        padded = np.zeros((len(normals), len(self.scales)))
        padded[:, self.scales != 0] = normals
        n_rows = max(ROWS_PER_WEIGHT * self.dimension, LEAST_ROWS)
        for widening in WIDENINGS:
            with suppress(FloatingPointError):
                data = graph.core, X, np.zeros(len(X)), widening * self.precisions, self.scales
                problem = _core.Problem(
                    *data,
                    curvature_rows=n_rows,
                    threads=threads,
                    groups=self.groups,
                    group_variance=self.group_variance,
                )
                return problem.laplace(graph.weights, padded)
        raise FloatingPointError("the posterior is singular")


def n_frozen_weights(graph: Graph) -> int:
    return sum(layer.width * layer.stride for layer in graph.layers[: graph.n_frozen])


def implied_leverages(sample: Sample, fitted: Array, seen: Array, noise: float) -> Array:
    """Their mean, for each row that was seen: a residual's variance is noise (1 - leverage)."""
    error = deviance(sample, np.flatnonzero(seen), fitted[seen])
    return max(1 - error / max(noise, LEAST_NOISE), 0) * seen


def fit_without_prior(
    name: str,
    reads: Array,
    graph: Graph,
    sample: Sample,
    noise: float,
    held_out: Array | None = None,
    scales: Array | None = None,
) -> Fit:
    """The Fit of a graph that was fitted by other means than the evidence.

    `noise` is its deviance, or squared error, on new rows. Unless `scales` are given, the prior
    is taken to be as wide as the weights that were found.
    """
    held_out = np.empty(0, int) if held_out is None else held_out
    fitted, seen = graph(sample.read(reads))[:, 0], np.ones(len(sample.y), bool)
    seen[held_out] = False
    scales = np.maximum(np.abs(graph.weights), 1.0) if scales is None else scales
    scales = scales[n_frozen_weights(graph) :]
    dispersion = max(noise, LEAST_NOISE) if sample.likelihood.has_dispersion else 1.0
    precisions = seen * sample.terms(slice(len(seen)), fitted, dispersion).weights
    precisions *= sample.multiplicity
    return Fit(
        name=name,
        reads=reads,
        graph=graph,
        posterior=Laplace(graph, sample.features, reads, precisions, scales),
        fitted=fitted,
        leverages=implied_leverages(sample, fitted, seen, noise),
        noise=noise,
        held_out=held_out,
        held_out_fitted=fitted[held_out],
    )
