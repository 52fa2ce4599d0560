"""A network that can only rise with some inputs, and only fall with others, whatever its weights.

Each of its values has a direction: it rises as those inputs move their stated ways (1), or falls
(-1), or does not depend on them (0). Every activation here is increasing. So a neuron has the
direction e if its weight on each source of direction d has the sign of e d, and the solver keeps
those signs.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ogive._data.features import KIND_VARIANCE, N_KINDS, Kind
from ogive._data.sample import Sample
from ogive._network.graph import ONE, Builder
from ogive._util.runner import Control
from ogive._util.typing import Array

from .evidence import EvidenceCandidate, Prior, State
from .protocol import Fit

# Whether each kind of feature that is monotone in its input rises or falls with it.
RISES = {Kind.WARPED: 1, Kind.LINEAR: 1, Kind.LOG_FROM_LOW: 1, Kind.LOG: -1}


class _Source(NamedTuple):
    value: int
    direction: int
    variance: float  # of a weight on it, relative to the others'
    group: int  # sources whose weights share a variance


@dataclass(frozen=True, kw_only=True)
class MonotoneNetwork(EvidenceCandidate):
    """link(additive part + layers of neurons). The additive part has smooth steps."""

    directions: tuple[int, ...] = ()  # for each input
    # Each layer's neurons, as (activation, direction, count). A falling softplus, taken away,
    # gives a concave rise. Neurons of direction 0 read only the free inputs.
    layers: tuple[tuple[tuple[str, int, int], ...], ...] = ()
    rich: bool = False  # whether the first neurons read all that the additive part does
    n_steps: int = 7  # for each monotone input
    variance: float = 1.0  # the first prior variance of a neuron's sum

    @property
    def name(self) -> str:
        layers = [" + ".join(f"{n} {name}" for name, _, n in layer) for layer in self.layers]
        return "monotone " + (" of ".join(reversed(layers)) or "additive")

    def fit(
        self, sample: Sample, rng: np.random.Generator, control: Control, state: State | None = None
    ) -> Fit:
        reads = sample.up_to(Kind.LOG, self.inputs)
        is_free = np.array(self.directions)[sample.column[reads]] == 0
        reads = reads[is_free | np.isin(sample.kind[reads], list(RISES))]
        draft = _Draft(len(reads), rng)
        plain, detailed = self._sources(draft.builder, sample, reads)
        n_frozen, hidden = len(draft.builder.layers), list[_Source]()
        sources = plain + detailed * self.rich
        for layer in self.layers:
            own = [s for spec in layer for s in draft.add(*spec, sources, self.variance)]
            # A later layer reads the last one, and the plain features again.
            sources, hidden = [*plain, *own], hidden + own
        (output,) = draft.add("box_cox", 1, 1, plain + detailed + hidden, 0.3)
        graph, prior = draft.builder.build([output.value], n_frozen), draft.prior()
        start = state or State(graph, np.sqrt(prior.variances), self.initial_noise)
        control = replace(control, solver="lm")  # scipy's solvers are not told the signs
        return self.maximise_evidence(self.name, reads, prior, start, sample, control, bool(state))

    def _sources(
        self, builder: Builder, sample: Sample, reads: Array
    ) -> tuple[list[_Source], list[_Source]]:
        """The inputs themselves; and their other features, with the steps that this adds."""
        plain, detailed, steps = list[_Source](), list[_Source](), list[_Source]()
        for value, feature in zip(builder.inputs, reads, strict=True):
            j, kind = int(sample.column[feature]), Kind(sample.kind[feature])
            direction = self.directions[j] * RISES.get(kind, 0)
            source = _Source(value, direction, KIND_VARIANCE[kind], j * N_KINDS + kind)
            (plain if kind <= Kind.LINEAR else detailed).append(source)
            levels = np.unique(sample.features[:, feature]) if direction else np.empty(0)
            if kind == Kind.WARPED and (count := min(self.n_steps, len(levels) - 2)) > 0:
                edges = np.quantile(levels, np.linspace(0, 1, count + 1))
                slopes, middles = 1.2 / np.diff(edges), (edges[1:] + edges[:-1]) / 2
                values = builder.add("tanh", [ONE, value], np.c_[-slopes * middles, slopes])
                steps += [_Source(v, direction, 0.02, j * N_KINDS + Kind.COSINE) for v in values]
        return plain, detailed + steps


class _Draft:
    """Layers with random weights of the right signs, and their prior."""

    def __init__(self, n_features: int, rng: np.random.Generator) -> None:
        self.builder, self._rng = Builder(n_features), rng
        # For each weight: its variance, its sign, its layer and its source's group in that layer.
        self._weights: list[Array] = []
        self._n_groups = 0

    def add(
        self, activation: str, direction: int, count: int, sources: list[_Source], variance: float
    ) -> list[_Source]:
        """Add neurons of a direction, and give them as sources. The sum for each has `variance`."""
        if not (sources := sorted(s for s in sources if direction or not s.direction)):
            return []
        values, directions, sizes, groups = map(np.array, zip(*sources, strict=True))
        groups = self._n_groups + np.unique(groups, return_inverse=True)[1]
        layer, self._n_groups = groups.max() + 1, groups.max() + 2
        rows = [variance * sizes / sizes.sum(), direction * directions, 0 * groups + layer, groups]
        unshared = np.array([[1.0, 0, -1, -1]]).T  # a bias, or Box-Cox's lambda
        each = np.hstack([unshared, np.array(rows), *[unshared] * (activation == "box_cox")])
        self._weights.append(np.tile(each, count))
        weights = self._rng.normal(size=(count, each.shape[1])) * np.sqrt(each[0])
        weights = np.where(each[1] == 0, weights, np.abs(weights) * each[1])
        weights[:, 1 + len(values) :] = 0
        weights *= 0.3 if activation == "box_cox" else 1
        added = self.builder.add(activation, [ONE, *values.tolist()], weights)
        return [_Source(value, direction, 1.0, -value) for value in added]

    def prior(self) -> Prior:
        variances, signs, *groups = np.hstack(self._weights)
        strengths = np.full((2, len(signs)), 0.5)
        return Prior(variances, np.array(groups, np.int32), strengths, signs)
