import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pytest
from reference import table
from threadpoolctl import threadpool_info

import ogive
from ogive import _core
from ogive._util import threads
from ogive._util.runner import Runner

X, y, _, _ = table()
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
linux_cores = pytest.mark.skipif(
    sys.platform != "linux" or joblib.cpu_count() < 2, reason="needs Linux and two cores"
)


def fitted(_=None):
    return ogive.HierarchicalRegressor().fit(X, y).predict(X)


def python(program, **options):
    return subprocess.check_output(
        [sys.executable, "-c", program], text=True, timeout=120, **options
    )


def test_fits_agree_from_several_threads_and_leave_blas_as_it_was():
    expected, before = fitted(), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(fitted, range(3))), [expected] * 3)
    assert threadpool_info() == before


def test_a_fit_inside_a_joblib_worker_agrees():
    jobs = (joblib.delayed(ogive.HierarchicalRegressor().fit)(X, y) for _ in range(2))
    np.testing.assert_array_equal(joblib.Parallel(2)(jobs)[1].predict(X), fitted())


@pytest.fixture(params=["as built", "LLVM's"])
def runtime(request, tmp_path):
    """An environment with an OpenMP runtime. conda installs LLVM's under the name of GNU's."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
    if request.param == "as built":
        return environment
    libraries = sorted(Path("/usr/lib").glob("*/libomp.so.5"))
    if not libraries:
        pytest.skip("needs LLVM's OpenMP runtime")
    (tmp_path / "libgomp.so.1").symlink_to(libraries[0])
    return environment | {"LD_LIBRARY_PATH": str(tmp_path)}


@posix
def test_a_child_of_fork_finishes_while_its_parent_uses_threads(runtime):
    program = """
import os, signal, threading, joblib, numpy as np, ogive
X, net = np.random.default_rng(0).random((50_000, 3)), ogive.Network(3)
def work():
    return ogive.least_squares(net, X, X[:, 0], "lm", max_iter=2).fun
expected, results = work(), []
other = threading.Thread(target=lambda: results.extend(work() for _ in range(5)))
other.start()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int(work() != expected))
other.join()
print(os.wait()[1], {work(), *results} == {expected})
"""
    assert python(program, env=runtime).split() == ["0", "True"]


@linux_cores
@pytest.mark.parametrize(
    ("first_import", "variable"),
    [("ogive", {"OMP_PROC_BIND": "true"}), ("sklearn.ensemble", {"OMP_PLACES": "threads"})],
)
def test_openmps_pinning_leaves_every_core_to_threads_and_workers(first_import, variable, runtime):
    program = f"""
import os
cpus = os.sched_getaffinity(0)
import {first_import}, numpy as np, ogive, sklearn.base
from ogive._util.runner import Runner
from ogive._util.threads import n_threads
def free(_=None):
    net = ogive.Network(7)
    net.predict(net.initial_weights(0), np.ones((50_000, 7)))  # which starts a team of threads
    return os.sched_getaffinity(0) == cpus
class Probe(sklearn.base.BaseEstimator):
    def fit(self, X, y):
        self.free_ = os.sched_getaffinity(0) == cpus and os.getpid() != y
        return self
print(n_threads(2) == 2, n_threads(None) > 1, free(), *Runner(2).map([free, free]))
print(*(result.estimator.free_ for result in ogive.fit_many(Probe(), [(0, os.getpid())] * 2)))
"""
    assert python(program, env=runtime | variable).split() == ["True"] * 7


def test_the_process_exits_cleanly_while_daemon_threads_fit():
    program = """
import threading, time, numpy as np, ogive
X, net = np.random.default_rng(0).random((2000, 5)), ogive.Network(5)
y, w, Regressor = np.sin(9 * X).prod(axis=1), net.initial_weights(0), ogive.HierarchicalRegressor
def repeat(work):
    while True:
        work()
