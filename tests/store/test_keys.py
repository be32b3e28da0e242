from dataclasses import replace

import pytest

from ridgeserve_store import Missing


def test_a_key_is_stored_once_and_stays_revoked(store):
    first = store.keys.add("abc", "predict", ("houses", "flats"), "the shop")
    second = store.keys.add("def", "admin", (), "")
    assert (first.models, first.label, first.revoked_at) == (("houses", "flats"), "the shop", None)
    assert store.keys.add("abc", "admin", (), "other") == first
    revoked = store.keys.revoke(first.id)
    assert revoked.revoked_at >= first.created_at
    assert replace(revoked, revoked_at=None) == first
    assert store.keys.revoke(first.id) == store.keys.add("abc", "admin", (), "") == revoked
    assert store.keys.all() == [revoked, second]
    with pytest.raises(Missing, match="keys list"):
        store.keys.revoke("abc")


def test_key_changes_move_the_revision(store):
    before = store.catalog.revision()
    key = store.keys.add("abc", "admin", (), "")
    added = store.catalog.revision()
    store.keys.revoke(key.id)
    assert len({None, before, added, store.catalog.revision()}) == 4
