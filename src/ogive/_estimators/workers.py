"""Running calls on the threads, processes or cluster that joblib's active backend stands for."""

import copy
import threading
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    ThreadingBackend,
    get_active_backend,
)

from ogive._util.threads import n_threads

Calls = Sequence[Callable[[], Any]]
Results = Generator[Any, None, None]

# joblib's own pools for these backends cannot serve. That of "threading" is closed by any joblib
# call that the consumer makes. That of "multiprocessing" gives no result until it has all, and
# waits for ever on a worker that died. The standard library's pools have the same kind of worker.
EXECUTORS = {ThreadingBackend: ThreadPoolExecutor, MultiprocessingBackend: ProcessPoolExecutor}


class Workers(NamedTuple):
    n_workers: int
    threads: int  # that each worker may use
    run: Callable[[Calls], Results]  # yields the results in order, and raises if a call is lost


def choose_workers(n_jobs: int | None, n_calls: int | None) -> Workers:
    """The workers for `n_calls` calls, which is None if their number is not known."""
    threads, backend = n_threads(n_jobs), get_active_backend()[0]
    if type(backend).__name__.startswith("Dask"):
        return Workers(max(backend.effective_n_jobs(-1), 1), 1, partial(_on_dask, backend.client))

    # OMP_NUM_THREADS limits threads, and not workers. But inside one of joblib's workers, it is
    # that worker's share of the cores.
    count = backend.effective_n_jobs(threads if backend.nesting_level else n_jobs or -1)
    if type(backend) in (LokyBackend, *EXECUTORS):  # any other may reach beyond this machine
        count = min(count, cpu_count())
    count = min(count, n_calls or count)
    return Workers(count, max(threads // count, 1), partial(_on_backend, backend, count))


def _on_backend(backend: Any, count: int, calls: Calls) -> Results:
    # Once the main thread has ended, pools accept no more work.
    if count == 1 or not threading.main_thread().is_alive():
        return (call() for call in calls)
    if type(backend) in EXECUTORS:
        return _on_executor(EXECUTORS[type(backend)](count), calls)
    # A backend holds the state of one joblib call at a time, and the consumer may make its own.
    return _on_joblib(copy.copy(backend), count, calls)


def _on_executor(executor: Executor, calls: Calls) -> Results:
    futures: list[Future[Any]] = []
    try:
        futures += (executor.submit(call) for call in calls)
        while futures:
            yield futures.pop(0).result()
    finally:  # a consumer that leaves early need not wait for the calls that are running
        executor.shutdown(wait=not futures, cancel_futures=True)


def _on_joblib(backend: Any, count: int, calls: Calls) -> Results:
    tasks = (delayed(call)() for call in calls)
    if not backend.supports_return_generator:
        yield from Parallel(count, backend, batch_size=1)(tasks)
        return
    # All are sent at once. Sending one later would deadlock if the consumer also used joblib.
    parallel = Parallel(count, backend, return_as="generator", batch_size=1, pre_dispatch="all")
    results = parallel(tasks)
    try:
        for _ in calls:
            yield next(results)
        next(results, None)  # which lets joblib finish, and keep its workers
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns when it is stopped early
            results.close()


def _on_dask(client: Any, calls: Calls) -> Results:
    # joblib's backend would wait for ever on a call that cannot be sent, or that Dask gives up on.
    futures = [client.submit(call, pure=False) for call in calls]
    while futures:
        with _seceded():
            result = futures.pop(0).result()
        yield result


def _seceded() -> AbstractContextManager[Any]:
    """Inside a Dask task, gives up the task's thread slot, which the calls may need to run."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:  # this is no task
        return nullcontext()
    return worker_client()
