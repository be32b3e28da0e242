import pytest

from ridgeserve.config import Config
from ridgeserve.operations.maintenance import clean_up
from ridgeserve_store import LeaseLost

# S3 keeps times to the second, so "at once" has to reach a little into the future.
AT_ONCE = -2


def test_only_jobs_that_ended_long_ago_are_pruned(store):
    ended, running, queued = (store.jobs.submit("cv", None, {}, None) for _ in range(3))
    lease = store.jobs.claim(60)
    store.jobs.cancel(ended.id)
    store.jobs.claim(60)
    clean_up(store, Config())
    assert len(store.jobs.recent(9)) == 3
    clean_up(store, Config(keep_jobs_days=0))
    assert [job.id for job in store.jobs.recent(9)] == [queued.id, running.id]
    with pytest.raises(LeaseLost):
        store.jobs.succeed(lease, {})


def test_pruning_keeps_the_newest_versions_and_those_with_an_alias(store, put, stored_keys):
    for name in "aaaaaabb":
        store.catalog.add(name, put(), {})
    store.catalog.set_alias("a", "prod", 1)
    store.catalog.set_alias("a", "old", 3)
    clean_up(store, Config())
    assert len(stored_keys()) == 8
    clean_up(store, Config(keep_versions=2))
    assert [(entry.versions, entry.serving.number) for entry in store.catalog.models()] == [
        ((1, 3, 5, 6), 1),
        ((1, 2), 2),
    ]
    assert stored_keys() == {version.blob.key for name in "ab" for version in store.catalog.versions(name)}
    before = store.catalog.revision()
    clean_up(store, Config(keep_versions=2))
    clean_up(store, Config(keep_versions=10**30))
    assert store.catalog.revision() == before


def test_only_old_blobs_that_nothing_refers_to_are_swept(store, put, stored_keys):
    used = {store.catalog.add("m", put(), {}).blob.key, store.jobs.submit("cv", None, {}, put()).upload.key}
    orphan = put()
    clean_up(store, Config())
    assert stored_keys() == used | {orphan.key}
    assert store.upkeep.sweep_blobs(AT_ONCE) == 1
    assert stored_keys() == used


def test_a_blob_is_spared_for_as_long_as_the_job_that_may_publish_it_runs(store, place, put):
    store.jobs.submit("train", "m", {}, None)
    lease, blob = store.jobs.claim(60), put()
    with place.connect() as connection:
        connection.exec_driver_sql("UPDATE jobs SET started_at = started_at - 100")
    assert store.upkeep.sweep_blobs(AT_ONCE) == 0
    store.jobs.cancel(lease.job.id)
    assert place.keys() == {blob.key}
    assert store.upkeep.sweep_blobs(AT_ONCE) == 1


def test_files_that_the_store_did_not_write_are_not_swept(store, place):
    place.overwrite("notes.txt", b"mine")
    assert store.upkeep.sweep_blobs(AT_ONCE) == 0
    assert place.keys() == {"notes.txt"}


def test_dead_workers_are_forgotten(store, place):
    store.jobs.announce("alive", 60)
    store.jobs.announce("dead", -1)
    clean_up(store, Config())
    with place.connect() as connection:
        assert connection.exec_driver_sql("SELECT id FROM workers").all() == [("alive",)]


def test_blobs_that_passed_to_another_catalogue_are_not_swept(store, put, stored_keys):
    orphan = put()
    store.blobs.set_owner("another")
    assert store.upkeep.sweep_blobs(AT_ONCE) == 0
    assert stored_keys() == {orphan.key}
