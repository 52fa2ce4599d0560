"""How many threads to use, and keeping BLAS's own threads out of the way."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from ogive import _core


@functools.cache
def _cores() -> int:
    # joblib reads the affinity mask and a container's quota. It is slow to import.
    from joblib import cpu_count

    return cpu_count()


def n_threads(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every available core, -2 all but one, and so on."""
    available = min(_cores(), _core.openmp_threads() or _cores())
    if n_jobs is None:
        return available
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}, but it must be None or a non-zero integer")
    return int(min(n_jobs, _cores()) if n_jobs > 0 else max(available + 1 + n_jobs, 1))


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (scipy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _release_blas() -> None:
    """threadpoolctl lets only one thread change OpenBLAS, until that leaves a `with` block."""
    with _blas().limit(limits=None):
        pass


class _SerialBlas:
    """One limit shared by all callers: overlapping limits would restore each other's value."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._limit = _blas().limit(limits=1)
                _release_blas()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()
                    _release_blas()


# BLAS's spinning threads slow the core's many times over, and their number changes its rounding.
serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)
