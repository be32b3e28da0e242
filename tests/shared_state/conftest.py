import pytest

from tests.store.places import new_place


@pytest.fixture
def place(tmp_path):
    with new_place("shared", tmp_path / "home") as place:
        yield place
