import pytest

from ogive import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run the test on each set of kernels that this machine has."""
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)
