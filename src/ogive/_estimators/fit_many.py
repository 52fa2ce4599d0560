"""Fitting one estimator to many data sets."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sklearn import config_context, get_config
from sklearn.base import clone

from ogive._tables import frames
from ogive._util import checks
from ogive._util.affinity import unpin
from ogive._util.public_class import PublicClass

from .workers import Workers, choose_workers

# Data sets are read a window at a time, since workers would otherwise run ahead of a slow consumer
# and pile up results. The first window has FIRST_WINDOW data sets for each worker. Each later one
# has twice as many, up to MAX_WINDOW, and ends early once its inputs take MAX_WINDOW_BYTES.
FIRST_WINDOW, MAX_WINDOW, MAX_WINDOW_BYTES = 2, 128, 2**28
# A task of several data sets spreads the cost of sending it. Tasks shrink to one towards the end
# of a window, so that the workers finish together, which joblib's own batches do not.
MAX_PER_TASK = 8
Output = tuple[Any, Exception | None]


class FitResult(NamedTuple):
    """One data set's key, and either its fitted estimator or the exception that its fit raised."""

    key: Any
    estimator: Any
    error: Exception | None

    def __reduce__(self) -> tuple[Any, ...]:
        return PublicClass(FitResult), tuple(self)


def fit_many(
    estimator: Any,
    datasets: Any,
    *,
    group: str | None = None,
    target: str | Sequence[str] | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Iterator[FitResult]:
    """Fit a clone of `estimator` to each data set, in parallel, and yield the results in order.

    The input is read lazily and the results are not kept, so memory stays flat. One bad data
    set never loses the rest, even if it kills its worker. Each result equals a single fit's.
    With one core or one data set there are no workers, and the fits run in this process.

    Parameters
    ----------
    estimator : scikit-learn estimator
    datasets : iterable, mapping or data frame
        Each data set is ``(X, y)``, ``(X, y, sample_weight)`` or ``(X, y, keywords)``, where
        `keywords` maps the names of further arguments of `fit` to their values. Its key is its
        position, or its key in the mapping. A data frame needs `group` and `target`.
    group : str, optional
        The frame's column whose values are the keys, in order of first appearance.
    target : str or list of str, optional
        The frame's target columns. All others are inputs.
    n_jobs : int, optional
        Workers of joblib's active backend, each on one core. The default is all that it has, so
        inside ``joblib.parallel_config(backend="dask")`` it is the whole cluster.
    progress : bool, default=False
        Show a progress bar on standard error. It needs tqdm.
    """
    template = clone(estimator)
    pairs, total = _keyed(datasets, group, target)
    workers = choose_workers(n_jobs, total)
    results = _results(workers, partial(_fit_each, template, get_config(), workers.threads), pairs)
    if not progress:
        return results
    from tqdm.auto import tqdm

    return iter(tqdm(results, total=total, unit="fit"))


def _keyed(
    datasets: Any, group: str | None, target: Any
) -> tuple[Iterable[tuple[Any, Any]], int | None]:
    """Pairs of a key and a data set, and their number if it is known."""
    frame = frames.as_frame(datasets)
    if (frame is None) != (group is None) or (frame is None) != (target is None):
        raise ValueError("group and target must both be given for a data frame, and only then")
    if frame is None:
        pairs = datasets.items() if isinstance(datasets, Mapping) else enumerate(datasets)
        return pairs, len(datasets) if isinstance(datasets, Sized) else None
    targets = [target] if isinstance(target, str) else list(target)
    for name in group, *targets:
        checks.one_of(name, "group" if name == group else "target", frame.columns)
    cells = zip(frame[group].to_list(), frame[group].is_null().to_list(), strict=True)
    rows = frames.positions(None if null or key != key else key for key, null in cells)

    def split(part: Any) -> tuple[Any, Any]:
        y = part[target] if isinstance(target, str) else part.select(targets)
        return part.drop(group, *targets).to_native(), y.to_native()

    return ((key, split(frame[own])) for key, own in rows.items()), len(rows)


def _arguments(data: Any) -> tuple[Any, Any, Mapping[str, Any]]:
    """A data set's X, its y, and its keywords for `fit`."""
    match data:
        case [X, y]:
            return X, y, {}
        case [X, y, Mapping() as keywords]:
            return X, y, keywords
        case [X, y, sample_weight]:
            return X, y, {"sample_weight": sample_weight}
    raise TypeError("a data set must be (X, y), (X, y, sample_weight) or (X, y, keywords)")


def _fit(template: Any, data: Any, threads: int) -> Output:
    """Fit on this many threads, but return an estimator with the template's own `n_jobs`."""
    try:
        X, y, keywords = _arguments(data)
        estimator = clone(template)
        own = {k: v for k, v in estimator.get_params().items() if k.split("__")[-1] == "n_jobs"}
        estimator.set_params(**dict.fromkeys(own, threads))
        estimator.fit(X, y, **keywords)
        return estimator.set_params(**own), None
    except Exception as error:
        return None, error


def _fit_each(template: Any, config: dict[str, Any], threads: int, sets: list[Any]) -> list[Output]:
    """One task of a worker. `config` is scikit-learn's configuration in the caller."""
    unpin()
    with config_context(**config):
        return [_fit(template, data, threads) for data in sets]


def _tasks(window: list[tuple[Any, Any]], workers: int) -> Iterator[list[Any]]:
    sets = [data for _, data in window]
    while sets:
        size = min(max(len(sets) // (4 * workers), 1), MAX_PER_TASK if workers > 1 else 1)
        yield sets[:size]
        del sets[:size]


def _windows(pairs: Iterable[tuple[Any, Any]], workers: int) -> Iterator[list[tuple[Any, Any]]]:
    window, size, n_bytes = [], FIRST_WINDOW, 0
    try:
        for key, data in pairs:
            window.append((key, data))
            if isinstance(data, tuple | list) and data:
                n_bytes += 8 * math.prod(getattr(data[0], "shape", [0]))
            heavy = n_bytes > MAX_WINDOW_BYTES and len(window) % workers == 0
            if heavy or len(window) >= size * workers:
                yield window
                window, size, n_bytes = [], min(2 * size, MAX_WINDOW), 0
    except Exception:
        yield window  # what was read before the input itself failed
        raise
    yield window


def _results(
    workers: Workers, fit_each: Callable[..., list[Output]], pairs: Iterable[tuple[Any, Any]]
) -> Iterator[FitResult]:
    def run(window: list[tuple[Any, Any]]) -> Iterator[FitResult]:
        done, calls = 0, [partial(fit_each, sets) for sets in _tasks(window, workers.n_workers)]
        try:
            with closing(workers.run(calls)) as outputs:
                for output in chain.from_iterable(outputs):
                    yield FitResult(window[done][0], *output)
                    done += 1
        except Exception as error:  # a worker died, or a data set could not be sent
            if len(window) == 1:
                yield FitResult(window[0][0], None, error)
                return
            for pair in window[done:]:  # one at a time, to find which is at fault
                yield from run([pair])

    for window in _windows(pairs, workers.n_workers):
        if window:
            yield from run(window)
