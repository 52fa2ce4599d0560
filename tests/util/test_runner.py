import time

import pytest

from ogive._util import runner as module
from ogive._util.runner import Runner, UnsuitedError


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_order_and_an_unsuited_job_gives_none(threads):
    def unsuited(_):
        raise UnsuitedError

    jobs = [*(lambda _, k=k: k for k in range(9)), unsuited]
    assert Runner(threads).map(jobs) == [*range(9), None]


def test_an_error_cancels_the_other_jobs_and_is_the_one_raised():
    def endless(control):
        while not control.should_stop():
            time.sleep(0.001)

    with pytest.raises(IndexError):
        Runner(2, max_time=60).map([endless, lambda _: [][0]])


def test_within_takes_a_share_of_the_time_that_is_left(monkeypatch):
    now = 0.0
    monkeypatch.setattr(module.time, "monotonic", lambda: now)
    runner = Runner(1, max_time=10)
    now = 2.0
    with runner.within(0.5):
        now = 5.9
        assert not runner.should_stop()
        now = 6.1
        assert runner.map([lambda _: "first", lambda _: "second"]) == ["first", None]
    assert not runner.should_stop()
