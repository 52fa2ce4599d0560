"""Where to find the classes that pickles of release 0.1.0 name by a private module.

Estimators and models are not among them: their pickles have always used public names.
"""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

# For each module of that release, its classes and the modules that now have them.
MOVED = {
    "ogive._network": {"Network": "ogive"},
    "ogive._graph": {"Graph": "ogive._network.graph", "Layer": "ogive._network.graph"},
    "ogive._many": {"FitResult": "ogive"},
    "ogive._optimum": {"Optimum": "ogive._analysis.optimum"},
    "ogive._sensitivity": {"SobolIndices": "ogive._analysis.sensitivity"},
}


def _find(old_module: str, name: str) -> Any:
    if name not in MOVED[old_module]:
        raise AttributeError(f"module {old_module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{MOVED[old_module][name]}:{name}")


def register_old_names() -> None:
    """Let pickle find them. Each is imported only when a pickle asks for it."""
    for old_module in MOVED:
        module = sys.modules.setdefault(old_module, ModuleType(old_module))
        vars(module)["__getattr__"] = partial(_find, old_module)
