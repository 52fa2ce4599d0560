"""The kernels' share of a core's peak rate, their scaling over threads, and "lm" beside scipy.

Usage: python -m benchmarks.kernels

The peak is the best rate of numpy's matrix product on one core, which comes within a few percent
of it. Without AVX-512 a core has half of that. Only multiply-adds with weights count as work.
"""

import time

import numpy as np
import scipy.optimize
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import ogive
from ogive import _core

from . import problems
from .peers import seconds


def draw(n_rows, *shape, n_jobs=1):
    net, rng = ogive.Network(*shape, n_jobs=n_jobs), np.random.default_rng(0)
    return net, net.initial_weights(0), rng.normal(size=(n_rows, shape[0])), rng.normal(size=n_rows)


def rates():
    A = np.ones((1500, 1500))
    with threadpool_limits(1):
        peak = 2 * len(A) ** 3 / seconds(lambda: A @ A, 0.5)
    print(f"peak {peak / 1e9:.0f} GFLOP/s")
    names = _core.instruction_sets()
    for name in names[:-1]:
        _core.use_instruction_set(name)
        own_peak = peak / (1 + (name != names[0]))
        for d in 10, 100:
            net, w, X, y = draw(2000, d, 0, 2, 1, 6)
            operator, work = net.jacobian_operator(w, X), 2 * len(X) * net.n_weights
            kernels = {  # and the passes over the weights that each needs
                "forward": (1, lambda net=net, w=w, X=X: net.predict(w, X)),
                "gradient": (2, lambda net=net, w=w, X=X, y=y: net.loss_and_gradient(w, X, y)),
                "Jv": (2, lambda J=operator, w=w: J.matvec(w)),
                "J'u": (2, lambda J=operator, y=y: J.rmatvec(y)),
                "input gradient": (2, lambda net=net, w=w, X=X: net.input_gradient(w, X)),
            }
            shares = (
                f"{k} {n * work / seconds(call) / own_peak:.0%}" for k, (n, call) in kernels.items()
            )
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
