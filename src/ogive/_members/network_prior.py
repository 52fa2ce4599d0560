"""Building a network's layers together with the prior on each of their weights."""

from typing import NamedTuple

import numpy as np

from ogive._data.features import KIND_VARIANCE, N_KINDS, Kind
from ogive._network.graph import ONE, Builder
from ogive._util.typing import Array

from .evidence import Prior


class Sharing(NamedTuple):
    """How the weights on features share their prior variances (automatic relevance determination).

    Each field is one level of the hyperprior in csrc/fit/evidence.hpp, and gives its strength,
    counted in weights. A weaker one lets a group's variance stray further, and 0 skips the level.
    """

    by_kind: float = 0.0
    by_input: float = 0.0
    by_feature: float = 0.0  # one input's features of one kind
    by_neuron: float = 0.0  # the same, for each neuron alone


N_LEVELS = len(Sharing._fields)


class Block(NamedTuple):
    """The prior on some of a layer's weights. The last two axes are neurons and sources."""

    variances: Array
    start_sizes: Array  # of a random start, in prior standard deviations
    groups: Array  # these two have a first axis for the levels
    strengths: Array

    @property
    def width(self) -> int:
        return len(self.variances)

    def split(self, count: int) -> list["Block"]:
        """Into equal shares of the neurons."""
        size = self.width // count
        starts = range(0, self.width, size)
        return [Block(*(part[..., k : k + size, :] for part in self)) for k in starts]


class NetworkDraft:
    """Adds layers whose weights are given as Blocks, on features with these inputs and kinds."""

    def __init__(self, sharing: Sharing, column: Array, kind: Array) -> None:
        self.sharing, self.kind = sharing, kind
        inputs, self.column = np.unique(column, return_inverse=True)
        self.n_inputs, self.n_groups = max(len(inputs), 1), 0
        self.builder = Builder(len(column))
        self._layers: list[Block] = []

    def fixed(self, width: int, n_sources: int, variance: float | Array, start: float = 1) -> Block:
        """Weights whose prior variance is not learned."""
        shape, levels = (width, n_sources), (N_LEVELS, width, n_sources)
        groups = np.full(levels, -1, np.int32)
        return Block(np.full(shape, variance), np.full(shape, start), groups, np.ones(levels))

    def shared(self, width: int, n_sources: int, variance: float, strength: float = 2.0) -> Block:
        """Weights that learn one variance, starting from `variance` for a neuron's whole sum."""
        block = self.fixed(width, n_sources, variance / max(n_sources, 1))
        self._group(block, 0, np.zeros(1, int), strength)
        return block

    def features(
        self, last_kind: Kind, width: int, variance: float, start: float = 1
    ) -> tuple[list[int], Block]:
        """The values of the features up to a kind, and weights on them that learn relevances."""
        (read,) = np.nonzero(self.kind <= last_kind)
        kind, column = self.kind[read], self.column[read]
        block = self.fixed(width, len(read), variance / self.n_inputs * KIND_VARIANCE[kind], start)
        feature = column * N_KINDS + kind
        own = feature + self.n_inputs * N_KINDS * np.arange(width)[:, None]
        levels = [kind, column, feature, own] if width > 1 else [kind, column, feature]
        for level, labels in enumerate(levels):
            if self.sharing[level]:
                self._group(block, level, labels, self.sharing[level])
        return (read + 1).tolist(), block

    def _group(self, block: Block, level: int, labels: Array, strength: float) -> None:
        block.groups[level], block.strengths[level] = self.n_groups + labels, strength
        self.n_groups += int(labels.max(initial=0)) + 1

    def neurons(self, activation: str, sources: list[int], block: Block) -> list[int]:
        """A layer with these weights, and with biases."""
        biases = self.fixed(block.width, 1, 0.5)
        lambdas = [self.fixed(block.width, 1, 1.0, 0.3)] if activation == "box_cox" else []
        return self.add(activation, [ONE, *sources], biases, block, *lambdas)

    def add(self, activation: str, sources: list[int], *blocks: Block) -> list[int]:
        """A layer whose neurons have the weights of each block in turn. They start at zero."""
        layer = Block(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))
        self._layers.append(layer)
        zeros, degree = np.zeros(layer.variances.shape), float(activation == "hinge")
        return self.builder.add(activation, sources, zeros, degree)

    def prior(self) -> tuple[Prior, Array]:
        """The prior on all of the weights, and the size of each one's random start."""
        variances, start_sizes, groups, strengths = (
            np.concatenate([part.reshape(*part.shape[:-2], -1) for part in parts], axis=-1)
            for parts in zip(*self._layers, strict=True)
        )
        return Prior(variances, groups, strengths), start_sizes
