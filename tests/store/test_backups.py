import json
import stat
import zipfile
from dataclasses import replace

import pytest

from ridgeserve_store import Conflict, Corrupt, StoreError, backups
from tests.store.places import KINDS, embedded_only, new_place


@pytest.fixture(params=KINDS)
def other_place(request, tmp_path):
    with new_place(request.param, tmp_path / "other") as place:
        yield place


@pytest.fixture
def other(other_place):
    with other_place.open() as store:
        yield store


@pytest.fixture
def used(store, put):
    for name, content in [("a", b"one"), ("a", b"same"), ("a", b"deleted"), ("b", b"same"), ("gone", b"")]:
        store.catalog.add(name, put(content), {"λ": 0.1 + 0.2})
    store.catalog.set_alias("a", "prod", 1)
    store.catalog.delete("a", 3, force=False)
    store.catalog.delete("gone", None, force=False)
    for index in range(4):
        store.jobs.submit("cv", None, {"n": index}, put(b"upload %d" % index), idempotency_key=str(index))
    store.jobs.fail(store.jobs.claim(60), {"code": "bad"})
    store.jobs.succeed(store.jobs.claim(60), {"best": 1})
    store.keys.add("valid", "predict", ("a",), "shop")
    store.keys.revoke(store.keys.add("revoked", "admin", (), "").id)
    return store


def everything(store):
    """As the store's own methods show it, with each blob's content in place of its key."""

    def content(blob):
        with store.blobs.open(blob) as file:
            return file.read()

    versions = [version for entry in store.catalog.models() for version in store.catalog.versions(entry.name)]
    return (
        [replace(version, blob=content(version.blob)) for version in versions],
        [replace(job, upload=job.upload and content(job.upload)) for job in store.jobs.recent(99)],
        store.jobs.totals(),
        store.keys.all(),
    )


def through_a_backup(source, destination):
    path = source.home / "backup.zip"
    tally = backups.write_backup(source, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert backups.restore_backup(destination, path).versions == tally.versions
    return tally


each_way = pytest.mark.parametrize("move", [backups.copy_store, through_a_backup])


@each_way
def test_a_store_moves_whole_and_carries_on(used, other, other_place, move):
    before = everything(used)
    running = used.jobs.claim(60)
    revision = other.catalog.revision()
    assert move(used, other) == backups.Tally(versions=3, aliases=1, jobs=4, keys=2, bytes=27)
    assert everything(other) == before
    assert other.catalog.revision() != revision
    assert len(other_place.keys()) == 5
    assert (
        other.jobs.submit("cv", None, {}, None, idempotency_key="2").id == other.jobs.claim(60).job.id == running.job.id
    )
    assert other.jobs.submit("cv", None, {}, None) == other.jobs.recent(1)[0]
    blob = other.catalog.locate("b", 1)[1]
    assert [other.catalog.add(name, blob, {}).number for name in ("a", "gone")] == [4, 2]
    with pytest.raises(Conflict, match="cannot be merged"):
        move(used, other)
    assert len(other_place.keys()) == 5


@embedded_only
def test_keys_are_merged_and_a_revocation_on_either_side_holds(used, other):
    for digest in ("revoked", "own"):
        other.keys.add(digest, "admin", (), "")
    other.keys.revoke(other.keys.add("valid", "admin", (), "").id)
    backups.copy_store(used, other)
    assert {key.digest: key.revoked_at is None for key in other.keys.all()} == {
        "own": True,
        "valid": False,
        "revoked": False,
    }


@each_way
@pytest.mark.parametrize("other_place", ["embedded"], indirect=True)
def test_changes_made_meanwhile_give_one_whole_moment(used, other, other_place, put, monkeypatch, move):
    def promote_and_delete():
        used.catalog.set_alias("a", "prod", used.catalog.add("a", put(b"new"), {}).number)
        used.catalog.delete("a", 1, force=False)

    changes = {2: lambda: used.jobs.cancel(used.jobs.recent(1)[0].id), 3: promote_and_delete}
    opened, real_open = [], used.blobs.open

    def open_after_a_change(blob):
        opened.append(blob)
        changes.pop(len(opened), lambda: None)()
        return real_open(blob)

    monkeypatch.setattr(used.blobs, "open", open_after_a_change)
    move(used, other)
    assert not changes
    assert everything(other) == everything(used)
    assert len(other_place.keys()) == 4


@each_way
@embedded_only
def test_a_damaged_model_is_named_and_the_move_can_be_repeated(used, place, other, other_place, move):
    place.overwrite(used.catalog.locate("b", 1)[1].key, b"damaged")
    with pytest.raises(Corrupt, match="b@1"):
        move(used, other)
    assert (everything(other), other_place.keys(), list(place.home.glob("*backup*"))) == (([],) * 4, set(), [])
    used.catalog.delete("b", 1, force=False)
    assert move(used, other).versions == 2


@embedded_only
@pytest.mark.parametrize(
    ("entry", "content", "words"),
    [
        ("manifest.json", None, "not made by"),
        ("manifest.json", json.dumps({"schema": "9999"}), "release"),
        ("blobs/", None, "damaged"),
        ("blobs/", "other", "checksum"),
        ("tables/api_keys", None, "damaged"),
        ("tables/api_keys", '{"id', "damaged"),
    ],
)
def test_a_bad_backup_leaves_the_store_empty(used, other, other_place, tmp_path, entry, content, words):
    backups.write_backup(used, tmp_path / "good.zip")
    with zipfile.ZipFile(tmp_path / "good.zip") as good, zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        changed = [name for name in good.namelist() if name.startswith(entry)][-1]
        for name in good.namelist():
            if name != changed or content:
                bad.writestr(name, content if name == changed else good.read(name))
    with pytest.raises(StoreError, match=words):
        backups.restore_backup(other, tmp_path / "bad.zip")
    assert (everything(other), other_place.keys()) == (([],) * 4, set())
