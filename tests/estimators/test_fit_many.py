import gc
import itertools
import os
import threading
import weakref

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import fit_many_on, table
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ogive import HierarchicalRegressor, fit_many

MODEL = HierarchicalRegressor("fast")
SETS = [table(40, seed=seed)[:2] for seed in range(7)]
cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core fits in this process")
forks = pytest.mark.filterwarnings("ignore:.*is multi-threaded, use of fork")


def fatal_estimator():
    class Fatal(BaseEstimator):  # local, so that workers receive its definition
        def __init__(self, marker=None):
            self.marker = marker

        def fit(self, X, y):
            if y == "die" and not (self.marker and self.marker.exists()):
                if self.marker:
                    self.marker.touch()
                os._exit(1)
            self.pid_ = os.getpid()
            return self

    return Fatal()


def assert_equal_to_single_fits(results, sets):
    for result, (X, y) in zip(results, sets, strict=True):
        np.testing.assert_array_equal(result.estimator.predict(X), MODEL.fit(X, y).predict(X))
        assert result.estimator.get_params() == MODEL.get_params()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_results_come_in_order_and_a_bad_data_set_loses_no_other(n_jobs):
    sets = {"a": SETS[0], "short": (SETS[1][0], [1]), "odd": 3, **dict(enumerate(SETS[1:]))}
    results = list(fit_many(MODEL, sets, n_jobs=n_jobs))
    assert [result.key for result in results] == list(sets)
    assert "40 rows and y has 1" in str(results[1].error)
    assert isinstance(results[2].error, TypeError)
    assert_equal_to_single_fits([result for result in results if not result.error], SETS)


def test_the_input_is_read_lazily_and_results_are_not_kept():
    counter = itertools.count()
    results = fit_many(MODEL, (SETS[0] for _ in counter), n_jobs=2)
    first = weakref.ref(next(results).estimator)
    assert next(counter) < 10
    assert len(list(itertools.islice(results, 10))) == 10
    gc.collect()
    assert first() is None
    results.close()


def test_results_so_far_arrive_before_the_inputs_own_error():
    def sets():
        yield SETS[0]
        raise OSError("the disk went away")

    results = fit_many(MODEL, sets(), n_jobs=1)
    assert next(results).estimator
    with pytest.raises(OSError, match="disk"):
        next(results)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_is_split_by_a_column(library, capsys):
    x = np.linspace(0, 1, 60)
    frame = library.DataFrame(
        {"x": x, "part": ["b", "a", None] * 20, "y": x * np.tile([1, 2, 3], 20)}
    )
    results = list(fit_many(MODEL, frame, group="part", target="y", n_jobs=1, progress=True))
    assert [result.key for result in results] == ["b", "a", None]
    slopes = [result.estimator.gradient(frame)[30, 0] for result in results]
    np.testing.assert_allclose(slopes, [1, 2, 3], rtol=1e-3)
    assert "3/3" in capsys.readouterr().err
    with pytest.raises(ValueError, match=r"group is 'parts'.*'x', 'part', 'y'"):
        fit_many(MODEL, frame, group="parts", target="y")


def test_a_data_set_may_carry_keywords_of_fit():
    (X, y), share = SETS[0], np.linspace(0, 1, 40)
    sets = [(X, y, share), (X, y, {"sample_weight": share}), (X, y, {"weights": share})]
    plain, named, misspelt = fit_many(MODEL, sets, n_jobs=1)
    expected = MODEL.fit(X, y, share).predict(X)
    np.testing.assert_array_equal([r.estimator.predict(X) for r in (plain, named)], [expected] * 2)
    assert "unexpected keyword argument 'weights'" in str(misspelt.error)


