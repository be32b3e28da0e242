import pytest

from ridgeserve.config import Config
from tests.protocols.catalogue import fill
from tests.services import in_process


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A store with the models of `catalogue`."""
    folder = tmp_path_factory.mktemp("protocols")
    with in_process(Config(home=folder)) as client:
        fill(client)
    return folder


@pytest.fixture(scope="session")
def http(home):
    with in_process(Config(home=home, max_body_mb=1), worker=False) as client:
        yield client
