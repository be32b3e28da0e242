import pytest
from threadpoolctl import threadpool_limits

from ridgeserve.config import Config
from tests.services import Served, in_process


@pytest.fixture(scope="session", autouse=True)
def _light_processes():
    """On matrices this small, more threads only wait for each other. The many processes also share their bytecode."""
    with threadpool_limits(1), pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture
def api(tmp_path):
    """An HTTP client for the app in this process, on an empty store."""
    with in_process(Config(home=tmp_path / "home")) as client:
        yield client


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One real service for all tests that leave it as they found it, and name their models apart."""
    with Served(tmp_path_factory.mktemp("served")) as service:
        yield service
