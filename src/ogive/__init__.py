"""Nonparametric regression by hierarchical neural networks and greedy approximation."""

import importlib
from typing import TYPE_CHECKING, Any

from ogive._util import affinity as _affinity  # noqa: F401  (it must load the core)

# isort: split
from ogive._estimators.bauer_kohler.theorem import theorem_choice
from ogive._io import old_pickles as _old_pickles
from ogive._io.files import load, save
from ogive._io.format import dumps, loads
from ogive._model.model import Model
from ogive._network.least_squares import least_squares
from ogive._network.network import Network
from ogive._search.region import InfeasibleError
from ogive._search.space import Space
from ogive._util.config import __version__, get_include, show_config
from ogive._util.warnings import (
    DataWarning,
    GradientWarning,
    IgnoredColumnWarning,
    IndexMismatchWarning,
    MissingCodeWarning,
    UnseenCategoryWarning,
)

if TYPE_CHECKING:
    from ogive import datasets, greedy, plots
    from ogive._estimators.bauer_kohler.regressor import BauerKohlerRegressor
    from ogive._estimators.classifier import HierarchicalClassifier
    from ogive._estimators.fit_many import FitResult, fit_many
    from ogive._estimators.greedy import GreedyRegressor
    from ogive._estimators.hierarchical import HierarchicalRegressor
    from ogive._io.export_c import export_c
    from ogive._io.export_onnx import export_onnx
    from ogive._search.optuna_sampler import OptunaSampler as OptunaSampler

# Imported on first use, so that a package which embeds Network or Model loads no scikit-learn.
_LAZY = {
    "BauerKohlerRegressor": "_estimators.bauer_kohler.regressor",
    "GreedyRegressor": "_estimators.greedy",
    "HierarchicalClassifier": "_estimators.classifier",
    "HierarchicalRegressor": "_estimators.hierarchical",
    "FitResult": "_estimators.fit_many",
    "fit_many": "_estimators.fit_many",
    "export_c": "_io.export_c",
    "export_onnx": "_io.export_onnx",
    "OptunaSampler": "_search.optuna_sampler",  # not in __all__, since it needs an extra
}
_SUBMODULES = ("datasets", "greedy", "plots")

__all__ = [
    "BauerKohlerRegressor",
    "DataWarning",
    "FitResult",
    "GradientWarning",
    "GreedyRegressor",
    "HierarchicalClassifier",
    "HierarchicalRegressor",
    "IgnoredColumnWarning",
    "IndexMismatchWarning",
    "InfeasibleError",
    "MissingCodeWarning",
    "Model",
    "Network",
    "Space",
    "UnseenCategoryWarning",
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

_old_pickles.register_old_names()


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
