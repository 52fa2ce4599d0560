"""The kinds of member that are fitted to slopes. Each gives the Start of a joint fit."""

import math
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from ogive._data.features import Kind
from ogive._members.evidence import Prior
from ogive._members.gaussian_process import GaussianProcess, InducingTerms
from ogive._members.kernel_search import Choice, Hyperparameters
from ogive._members.laplace import Laplace
from ogive._members.polynomial import Expansion
from ogive._members.protocol import Fit
from ogive._members.shallow_network import ShallowNetwork
from ogive._network.graph import Builder
from ogive._util.runner import Control, UnsuitedError
from ogive._util.typing import Array

from .coordinates import View
from .joint_fit import Start, Trait
from .kernel_search import KernelSearch

SEARCH_ROWS = 1000  # from which a structure or a first fit is taken


class SlopeMember(Protocol):
    def start(self, view: View, rng: np.random.Generator, control: Control) -> Start:
        """It is left out if this raises FloatingPointError or UnsuitedError."""


@dataclass(frozen=True, kw_only=True)
class SlopeProcess:
    """Gradient-enhanced kriging, stored as a sum over inducing points that give no run away."""

    search: KernelSearch = field(default_factory=KernelSearch)
    n_points: int = 400
    work: float = 1.2e8  # observations times points squared, at most, in the first fit
    least_noise: float = 1e-9  # to start from, over the kernel's variance, or rounding would tell
    most_bends: float = 9  # see View.require_few_bends
    points_per_observation: float = 1.5

    def start(self, view: View, rng: np.random.Generator, control: Control) -> Start:
        data, values = view.data, view.data.values.head(SEARCH_ROWS)
        reads = values.up_to(Kind.WARPED, view.inputs)
        inputs = values.column[reads]
        view.require_few_bends(self.most_bends)
        kernel, _ = self.search(data, self.search.observations(data, inputs), reads, control)
        least = kernel.amplitude + np.log(self.least_noise)
        noise = math.exp(max(kernel.value_noise, least)), math.exp(max(kernel.slope_noise, least))
        # The points must resolve the function as finely as all of the observations together do.
        finest = min(kernel.value_noise, kernel.slope_noise) - 2
        amplitudes = np.array([kernel.amplitude])
        found = Hyperparameters(
            kernel.log_scales[None], kernel.lambdas, amplitudes, np.empty(0), finest
        )
        linear = np.sqrt(np.exp(kernel.linear) * data.error_sizes[inputs])
        count = int(self.points_per_observation * (len(values.y) + data.known.sum())) + 60
        n_points = min(self.n_points, view.affordable(self.work))
        settings = GaussianProcess(extra_points=count, n_points=n_points, points_power=0)
        terms = InducingTerms(
            settings, Choice(found, False, reads, reads, linear), values, rng, control
        )
        builder, ones = Builder(len(terms.part)), np.ones(len(terms.part))
        graph = terms.graph(builder.build(builder.add("identity", builder.inputs, 0 * ones)))
        groups = np.r_[-1, terms.part[1:]][None].astype(np.int32)
        return Start(
            "Gaussian process",
            Trait.PROCESS,
            reads,
            graph,
            Prior(ones, groups, ones[None]),
            ones,
            noise,
            terms,
        )


@dataclass(frozen=True)
class SlopeNetwork:
    network: ShallowNetwork
    # If set, its neurons read only so many inputs, and the others have only a linear part.
    n_bent: int = 0
    most_weights: int = 220

    def start(self, view: View, rng: np.random.Generator, control: Control) -> Start:
        values = view.data.values.head(SEARCH_ROWS)
        if self.n_bent:
            ranks = np.argsort(-view.data.variances, kind="stable").argsort()[values.column]
            values = replace(values, kind=np.where(ranks < self.n_bent, Kind.WARPED, Kind.LINEAR))
        network = replace(self.network, inputs=view.inputs, rounds=0, warm_up=0)
        if network.n_weights(values) > self.most_weights:
            raise UnsuitedError("there are too many inputs")
        fit = network.fit(values.head(8), rng, replace(control, solver="lm", bar=-np.inf))
        return Start(
            fit.name, _traits(fit), fit.reads, fit.graph, fit.prior, np.sqrt(fit.prior.variances)
        )


@dataclass(frozen=True)
class Resumed:
    """A member of the fit to the values alone, whose structure that fit has found."""

    fit: Fit

    @staticmethod
    def suits(fit: Fit, most_weights: int = 260) -> bool:
        is_free = fit.prior is not None and fit.prior.signs is None
        return is_free and 2 < len(fit.prior.variances) <= most_weights

    def start(self, view: View, rng: np.random.Generator, control: Control) -> Start:
        fit = self.fit
        assert isinstance(fit.posterior, Laplace)
        # The slopes may support weights that the values alone have switched off.
        scales: Array = np.maximum(fit.posterior.scales, 0.1 * np.sqrt(fit.prior.variances))
        noise = fit.noise, min(10 * fit.noise, 0.1)
        return Start(
            fit.name,
            _traits(fit),
            fit.reads,
            fit.graph,
            fit.prior,
            scales * (fit.posterior.scales > 0),
            noise,
        )


def _traits(fit: Fit) -> Trait:
    """Of a network or a polynomial that was fitted to the values alone."""
    traits = Trait(0)
    if isinstance(fit.state, Expansion):
        # A full polynomial has every term up to its degree.
        terms = fit.state.degrees
        is_full = len(terms) == math.comb(terms.shape[1] + terms.sum(axis=1).max(), terms.shape[1])
        traits = Trait.POLYNOMIAL if is_full else Trait.POLYNOMIAL | Trait.SPARSE
    has_link = any(layer.activation == "box_cox" for layer in fit.graph.layers)
    return traits | Trait.LINK if has_link else traits
