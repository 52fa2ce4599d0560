"""The shapes of narrow members, and the prior on each of their weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ogive._data.features import KIND_NAMES, KIND_VARIANCE, N_KINDS, NOTHING, RAW
from ogive._network.graph import ONE, Builder, Graph
from ogive._network.network import NEURONS_PER_ORDER
from ogive._util.typing import Array

N_LEVELS = 4  # of the hyperprior: the fields of Sharing
# First prior variances: of a neuron's bias, of the output's, and of the whole additive part.
BIAS_VARIANCE, OFFSET_VARIANCE, DIRECT_VARIANCE = 0.5, 10.0, 0.05
LAYER_STRENGTH = 2.0  # of the hyperprior on the one variance that a later layer shares


class Sharing(NamedTuple):
    """How the weights on features share their prior variances.

    Each field is one level of the hyperprior in csrc/evidence.hpp, and gives its strength,
    counted in weights. Weaker lets a group's variance stray further; 0 skips the level.
    """

    by_kind: float = 0.0
    by_input: float = 0.0
    by_feature: float = 0.0  # one input's features of one kind
    by_neuron: float = 0.0  # the same, for each neuron alone


GRADED = Sharing(0.3, 0.3, 0.3)
SPARSE = Sharing(0.0, 0.0, 0.02)
EVEN = Sharing(0.1, 0.0, 1.0)  # keeps every input in play, for functions of dense directions


class Prior(NamedTuple):
    """One entry per weight along the last axis."""

    variances: Array
    starts: Array  # the size of a random start, in prior standard deviations
    groups: Array  # levels by weights
    strengths: Array


@dataclass(frozen=True)
class Architecture:
    """bend(additive part + sum of neurons), where the first neurons read sums of features.

    These are the special cases of Bauer and Kohler's hierarchy: additive, a function of a sum
    of one-input functions, projection pursuit, and a function of a few sums. `n_units` gives
    their own network.
    """

    n_neurons: int = 0
    activation: str = "tanh"
    direct: int = NOTHING  # the last kind of feature that the additive part reads
    inner: int = RAW  # and that the neurons read
    sharing: Sharing = GRADED
    variance: float = 1.0  # first prior variance of a neuron's sum
    order: int = 0  # if set, all neurons read the same few sums: the paper's d*
    n_factors: int = 1  # neurons that are multiplied together for each term
    n_second: int = 0  # neurons in a second layer
    n_units: int = 0  # if set, this is the paper's network of level 0, with that order
    bend: str = "all"  # what the output bend applies to: "all", "neurons" or "nothing"

    @property
    def name(self) -> str:
        neurons = f"{self.n_neurons} {self.activation}"
        if self.n_units:
            neurons = f"Network(order={self.order}, n_units={self.n_units})"
        elif self.n_factors > 1:
            neurons = f"{self.n_neurons} products of {self.n_factors} {self.activation}"
        elif self.order:
            neurons += f" of {self.order} sum{'s' * (self.order > 1)}"
        elif self.n_second:
            neurons = f"{self.n_second} tanh of {neurons}"
        neurons = f"{neurons} on {KIND_NAMES[self.inner]}" * self.has_neurons
        if self.bend == "neurons":
            neurons = f"bend({neurons})"
        additive = f"additive {KIND_NAMES[self.direct]}" * (self.direct != NOTHING)
        whole = " + ".join(filter(None, [additive, neurons])) or "constant"
        return f"bend({whole})" if self.bend == "all" else whole

    @property
    def has_neurons(self) -> bool:
        return bool(self.n_neurons or self.n_units)

    @property
    def can_widen(self) -> bool:
        """Whether growing it only adds neurons, so that a fit carries over."""
        return bool(self.n_neurons)

    @property
    def last_kind(self) -> int:
        return max(self.direct, self.inner if self.has_neurons else NOTHING)

    def grown(self, factor: float) -> "Architecture":
        sizes = {"n_neurons": self.n_neurons, "n_second": self.n_second, "n_units": self.n_units}
        return replace(self, **{name: round(size * factor) for name, size in sizes.items()})  # type: ignore[arg-type]

    def n_weights(self, kind: Array) -> int:
        """Roughly, on features of these kinds."""
        width = self.n_units * NEURONS_PER_ORDER * self.order or self.n_neurons * self.n_factors
        sums = width if self.n_units else self.order or width
        first = np.sum(kind <= self.direct) + sums * np.sum(kind <= self.inner)
        return int(first + width * (2 + self.n_second + self.order))

    def build(self, column: Array, kind: Array) -> tuple[Graph, Prior]:
        """The layers on features with these inputs and kinds, and their prior."""
        draft = _Draft(self.sharing, column, kind)
        hidden = self._hidden(draft) if self.has_neurons else []
        top = draft.shared(1, len(hidden), 1.0)
        features, additive = draft.features(self.direct, 1, DIRECT_VARIANCE, start=0.0)
        offset, bend = draft.fixed(1, 1, OFFSET_VARIANCE, 0.0), draft.fixed(1, 1, 1.0, 0.0)
        if self.bend == "neurons":
            hidden, top = (
                draft.add("box_cox", [ONE, *hidden], offset, top, bend),
                draft.fixed(1, 1, 1),
            )
        whole = [ONE, *features, *hidden], offset, additive, top
        output = (
            draft.add("box_cox", *whole, bend)
            if self.bend == "all"
            else draft.add("identity", *whole)
        )
        return draft.builder.build(output), draft.prior()

    def _hidden(self, draft: "_Draft") -> list[int]:
        if self.n_units:
            width = NEURONS_PER_ORDER * self.order
            features, first = draft.features(self.inner, width * self.n_units, self.variance)
            second, units = draft.shared(self.n_units, width, 4.0), []
            for block, mix in zip(
                np.split(first, self.n_units, 1), np.split(second, self.n_units, 1), strict=True
            ):
                units += draft.neurons("tanh", draft.neurons("tanh", features, block), mix)
            return units
        n = self.n_neurons
        sources, block = draft.features(self.inner, self.order or n * self.n_factors, self.variance)
        if self.order:
            sources, block = (
                draft.add("identity", sources, block),
                draft.fixed(n, self.order, 1 / self.order),
            )
        neurons, *others = (
            draft.neurons(self.activation, sources, own)
            for own in np.split(block, self.n_factors, 1)
        )
        if others:
            terms = zip(neurons, *others, strict=True)
            return [draft.builder.add("product", factors)[0] for factors in terms]
        if self.n_second:
            return draft.neurons("tanh", neurons, draft.shared(self.n_second, n, 1.0))
        return neurons


class _Draft:
    """Adds layers made of blocks. A block is a Prior, flattened, by neurons by sources."""

    GROUPS, STRENGTHS = 2, 2 + N_LEVELS  # where those start in a block

    def __init__(self, sharing: Sharing, column: Array, kind: Array) -> None:
        self.sharing, self.kind = sharing, kind
        inputs, self.column = np.unique(column, return_inverse=True)
        self.n_inputs, self.n_groups = max(len(inputs), 1), 0
        self.builder = Builder(len(column))
        self.blocks: list[Array] = []

    def fixed(self, width: int, n_sources: int, variance: float | Array, start: float = 1) -> Array:
        """Weights whose prior variance is not learned."""
        block = np.ones((self.STRENGTHS + N_LEVELS, width, n_sources))
        block[0], block[1], block[self.GROUPS : self.STRENGTHS] = variance, start, -1
        return block

    def shared(self, width: int, n_sources: int, variance: float) -> Array:
        """Weights that learn one variance, starting from `variance` for a neuron's whole sum."""
        block = self.fixed(width, n_sources, variance / max(n_sources, 1))
        self._group(block, 0, np.zeros(1), LAYER_STRENGTH)
        return block

    def features(
        self, last_kind: int, width: int, variance: float, start: float = 1
    ) -> tuple[list[int], Array]:
        """The values of the features up to a kind, and weights on them that learn relevances."""
        (read,) = np.nonzero(self.kind <= last_kind)
        kind, column = self.kind[read], self.column[read]
        block = self.fixed(width, len(read), variance / self.n_inputs * KIND_VARIANCE[kind], start)
        feature = column * N_KINDS + kind
        own = feature + self.n_inputs * N_KINDS * np.arange(width)[:, None]
        for level, labels in enumerate([kind, column, feature, own][: N_LEVELS - (width == 1)]):
            if self.sharing[level]:
                self._group(block, level, labels, self.sharing[level])
        return (read + 1).tolist(), block

    def _group(self, block: Array, level: int, labels: Array, strength: float) -> None:
        block[self.GROUPS + level], block[self.STRENGTHS + level] = self.n_groups + labels, strength
        self.n_groups += int(labels.max(initial=0)) + 1

    def neurons(self, activation: str, sources: list[int], block: Array) -> list[int]:
        width = block.shape[1]
        bends = [self.fixed(width, 1, 1.0, 0.3)] * (activation == "box_cox")
        return self.add(
            activation, [ONE, *sources], self.fixed(width, 1, BIAS_VARIANCE), block, *bends
        )

    def add(self, activation: str, sources: list[int], *blocks: Array) -> list[int]:
        block = np.concatenate(blocks, axis=2)
        self.blocks.append(block.reshape(len(block), -1))
        return self.builder.add(activation, sources, block[0], shape=float(activation == "hinge"))

    def prior(self) -> Prior:
        flat = np.concatenate(self.blocks, axis=1)
        groups = flat[self.GROUPS : self.STRENGTHS].astype(np.int32)
        return Prior(flat[0], flat[1], groups, flat[self.STRENGTHS :])
