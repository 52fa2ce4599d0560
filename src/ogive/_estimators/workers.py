"""Running calls on the processes or the cluster of joblib's active backend."""

import warnings
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from ogive._util.threads import n_threads

Calls = Sequence[Callable[[], Any]]
Results = Generator[Any, None, None]


class Workers(NamedTuple):
    n_workers: int
    threads: int  # for each
    run: Callable[[Calls], Results]  # in order. It raises if a call is lost


def choose_workers(n_jobs: int | None, n_calls: int | None) -> Workers:
    cores, backend = n_threads(n_jobs), get_active_backend()[0]
    if type(backend).__name__.startswith("Dask"):
        count = max(effective_n_jobs(n_jobs or -1), 1)
        return Workers(count, 1, partial(_on_dask, backend.client))
    count = min(cores, n_calls or cores)
    return Workers(count, cores // count, partial(_on_joblib, count, backend))


def _on_joblib(count: int, backend: Any, calls: Calls) -> Results:
    # All are sent at once. Sending one later would deadlock if the consumer also used joblib.
    parallel = Parallel(count, backend, return_as="generator", batch_size=1, pre_dispatch="all")
    results = parallel(delayed(call)() for call in calls)
    try:
        for _ in calls:
            yield next(results)
        next(results, None)  # which lets joblib finish, and keep its workers
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's, on stopping early
            results.close()


def _on_dask(client: Any, calls: Calls) -> Results:
    # joblib's backend would wait for ever on a call that cannot be sent, or that Dask gives up on.
    futures = [client.submit(call, pure=False) for call in calls]
    while futures:
        yield futures.pop(0).result()
