"""What the C API's handles take from Python objects."""

from typing import Any

from ogive import _core
from ogive._model.model import model_of
from ogive._network.network import Network


def network(source: Any) -> _core.Graph:
    if not isinstance(source, Network):
        raise TypeError(f"expected an ogive.Network, but got {source!r}")
    return source._graph.core


def model(source: Any) -> list[_core.Predictor]:
    return model_of(source)._predictors
