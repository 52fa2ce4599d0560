"""How many threads to use, and keeping BLAS's own threads out of the way."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

from ogive import _core

from .affinity import unpin


@functools.cache
def _cores() -> int:
    # joblib reads the affinity mask and a container's quota. It is slow to import.
    from joblib import cpu_count

    return cpu_count()


def n_threads(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every available core, -2 all but one, and so on.

    It also frees the calling thread to use those cores, if OpenMP has pinned it to one.
    """
    unpin()
    available = min(_cores(), _core.openmp_threads() or _cores())
    if n_jobs is None:
        return available
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}, but it must be None or a non-zero integer")
    return int(min(n_jobs, _cores()) if n_jobs > 0 else max(available + 1 + n_jobs, 1))


class _Blas(NamedTuple):
    """threadpoolctl's controllers of the loaded BLAS libraries, by what a limit applies to."""

    per_thread: Any  # MKL, and OpenBLAS on OpenMP
    per_process: Any


@functools.cache
def _blas() -> _Blas:
    import scipy.linalg  # noqa: F401  (scipy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    per_thread: list[str] = []
    per_process: list[str] = []
    for library in blas.info():
        kind = library["internal_api"], library.get("threading_layer")
        is_per_thread = kind[0] == "mkl" or kind == ("openblas", "openmp")
        (per_thread if is_per_thread else per_process).append(library["filepath"])
    return _Blas(blas.select(filepath=per_thread), blas.select(filepath=per_process))


class _ProcessLimit:
    """One limit shared by all threads: overlapping limits would restore each other's value."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = _blas().per_process.limit(limits=1)
                self._hand_over()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()
                self._hand_over()

    @staticmethod
    def _hand_over() -> None:
        """Let another thread be the next to change the limit.

        threadpoolctl ignores every thread but the one that last changed OpenBLAS's limit, until
        that thread leaves a `with` block. This block changes nothing else.
        """
        with _blas().per_process.limit(limits=None):
            pass


_process_limit = _ProcessLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process_limit.reset)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Each thread that takes part in a fit must enter this.

    BLAS's spinning threads slow the core's many times over, and their number changes its rounding.
    """
    with _process_limit, _blas().per_thread.limit(limits=1):
        yield
