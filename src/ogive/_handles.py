"""What the C API's handles take from Python objects."""

from typing import Any

from . import _core
from ._model import model_of
from ._network import Network


def network(source: Any) -> _core.Graph:
    if not isinstance(source, Network):
        raise TypeError(f"expected an ogive.Network, but got {source!r}")
    return source._graph.core


def model(source: Any) -> list[_core.Predictor]:
    return model_of(source)._predictors
