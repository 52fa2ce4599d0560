"""Nonparametric regression by hierarchical neural networks and greedy approximation."""

import importlib
from typing import TYPE_CHECKING, Any

from ._config import __version__, get_include, show_config
from ._files import load, save
from ._format import dumps, loads
from ._least_squares import least_squares
from ._model import Model
from ._network import Network
from ._theory import theorem_choice

if TYPE_CHECKING:
    from . import datasets, greedy, plots
    from ._bauer_kohler import BauerKohlerRegressor
    from ._export_c import export_c
    from ._export_onnx import export_onnx
    from ._greedy import GreedyRegressor
    from ._hierarchical import HierarchicalRegressor
    from ._many import FitResult, fit_many

# Imported on first use, so that a package which embeds Network or Model loads no scikit-learn.
_LAZY = {
    "BauerKohlerRegressor": "_bauer_kohler",
    "GreedyRegressor": "_greedy",
    "HierarchicalRegressor": "_hierarchical",
    "FitResult": "_many",
    "fit_many": "_many",
    "export_c": "_export_c",
    "export_onnx": "_export_onnx",
}
_SUBMODULES = ("datasets", "greedy", "plots")

__all__ = [
    "BauerKohlerRegressor",
    "FitResult",
    "GreedyRegressor",
    "HierarchicalRegressor",
    "Model",
    "Network",
    "__version__",
    "datasets",
    "dumps",
    "export_c",
    "export_onnx",
    "fit_many",
    "get_include",
    "greedy",
    "least_squares",
    "load",
    "loads",
    "plots",
    "save",
    "show_config",
    "theorem_choice",
]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
