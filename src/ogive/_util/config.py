"""Facts about this installation."""

from pathlib import Path

from ogive import _core

from .threads import n_threads

__version__ = "0.1.0"


def get_include() -> str:
    """The folder that holds ogive.h and ogive_api.pxd, for building against the C API."""
    return str(Path(__file__).parents[1] / "include")


def show_config() -> None:
    """Print the version, the instruction set in use, and the threads that are available."""
    print(f"ogive {__version__}")
    print(f"instruction set: {_core.instruction_set()} (of {', '.join(_core.instruction_sets())})")
    print(f"OpenMP: {'yes' if _core.has_openmp() else 'no'}")
    print(f"threads: {n_threads(None)}")
