"""The kernels' share of a core's peak rate, their scaling over threads, and "lm" beside scipy.

Usage: python -m benchmarks.kernels

The peak is the best rate of numpy's matrix product on one core, with the same instruction set.
Only multiply-adds with weights count as work.
"""

import os
import subprocess
import sys
import time

import numpy as np
import scipy.optimize
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import ogive
from ogive import _core

from . import problems
from .peers import seconds

# The networks that are timed beside JAX: rows, inputs, level, terms, order, units
SIZES = [
    (200, 7, 0, 1, 1, 4),
    (200, 7, 1, 2, 2, 4),
    (10_000, 10, 0, 1, 2, 11),
    (10_000, 10, 1, 2, 2, 4),
    (200_000, 20, 0, 1, 2, 11),
    (5_000, 100, 0, 1, 2, 6),
    (37, 3, 0, 1, 3, 2),
    (1_001, 5, 2, 2, 1, 3),
    (3_000, 13, 0, 1, 1, 21),
    (50_000, 4, 1, 3, 1, 5),
    (2_000, 50, 1, 1, 3, 3),
]
MAX_JACOBIAN = 20_000_000
OPENBLAS_CORES = {"avx512": "SkylakeX", "avx2": "Haswell"}


def draw(n_rows, *shape, n_jobs=1):
    net, rng = ogive.Network(*shape, n_jobs=n_jobs), np.random.default_rng(0)
    return net, net.initial_weights(0), rng.normal(size=(n_rows, shape[0])), rng.normal(size=n_rows)


def peak(instruction_set):
    """Operations a second. OpenBLAS chooses its kernels as it loads, so this takes a process."""
    code = "import numpy, timeit; A = numpy.ones((480, 480));"
    code += "print(2 * len(A) ** 3 / min(timeit.repeat(lambda: A @ A, number=1, repeat=50)))"
    settings = {"OPENBLAS_CORETYPE": OPENBLAS_CORES[instruction_set], "OPENBLAS_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings))


def passes(n_inputs):
    """Each kernel's operations with weights, and a call of it."""
    net, w, X, y = draw(2000, n_inputs, 0, 2, 1, 6)
    J, work = net.jacobian_operator(w, X), 2 * len(X) * net.n_weights
    return {
        "forward": (work, lambda: net.predict(w, X)),
        "gradient": (2 * work, lambda: net.loss_and_gradient(w, X, y)),
        "Jv": (2 * work, lambda: J.matvec(w)),
        "J'u": (2 * work, lambda: J.rmatvec(y)),
        "input gradient": (2 * work, lambda: net.input_gradient(w, X)),
    }


def rates():
    names = _core.instruction_sets()
    for name in names[:-1]:
        _core.use_instruction_set(name)
        print(f"{name}: peak {(most := peak(name)) / 1e9:.0f} GFLOP/s")
        for d in 10, 100:
            shares = (f"{k} {work / seconds(f) / most:.0%}" for k, (work, f) in passes(d).items())
            print(f"{name}, {d} inputs:", ", ".join(shares))
    _core.use_instruction_set(names[0])


def scaling():
    for n_rows in 20, 200, 2000, 200_000:

        def timing(n_jobs, n_rows=n_rows):
            net, *data = draw(n_rows, 20, 0, 2, 1, 1 if n_rows < 1000 else 11, n_jobs=n_jobs)
            return seconds(lambda: net.loss_and_gradient(*data))

        one, two = np.min([(timing(1), timing(2)) for _ in range(5)], axis=0)
        print(f"{n_rows:,} rows: two threads are {one / two:.2f} times as fast as one")


def marquardt():
    """From the same start, to the loss that the worse of the two ends at."""
    ratios = []
    for name, n_rows, n_units in (
        ("arm", 200, 3),
        ("chain", 2000, 3),
        ("enzyme", 100, 6),
        ("waves", 1000, 8),
    ):
        X, y, _, _ = problems.draw(name, n_rows, 0.05)
        X, y, net = (
            (X - X.mean(0)) / X.std(0),
            (y - y.mean()) / y.std(),
            ogive.Network(X.shape[1], n_units=n_units),
        )
        w, trace = net.initial_weights(0), []

        def residuals(w, net=net, X=X, y=y, trace=trace):
            errors = net.predict(w, X) - y
            trace.append((time.perf_counter(), np.mean(errors**2)))
            return errors

        with threadpool_limits(1, "blas"):  # which is faster for scipy than all threads
            scipy.optimize.least_squares(
                residuals, w, lambda w, net=net, X=X: net.jacobian(w, X), max_nfev=60
            )
        times, losses = np.transpose(trace)
        ours = [ogive.least_squares(net, X, y, "lm", x0=w, max_iter=k).fun for k in range(1, 61)]
        goal = max(losses.min(), min(ours), 1e-8)
        steps = 1 + int(np.argmax(np.array(ours) <= goal))
        own = seconds(
            lambda n=net, X=X, y=y, w=w, k=steps: ogive.least_squares(
                n, X, y, "lm", x0=w, max_iter=k
            )
        )
        ratios.append((times[np.argmax(losses <= goal)] - times[0]) / own)
        print(
            f"lm, {n_rows} rows by {net.n_weights} weights: {ratios[-1]:.1f} times as fast as scipy"
        )
    print(f"geometric mean {gmean(ratios):.1f}")


if __name__ == "__main__":
    rates()
    scaling()
    marquardt()
