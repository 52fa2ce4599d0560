"""Running independent fits on threads, with a deadline, progress and Ctrl-C."""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from .threads import serial_blas

Result = TypeVar("Result")


class UnsuitedError(ArithmeticError):
    """A candidate has nothing to offer on this sample. Like one that fails, it is dropped."""


@dataclass(frozen=True)
class Control:
    """How to run a fit, as opposed to what to fit."""

    solver: str = "lm"
    threads: int = 1
    should_stop: Callable[[], bool] = lambda: False
    bar: float = -math.inf  # a fit may stop once it has no hope of reaching this evidence


class Runner:
    """The core releases the GIL, so threads give each fit a core of its own."""

    def __init__(
        self, threads: int, solver: str = "lm", max_time: float | None = None, verbose: int = 0
    ) -> None:
        self.threads, self.solver, self.verbose = threads, solver, verbose
        self.started = time.monotonic()
        self._deadline = self.started + (math.inf if max_time is None else max_time)
        self._cancelled = False

    @contextmanager
    def within(self, share: float) -> Iterator[None]:
        """Bring the deadline forward for a while, to this share of the time that is left."""
        deadline, now = self._deadline, time.monotonic()
        self._deadline = now + share * (deadline - now)
        try:
            yield
        finally:
            self._deadline = deadline

    def should_stop(self) -> bool:
        if self._cancelled:
            raise CancelledError
        return time.monotonic() > self._deadline

    def say(self, message: str) -> None:
        if self.verbose:
            # One write, since print would let another thread in before the line's end.
            sys.stderr.write(f"[ogive {time.monotonic() - self.started:6.2f} s] {message}\n")

    def map(
        self,
        jobs: Sequence[Callable[[Control], Result]],
        *,
        in_turn: bool = False,
        least: int = 1,
        bar: float = -math.inf,
    ) -> list[Result | None]:
        """Each job's result, or None if it failed, did not suit or had no time left.

        The first `least` always run. With `in_turn`, the jobs take all the threads one by one.
        """
        workers = 1 if in_turn else min(self.threads, len(jobs))
        control = Control(self.solver, self.threads // max(workers, 1), self.should_stop, bar)

        def run(index: int) -> Result | None:
            if self.should_stop() and index >= least:
                return None
            try:
                return jobs[index](control)
            except (FloatingPointError, UnsuitedError):
                return None

        if workers <= 1:
            return [run(index) for index in range(len(jobs))]
        return self._on_threads(run, len(jobs), workers)

    def _on_threads(
        self, run: Callable[[int], Result | None], n_jobs: int, n_workers: int
    ) -> list[Result | None]:
        """run(0), run(1) and so on. The first exception cancels the rest, and is raised.

        These are plain threads, which are daemons if the caller is one. A ThreadPoolExecutor
        would refuse work once the main thread has ended, and keep a daemon's fit from exiting.
        """
        results: list[Result | None] = [None] * n_jobs
        waiting, errors = deque(range(n_jobs)), []

        def work() -> None:
            try:
                with serial_blas():
                    for index in _drain(waiting):
                        results[index] = run(index)
            except BaseException as error:
                errors.append(error)
                self._cancelled = True

        threads = [threading.Thread(target=work, name="ogive") for _ in range(n_workers)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException:  # Ctrl-C
            self._cancelled = True  # the running jobs notice within milliseconds
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            raise
        if errors:
            raise errors[0]
        return results


def _drain(queue: deque[int]) -> Iterator[int]:
    """Takes items until none is left. Many threads may share the queue."""
    with suppress(IndexError):
        while True:
            yield queue.popleft()
