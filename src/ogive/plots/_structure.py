"""Drawing a graph as columns of neurons."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._network.graph import ONE, Graph

MOST_NODES = 24  # drawn in one column
POSITIVE, NEGATIVE = "#1f5f8b", "#b5452f"
PLAIN_NAMES = {"identity": "sum"}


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
