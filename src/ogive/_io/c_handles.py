"""What the C API's handles take from Python objects."""

from typing import Any

from ogive import _core
from ogive._model.model import model_of
from ogive._model.readout import LINKS
from ogive._network.network import Network


def network(source: Any) -> _core.Graph:
    if not isinstance(source, Network):
        raise TypeError(f"expected an ogive.Network, but got {source!r}")
    return source._graph.core


def model(source: Any) -> tuple[list[_core.Predictor], tuple[Any, ...] | None]:
    """The targets, and the fields of the Readout in csrc/network/model.hpp."""
    found = model_of(source)
    if not (head := found.head.readout):
        return found._chain.predictors, None
    link, kept = LINKS.index(head.link), (head.kept.start, len(head.kept))
    return found._chain.predictors, (head.weights.ravel(), *kept, link, head.shift, *head.bounds)
