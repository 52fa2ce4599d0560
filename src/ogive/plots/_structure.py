"""Drawing a graph as columns of neurons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive._model.anchor_chain import inputs_of
from ogive._model.target import Member
from ogive._network.graph import ONE, Graph, pruned
from ogive._search.goals import position
from ogive._util import checks

from ._display import Display, label_text
from ._subject import unwrapped

MOST_NODES = 24  # drawn in one column
POSITIVE, NEGATIVE = "#1f5f8b", "#b5452f"
PLAIN_NAMES = {"identity": "sum"}


@dataclass
class StructureDisplay(Display):
    """One member's layers. A line's weight is drawn relative to the others into its column."""

    member: Member
    input_names: Sequence[str]  # one for each feature that it reads
    name: str

    @classmethod
    def from_estimator(
        cls, estimator: Any, member: int = 0, *, target: int | str = 0, ax: Any = None
    ) -> Self:
        """Draw a member, given by its rank in weight. `target` may be a logit or an anchor."""
        model = unwrapped(estimator)[0]
        own = model.targets[k := position(target, [fitted.name for fitted in model.targets])]
        chosen = own.members[checks.integer(member, "member", 0, len(own.members) - 1)]
        columns = inputs_of(k, model.targets, model.columns)
        origin = list(range(-1, len(columns)))  # the column behind each value of the basis
        for layer in own.basis.layers:
            origin += [origin[layer.sources[-1]]] * layer.width
        names = [columns[origin[own.basis.outputs[i]]].name for i in chosen.reads]
        return cls(chosen, names, own.name).plot(ax)

    def size(self) -> tuple[float, float]:
        return 8, 4.2

    def _draw(self, ax: Any) -> None:
        draw_structure(
            ax,
            pruned(self.member.graph),
            [label_text(n) for n in self.input_names],
            label_text(self.name),
        )
        key = "red is negative; widths compare within a column"
        ax.set_title(f"{self.member.name}, weight {self.member.weight:.0%}\n({key})", fontsize=10)


def draw_structure(ax: Any, graph: Graph, input_names: Sequence[str], output_name: str) -> None:
    """Features with the same name are drawn as one input."""
    from matplotlib.collections import LineCollection

    node: dict[int, Any] = dict(enumerate(input_names, 1))  # by value: a name, or itself
    depth: dict[Any, int] = dict.fromkeys(input_names, 0)
    kinds: dict[int, set[str]] = defaultdict(set)
    edges: dict[tuple[Any, int], float] = defaultdict(float)
    for layer, first, weights in graph.walk():
        sources = [(k, node[s]) for k, s in enumerate(layer.sources) if s != ONE and s in node]
        for value, row in enumerate(weights, first):
            if not sources and value != graph.outputs[0]:  # a bias
                continue
            node[value], depth[value] = value, 1 + max((depth[s] for _, s in sources), default=0)
            kinds[depth[value]].add(PLAIN_NAMES.get(layer.activation, layer.activation))
            for k, source in sources:
                weight = row[k] if layer.weighs_sources else 1.0
                edges[source, value] = max(edges[source, value], weight, key=abs)

    strength: dict[Any, float] = defaultdict(float)
    for (source, _), weight in edges.items():
        strength[source] += abs(weight)
    place: dict[Any, tuple[int, float]] = {}
    labels = []
    for x in range(max(depth.values()) + 1):
        column = [n for n in depth if depth[n] == x]
        strongest = set(sorted(column, key=lambda n: -strength[n])[:MOST_NODES])
        shown = [n for n in column if n in strongest]
        place |= {n: (x, 1 - (k + 0.5) / len(shown)) for k, n in enumerate(shown)}
        count = f"{len(shown)} of {len(column)}" if len(shown) < len(column) else len(column)
        labels.append(f"{count}\n" + ("\n".join(sorted(kinds[x])) or "inputs"))

    drawn = {pair: w for pair, w in edges.items() if pair[0] in place and pair[1] in place}
    largest: dict[int, float] = defaultdict(float)  # into each column
    for (_, value), weight in drawn.items():
        largest[depth[value]] = max(largest[depth[value]], abs(weight), 1e-300)
    sizes = np.array([abs(w) / largest[depth[value]] for (_, value), w in drawn.items()])
    if drawn:
        lines = [(place[source], place[value]) for source, value in drawn]
        colours = [NEGATIVE if weight < 0 else POSITIVE for weight in drawn.values()]
        ax.add_collection(
            LineCollection(
                lines, colors=colours, linewidths=0.2 + 2 * sizes, alpha=0.08 + 0.6 * sizes
            )
        )
    ax.scatter(
        *np.transpose(list(place.values())), s=45, color="white", edgecolors="#333333", zorder=2
    )
    beside = {"textcoords": "offset points", "va": "center"}
    for name in dict.fromkeys(input_names).keys() & place.keys():
        ax.annotate(name, place[name], (-8, 0), ha="right", **beside)
    ax.annotate(output_name, place[graph.outputs[0]], (8, 0), ha="left", **beside)
    ax.set_xticks(range(len(labels)), labels, fontsize=9 if len(labels) < 9 else 6)
    ax.set(yticks=[], ylim=(0, 1))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
