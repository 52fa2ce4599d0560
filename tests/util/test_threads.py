import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from reference import table
from threadpoolctl import threadpool_info

import ogive
from ogive import _core
from ogive._util import threads

X, y, _, _ = table()
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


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


@posix
def test_a_child_of_fork_finishes_after_its_parent_used_threads():
    program = """
import os, numpy as np, ogive
X = np.random.default_rng(0).random((50_000, 3))
def work():
    return ogive.HierarchicalRegressor("fast").fit(X[:99], X[:99, 0]).predict(X).sum()
expected = work()
if os.fork() == 0:
    os._exit(int(work() != expected))
print(os.wait()[1], work() == expected)
"""
    assert python(program).split() == ["0", "True"]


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


@pytest.mark.skipif(sys.platform != "linux" or threads.n_threads(None) < 2, reason="needs cores")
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
