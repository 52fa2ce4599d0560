"""How much of a default fit can use more cores, and what many cores should then give.

Usage: python -m benchmarks.scaling [ROWS]

Each fit runs on one thread, with a clock around every call to the core and around every batch of
members. The time outside the core is taken to hold the GIL, though numpy releases it for some.
"""

import sys
import time
import warnings
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np

import ogive
from ogive import _core
from ogive._util.runner import Runner

from . import problems

# The calls that release the GIL, and then those that also divide their own work among threads.
FREE = {
    _core: ["inducing_points", "screen_factors", "search_terms", "whitened_covariances"],
    _core.Graph: ["predict", "input_gradient"],
    _core.KernelProblem: ["search"],
    _core.Polynomials: ["select"],
    _core.Problem: ["fit_by_evidence", "laplace", "minimise"],
    _core.Soap: ["descend"],
}
DIVIDED = {_core: ["swap_effects"], _core.Boosting: ["grow"]}
MOST_PARTS = 8  # into which those are divided: the bags of trees, or the columns
CORES = 2, 16, 64


class Clock:
    """Where one fit's time goes."""

    def __init__(self, X, y):
        self.free = self.divided = 0.0
        self.batches = []  # each member's time, and the part of that without the GIL
        with ExitStack() as stack:
            for calls, account in (FREE, "free"), (DIVIDED, "divided"):
                for owner, name in ((key, name) for key in calls for name in calls[key]):
                    timed = self._timed(getattr(owner, name), account)
                    stack.enter_context(patch.object(owner, name, timed))
            stack.enter_context(patch.object(Runner, "map", self._batched(Runner.map)))
            began = time.perf_counter()
            ogive.HierarchicalRegressor(n_jobs=1).fit(X, y)
            self.total = time.perf_counter() - began
        self.batches = [np.transpose(batch) for batch in self.batches if len(batch) > 1]

    def _timed(self, call, account):
        def timed(*args, **options):
            began = time.perf_counter()
            try:
                return call(*args, **options)
            finally:
                setattr(self, account, getattr(self, account) + time.perf_counter() - began)

        return timed

    def _batched(self, run_all):
        def run(job, control):
            before, began = self.free, time.perf_counter()
            try:
                return job(control)
            finally:
                self.batches[-1].append((time.perf_counter() - began, self.free - before))

        def batched(runner, jobs, **options):
            self.batches.append([])
            return run_all(runner, [partial(run, job) for job in jobs], **options)

        return batched

    @property
    def serial(self):
        """The time that holds the GIL, or in which only one thread has work."""
        return self.total - self.divided - sum(free.sum() for _, free in self.batches)

    def estimate(self, cores):
        """A batch lasts as long as its slowest member, its GIL, or its share of all the work."""
        seconds = self.total - self.divided + self.divided / min(cores, MOST_PARTS)
        for whole, free in self.batches:
            seconds += max(whole.max(), np.sum(whole - free), whole.sum() / cores) - whole.sum()
        return seconds


def measure(n_rows, names):
    """The serial share, and the estimated gain from each number of CORES."""
    ogive.HierarchicalRegressor().fit(*problems.draw("enzyme", 100, 0.1)[:2])
    clocks = [Clock(*problems.draw(name, n_rows, 0.1)[:2]) for name in names]
    total = sum(clock.total for clock in clocks)
    gains = [total / sum(clock.estimate(cores) for clock in clocks) for cores in CORES]
    return sum(clock.serial for clock in clocks) / total, gains


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    n_rows = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    serial, gains = measure(n_rows, problems.FRESH[:: 1 + n_rows // 500])
    print(f"{serial:.0%} holds the GIL or runs on one thread")
    print(f"estimated gain from {CORES} cores: {np.round(gains, 1)}")
