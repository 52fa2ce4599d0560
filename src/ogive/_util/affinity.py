"""Undoing OpenMP's pinning of the thread that loads it.

With OMP_PROC_BIND or OMP_PLACES set, as on many clusters, an OpenMP runtime divides the process's
CPUs into places, and pins the thread that loads it to the first. That suits a program whose only
threads are OpenMP's. Here, every Python thread and worker process would inherit that one place,
and so would a second runtime, such as scikit-learn's copy.
"""

import ctypes
import functools
import importlib
import os

PINNING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


@functools.cache
def _places() -> list[set[int]]:
    """The CPUs in each place of every loaded runtime. The first to load saw all of the CPUs."""
    if not hasattr(os, "sched_setaffinity") or not any(map(os.getenv, PINNING_VARIABLES)):
        return []
    from threadpoolctl import ThreadpoolController

    places = []
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = library.dynlib
        for place in range(runtime.omp_get_num_places()):
            cpus = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, cpus)
            places.append(set(cpus))
    return places


def unpin() -> None:
    """If the calling thread is pinned to the first place, let it run on every place."""
    places = _places()
    if places and os.sched_getaffinity(0) == places[0]:
        os.sched_setaffinity(0, set().union(*places))


def _load_core() -> None:
    """Import the core so that its runtime sees every CPU, and leaves this thread free."""
    unpin()  # from a runtime that was loaded earlier
    importlib.import_module("ogive._core")
    _places.cache_clear()
    unpin()


_load_core()
