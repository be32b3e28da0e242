import pytest

from ridgeserve.tables import TableLimits, set_limits


@pytest.fixture
def limit():
    yield lambda **limits: set_limits(TableLimits(**limits))
    set_limits(TableLimits())
