from concurrent.futures import ThreadPoolExecutor

import pytest

import ogive
from ogive._util.warnings import collecting, warn


def test_a_warning_points_at_the_call_from_outside_the_package():
    with pytest.warns(ogive.DataWarning, match="left out") as caught:
        warn("left out", ogive.IgnoredColumnWarning)
    assert (caught[0].category, caught[0].filename) == (ogive.IgnoredColumnWarning, __file__)


def test_collecting_takes_only_the_warnings_of_its_own_thread():
    with pytest.warns(ogive.DataWarning, match="theirs"), collecting() as collected:  # noqa: PT031
        warn("ours")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(warn, "theirs").result()
    assert [str(warning) for warning in collected] == ["ours"]
