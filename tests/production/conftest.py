import pytest

from ridgeserve.config import Config
from ridgeserve.operations import limits
from tests.production.callers import EXPANSION, bearer
from tests.services import Served, ok

ADMIN_KEY = "an-admin-key-from-the-environment"


@pytest.fixture(autouse=True)
def _default_limits():
    """Limits belong to the process, so an app's would outlive it."""
    yield
    limits.apply(Config())


@pytest.fixture(scope="package")
def guarded(tmp_path_factory):
    """A real service with keys, the model `m`, and so few threads and connections that a test can use them up."""
    flags = ["--no-worker", "--threads", 2, "--max-connections", 40, "--client-timeout", 2, "--max-body-mb", 16]
    home = tmp_path_factory.mktemp("guarded")
    with Served(home, *flags, RIDGESERVE_ADMIN_KEY=ADMIN_KEY) as service:
        service.key = ADMIN_KEY
        service.http.headers.update(bearer(ADMIN_KEY))
        ok(service.http.post("/models/m/import", json=EXPANSION), 201)
        yield service
