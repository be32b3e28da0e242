import time

import pytest

from ridgeserve_store import QueueFull


@pytest.mark.parametrize("key", ["once", "", "\0\udc80" * 5000], ids=len)
def test_a_key_that_was_used_gives_the_earlier_job(store, put, stored_keys, key):
    jobs = store.jobs
    first = jobs.submit("train", "m", {"n": 1}, put(), idempotency_key=key)
    assert jobs.submit("train", "m", {"n": 2}, put(), idempotency_key=key, max_queued=1) == first
    assert jobs.submit("train", "m", {"n": 1}, first.upload, idempotency_key=key) == first
    assert jobs.recent(9) == [first]
    assert stored_keys() == {first.upload.key}


def test_a_full_queue_refuses_until_a_job_starts(store, put, stored_keys):
    jobs = store.jobs
    for _ in range(2):
        jobs.submit("cv", None, {}, None, max_queued=2)
    with pytest.raises(QueueFull, match="2 waiting"):
        jobs.submit("cv", None, {}, put(), max_queued=2)
    assert stored_keys() == set()
    jobs.claim(60)
    jobs.submit("cv", None, {}, None, max_queued=2)
    assert jobs.counts() == {"queued": 2, "running": 1, "succeeded": 0, "failed": 0, "cancelled": 0}


def test_totals_count_each_ending_once_and_outlive_the_jobs(store, put):
    jobs = store.jobs
    for _ in range(2):
        jobs.submit("train", "m", {}, None)
        lease = jobs.claim(60)
        time.sleep(0.01)
        jobs.publish(lease, put(), {})
    seconds = sum(job.finished_at - job.started_at for job in jobs.recent(9))
    never_run = jobs.submit("cv", None, {}, None)
    jobs.cancel(never_run.id)
    jobs.cancel(never_run.id)
    assert store.upkeep.prune_jobs(-1) == 3
    assert [(total.kind, total.status, total.count, total.seconds) for total in jobs.totals()] == [
        ("cv", "cancelled", 1, 0),
        ("train", "succeeded", 2, pytest.approx(seconds)),
    ]