for work in (
    lambda: net.predict(w, X),
    lambda: ogive.least_squares(net, X, y, "lm", max_iter=10**6, tol=0),
    lambda: Regressor("best").fit(X, y),
    lambda: Regressor(solver="L-BFGS-B", n_jobs=1).fit(X[:200], y[:200]),
):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
time.sleep(1)
"""
    assert python(program, stderr=subprocess.STDOUT) == ""


def test_fits_finish_in_a_thread_that_is_never_joined():
    program = """
import threading, numpy as np, ogive
X, model = np.random.default_rng(0).random((60, 2)), ogive.HierarchicalRegressor("fast")
fit_many = ogive.fit_many
def work():
    threading.main_thread().join()
    print(model.fit(X, X[:, 0]).score(X, X[:, 0]) > 0.99)
    print(*(result.error for result in fit_many(model, [(X, X[:, 0])] * 2)))
threading.Thread(target=work).start()
"""
    assert python(program, stderr=subprocess.STDOUT).split() == ["True", "None", "None"]


def test_a_blas_with_a_limit_for_each_thread_is_held_in_each_and_left_as_it_was(monkeypatch):
    class Library(threading.local):  # as MKL, or OpenBLAS on OpenMP
        n_threads = 4

        @contextmanager
        def limit(self, limits):
            before, self.n_threads = self.n_threads, limits
            yield
            self.n_threads = before

    library, inside, leave = Library(), threading.Event(), threading.Event()
    blas = threads._blas()._replace(per_thread=library)
    monkeypatch.setattr(threads, "_blas", lambda: blas)

    def outlast():
        with threads.serial_blas():
            inside.set()
            leave.wait(60)
            return library.n_threads

    with ThreadPoolExecutor(1) as pool:
        with threads.serial_blas():
            other = pool.submit(outlast)
            inside.wait(60)
            in_jobs = Runner(2).map([lambda _: library.n_threads] * 2)
        leave.set()
    assert (in_jobs, other.result(), library.n_threads) == ([1, 1], 1, 4)


@posix
@pytest.mark.parametrize(
    "call",
    [
        "ogive.HierarchicalRegressor('best').fit(X, y)",
        "ogive.HierarchicalRegressor('best', n_jobs=1).fit(X, y)",
        "ogive.least_squares(ogive.Network(20, n_units=20), X, y, 'lm', max_iter=10**6, tol=0)",
    ],
)
def test_ctrl_c_raises_in_a_fit_that_would_run_for_minutes(call):
    program = f"""
import signal, numpy as np, ogive
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = np.random.default_rng(0).random((20_000, 20)), np.random.default_rng(1).random(20_000)
print(ogive.HierarchicalRegressor, flush=True)
try:
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0].strip() == "interrupted"
        finally:
            child.kill()


@pytest.mark.parametrize("limit", ["LOKY_MAX_CPU_COUNT"] + ["OMP_NUM_THREADS"] * _core.has_openmp())
def test_threads_follow_the_limits_that_joblib_and_openmp_read(limit):
    assert "threads: 1" in python(
        "import ogive; ogive.show_config()", env=os.environ | {limit: "1"}
    )


def test_n_jobs_never_exceeds_a_containers_quota(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 1)
    assert [threads.n_threads(n) for n in (None, -1, -5, 1, 10**6)] == [1] * 5


@linux_cores
def test_a_small_pass_wakes_no_thread():
    program = """
import os, numpy as np, ogive
net, counts = ogive.Network(7), [len(os.listdir("/proc/self/task"))]
for n in 50, 50_000:
    net.loss_and_gradient(net.initial_weights(0), np.ones((n, 7)), np.ones(n))
    counts.append(len(os.listdir("/proc/self/task")))
print(*np.diff(counts) > 0)
"""
    output = python(program, env=os.environ | {"OMP_NUM_THREADS": "2"})  # Dask's tests set it to 1
    assert output.split() == ["False", str(_core.has_openmp())]
