"""Members that are small networks: the special cases of Bauer and Kohler's hierarchy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from ogive import _core
from ogive._data.features import KIND_VARIANCE, Kind
from ogive._data.sample import Sample
from ogive._network.graph import Graph, Layer
from ogive._network.network import NEURONS_PER_ORDER
from ogive._util.runner import Control
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit


class Sharing(NamedTuple):
    """How the weights on features share their prior variances (automatic relevance determination).

    Each field is one level of the hyperprior in csrc/fit/evidence.hpp, and gives its strength,
    counted in weights. A weaker one lets a group's variance stray further, and 0 skips the level.
    """

    by_kind: float = 0.0
    by_input: float = 0.0
    by_feature: float = 0.0  # one input's features of one kind
    by_neuron: float = 0.0  # the same, for each neuron alone


GRADED = Sharing(by_kind=0.3, by_input=0.3, by_feature=0.3)


@dataclass(frozen=True, kw_only=True)
class ShallowNetwork(EvidenceCandidate):
    """link(additive part + sum of neurons), where the first neurons read sums of features.

    With no neurons it is a constant, a line or an additive model. With neurons it is projection
    pursuit, and with `n_indices` a multi-index model. `n_units` gives Bauer and Kohler's own
    network. The link is a Box-Cox transform with a learned lambda, which can turn a sum into a
    product.
    """

    additive: Kind = Kind.NONE  # the last kind of feature that the additive part reads
    n_neurons: int = 0
    activation: str = "tanh"
    hidden: Kind = Kind.LINEAR  # the last kind of feature that the neurons read
    n_indices: int = 0  # if set, all neurons read the same few sums: the paper's d*
    n_factors: int = 1  # neurons that are multiplied together for each term
    n_second_layer: int = 0
    n_units: int = 0  # if set, this is the paper's network of level 0, of order `n_indices`
    link: Literal["output", "neurons", "none"] = "output"  # what the link applies to

    sharing: Sharing = GRADED
    variance: float = 1.0  # the first prior variance of a neuron's sum
    additive_variance: float = 0.05  # and of the whole additive part
    new_neuron_share: float = 0.03  # a new neuron's weights into old ones start at this much
    most_gram_work: float = 3e8  # multiply-adds for a Gram matrix on all of many inputs

    @property
    def name(self) -> str:
        neurons = f"{self.n_neurons} {self.activation}"
        if self.n_units:
            neurons = f"Network(order={self.n_indices}, n_units={self.n_units})"
        elif self.n_factors > 1:
            neurons = f"{self.n_neurons} products of {self.n_factors} {self.activation}"
        elif self.n_indices:
            neurons += f" of {self.n_indices} {'indices' if self.n_indices > 1 else 'index'}"
        elif self.n_second_layer:
            neurons = f"{self.n_second_layer} tanh of {neurons}"
        neurons = f"{neurons} on {self.hidden.label} features"
        parts = [f"additive {self.additive.label}"] if self.additive != Kind.NONE else []
        if self.has_neurons:
            parts.append(f"link({neurons})" if self.link == "neurons" else neurons)
        whole = " + ".join(parts) or "constant"
        return f"link({whole})" if self.link == "output" else whole

    @property
    def has_neurons(self) -> bool:
        return bool(self.n_neurons or self.n_units)

    @property
    def last_kind(self) -> Kind:
        return max(self.additive, self.hidden if self.has_neurons else Kind.NONE)

    def n_weights(self, sample: Sample) -> int:
        kind = sample.kind[self._reads(sample)]
        unit_neurons = self.n_units * NEURONS_PER_ORDER * self.n_indices
        width = unit_neurons or self.n_neurons * self.n_factors
        sums = unit_neurons or self.n_indices or width
        first = np.count_nonzero(kind <= self.additive) + sums * np.count_nonzero(
            kind <= self.hidden
        )
        return int(first + width * (2 + self.n_second_layer + self.n_indices))

    def resized(self, factor: float) -> Self | None:
        if not self.has_neurons:
            return None
        return replace(
            self,
            n_neurons=round(self.n_neurons * factor),
            n_second_layer=round(self.n_second_layer * factor),
            n_units=round(self.n_units * factor),
        )

    @property
    def resumes_resized(self) -> bool:
        return bool(self.n_neurons)

    def affords_all_inputs(self, sample: Sample) -> bool:
        fewer, more = sorted([len(sample.y), self.n_weights(sample)])
        return self.last_kind <= Kind.LINEAR and fewer**2 * more <= self.most_gram_work

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        reads = self._reads(sample)
        graph, prior, start_sizes = self._build(sample.column[reads], sample.kind[reads])
        normals, start = start_sizes * rng.normal(size=len(start_sizes)), state
        if start is None:
            scales = np.sqrt(prior.variances)
            start = State(graph.with_weights(scales * normals), scales, self.initial_noise)
        elif len(start.scales) < len(normals):
            start = self._widened(start, graph, normals)
        resumed = state is not None
        return self.maximise_evidence(self.name, reads, prior, start, sample, control, resumed)

    def _reads(self, sample: Sample) -> Array:
        return sample.up_to(self.last_kind, self.inputs)

    def _build(self, column: Array, kind: Array) -> tuple[Graph, Prior, Array]:
        """The layers on features with these inputs and kinds, their prior, and start sizes."""
        layers, output, start_sizes, variances, groups, strengths = _core.build_network(
            column,
            kind,
            KIND_VARIANCE,
            self.additive,
            self.hidden,
            self.activation,
            self.n_neurons,
            self.n_indices,
            self.n_factors,
            self.n_second_layer,
            self.n_units,
            NEURONS_PER_ORDER * self.n_indices,
            self.link,
            self.sharing,
            self.variance,
            self.additive_variance,
        )
        graph = Graph(len(kind), list(map(Layer._make, layers)), [output], np.zeros(len(variances)))
        return graph, Prior(variances, groups, strengths), start_sizes

    def _widened(self, old: State, graph: Graph, normals: Array) -> State:
        """Nearly the same function on a graph with wider layers.

        New neurons take the old ones' learned scales, so they start on the inputs that matter.
        """
        weights, scales = normals.copy(), np.empty(len(normals))
        place = list(range(1 + graph.n_inputs))  # of each old value among the new
        new_layers = _by_layer(graph, weights, scales)
        for before, _, W, S in _by_layer(old.graph, old.graph.weights, old.scales):
            # Only new products have layers of their own, which are passed over.
            after, first, new_W, new_S = next(
                layer for layer in new_layers if layer[0].activation == before.activation
            )
            if before.stride:
                kept = np.searchsorted(after.sources, [place[source] for source in before.sources])
                kept = np.r_[kept, len(after.sources) : after.stride]
                typical = np.sqrt(np.mean(S**2, axis=0))
                new_S[:] = typical[len(before.sources) - 1]
                new_S[:, kept] = typical
                new_W *= new_S
                new_W[: len(W)] *= self.new_neuron_share
                new_W[: len(W), kept], new_S[: len(W), kept] = W, S
            place += range(first, first + before.width)
        return State(replace(graph, weights=weights), scales, old.noise)


def _by_layer(
    graph: Graph, weights: Array, scales: Array
) -> Iterator[tuple[Layer, int, Array, Array]]:
    """Each layer, its first value, and views of its parts of two arrays, as neurons by sources."""
    end = 0
    for layer, first, own in graph.walk():
        part, end = slice(end, end + own.size), end + own.size
        yield layer, first, weights[part].reshape(own.shape), scales[part].reshape(own.shape)
