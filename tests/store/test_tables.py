"""The training tables that versions keep, and the jobs that take turns to add to them."""

import pytest

from ridgeserve_store import Conflict, LeaseLost, Part, backups
from tests.store.places import new_place


@pytest.fixture
def train(store, put):
    def run(content, parent=None, name="m", **more):
        inherited = store.catalog.table(name, parent) if parent else []
        job = store.jobs.submit("train", name, {"of": content.decode()}, put(content))
        own = [Part(job.upload, job.request)]
        return store.jobs.publish(store.jobs.claim(60), put(), {}, inherited=inherited, own=own, **more).number

    return run


def contents(store, number, name="m"):
    found = []
    for part in store.catalog.table(name, number):
        with store.blobs.open(part.blob) as file:
            found.append(file.read())
        assert part.request == {"of": found[-1].decode()}
    return found


def test_a_table_is_shared_and_goes_with_its_last_version(store, train, stored_keys):
    assert [train(b"a"), train(b"b", 1), train(b"c", 2), train(b"a", name="other")] == [1, 2, 3, 1]
    assert (store.upkeep.sweep_blobs(-60), len(stored_keys())) == (0, 4 + 3)
    assert store.upkeep.prune_versions(1) == [("m", 1), ("m", 2)]
    assert (contents(store, 3), len(stored_keys())) == ([b"a", b"b", b"c"], 2 + 3)
    store.catalog.delete("m", None, force=False)
    assert (contents(store, 1, "other"), len(stored_keys())) == ([b"a"], 1 + 1)
    store.catalog.delete("other", 1, force=False)
    assert stored_keys() == set()


def test_a_backup_holds_the_tables_and_repairs_them(store, place, train, tmp_path):
    train(b"b", train(b"a"))
    backups.write_backup(store, tmp_path / "backup.zip")
    with new_place("embedded", tmp_path / "other") as other_place, other_place.open() as other:
        backups.restore_backup(other, tmp_path / "backup.zip")
        assert (contents(other, 1), contents(other, 2), len(other_place.keys())) == ([b"a"], [b"a", b"b"], 4)
    (part,) = store.catalog.table("m", 1)
    place.overwrite(part.blob.key, b"damaged")
    assert backups.repair_blob(store, tmp_path / "backup.zip", part.blob)
    assert (contents(store, 1), contents(store, 2), len(place.keys())) == ([b"a"], [b"a", b"b"], 4)


def test_no_version_builds_on_rows_that_were_deleted(store, train, put):
    inherited = store.catalog.table("m", train(b"a"))
    store.jobs.submit("train", "m", {}, None)
    lease = store.jobs.claim(60)
    store.catalog.delete("m", 1, force=False)
    with pytest.raises(Conflict, match="deleted"):
        store.jobs.publish(lease, put(), {}, inherited=inherited)
    assert (store.catalog.models(), store.jobs.status(lease.job.id)) == ([], "running")


def test_a_model_that_is_deleted_while_it_trains_stays_deleted(store, train, put, stored_keys):
    train(b"a")
    store.jobs.submit("train", "m", {}, put(b"b"))
    lease = store.jobs.claim(60)
    store.catalog.set_alias("m", "prod", 1)
    with pytest.raises(Conflict):
        store.catalog.delete("m", None, force=False)
    assert store.jobs.status(lease.job.id) == "running"
    store.catalog.delete("m", None, force=True)
    with pytest.raises(LeaseLost, match="cancelled"):
        store.jobs.publish(lease, put(), {})
    assert (store.catalog.models(), stored_keys()) == ([], set())


def test_prod_moves_or_is_pinned_as_the_version_is_added(store, train):
    def serving_after(promoted):
        train(b"a", decide=lambda serving: {"promoted": promoted, "was": serving})
        return store.catalog.locate("m", None)[0], store.jobs.recent(1)[0].result["promotion"]["was"]

    train(b"a")
    assert [serving_after(False), serving_after(True), serving_after(False)] == [(1, 1), (3, 1), (3, 3)]


def test_exclusive_jobs_of_one_model_take_turns(store):
    kinds = [("m", True), ("m", True), ("m", False), ("other", True)]
    ids = [store.jobs.submit("train", name, {}, None, exclusive=exclusive).id for name, exclusive in kinds]
    first, *others = iter(lambda: store.jobs.claim(60), None)
    assert [lease.job.id for lease in (first, *others)] == [ids[0], *ids[2:]]
    store.jobs.renew(first, -1, "late", 0.5)
    second = store.jobs.claim(60, ids[1])
    with pytest.raises(LeaseLost):
        store.jobs.succeed(first, {})
    assert store.jobs.claim(60) is None
    store.jobs.succeed(second, {})
    assert store.jobs.claim(60).job.id == ids[0]
