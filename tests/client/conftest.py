import uuid

import pytest

from ridgeserve import Client


@pytest.fixture(scope="session")
def client(served):
    with Client(served.url) as client:
        yield client


@pytest.fixture
def name():
    """A model's name that no other test uses."""
    return f"client-{uuid.uuid4().hex[:8]}"
