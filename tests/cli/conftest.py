import uuid

import pytest


@pytest.fixture(params=["local", "url"])
def where(request, tmp_path):
    """The flags that choose a store."""
    return (
        ("--home", tmp_path / "home") if request.param == "local" else ("--url", request.getfixturevalue("served").url)
    )


@pytest.fixture
def name():
    return f"cli-{uuid.uuid4().hex[:8]}"