class Deadly:
    """Ends the process that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


@cores
@forks
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_a_data_set_that_kills_its_worker_loses_no_other(backend):
    sets = [(Deadly(), 0) if k == 2 else SETS[k] for k in range(6)]
    with joblib.parallel_config(backend=backend):
        results = list(fit_many(MODEL, sets, n_jobs=2))
    assert [bool(result.error) for result in results] == [k == 2 for k in range(6)]


class WithoutGenerator(joblib.parallel.ThreadingBackend):
    """Like many a backend from another package."""

    supports_return_generator = False


@forks
@pytest.mark.filterwarnings("ignore:.*cannot be nested")
@pytest.mark.parametrize(
    "backend",
    ["loky", "threading", "multiprocessing", "sequential", WithoutGenerator()],
    ids=lambda b: b if isinstance(b, str) else "other",
)
def test_each_backend_serves_while_the_consumer_uses_it_too(backend):
    results, sets = [], SETS * 2
    with joblib.parallel_config(backend=backend):
        for result in fit_many(MODEL, sets, n_jobs=2):
            results.append(result)
            if result.key == 4:  # the first of a window that holds more tasks than workers
                assert joblib.Parallel(2)(joblib.delayed(abs)(k) for k in (-1, -2)) == [1, 2]
    assert_equal_to_single_fits(results, sets)


@forks
@pytest.mark.filterwarnings("ignore:.*setting n_jobs=1")
@pytest.mark.parametrize("outer", ["loky", "threading", "multiprocessing"])
def test_each_backend_serves_inside_a_worker_of_another(outer):
    inner = [None, "threading", "multiprocessing", "loky"]
    tasks = (joblib.delayed(fit_many_on)(backend, MODEL, SETS[:2]) for backend in inner)
    for results in joblib.Parallel(2, outer)(tasks):
        assert_equal_to_single_fits(results, SETS[:2])


@cores
def test_a_limit_on_openmps_threads_is_no_limit_on_workers():
    with threadpool_limits(1, "openmp"):
        results = list(fit_many(fatal_estimator(), [(0, 0)] * 4))
    assert os.getpid() not in {result.estimator.pid_ for result in results}


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_same_results_and_survives_a_dying_worker(tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        fatal = fatal_estimator().set_params(marker=tmp_path / "died")
        with joblib.parallel_config(backend="dask"):
            results = list(fit_many(MODEL, SETS))
            survivors = list(fit_many(fatal, [(k, "die" if k == 5 else 0) for k in range(12)]))
    assert_equal_to_single_fits(results, SETS)
    assert fatal.marker.exists()
    assert [result.error for result in survivors] == [None] * 12
    assert os.getpid() not in {result.estimator.pid_ for result in survivors}


@pytest.mark.filterwarnings("ignore")
def test_on_dask_a_deadly_or_unsendable_data_set_gets_an_error(tmp_path):
    import dask
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        results = list(fit_many(fatal_estimator(), [(0, 0), (threading.Lock(), 0), (0, "die")]))
    assert [bool(result.error) for result in results] == [False, True, True]
    assert results[0].estimator.pid_ != os.getpid()


@pytest.mark.filterwarnings("ignore")
def test_dask_tasks_that_fill_every_thread_may_call_it(tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        tasks = [client.submit(fit_many_on, "dask", MODEL, SETS[k:]) for k in (0, 4)]
        results = [result for task in tasks for result in task.result(timeout=120)]
    assert_equal_to_single_fits(results, SETS + SETS[4:])


@pytest.mark.filterwarnings("ignore:Trying to resize an executor")
def test_the_consumer_may_use_joblib_itself():
    for result in fit_many(MODEL, SETS * 3, n_jobs=2):
        if result.key == 12:  # the first of a window that holds more tasks than there are workers
            assert joblib.Parallel(3)(joblib.delayed(abs)(k) for k in (-1, -2)) == [1, 2]
        assert result.error is None


def test_workers_follow_scikit_learns_configuration():
    frames = [(pd.DataFrame(X, columns=list("abcd")), y) for X, y in SETS[:2]]
    with config_context(transform_output="pandas"):
        results = fit_many(make_pipeline(StandardScaler(), MODEL), frames, n_jobs=2)
    assert [list(r.estimator[-1].feature_names_in_) for r in results] == [list("abcd")] * 2
