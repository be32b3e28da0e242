import pytest

from ridgeserve_store import MAX_ATTEMPTS, Conflict, LeaseLost, Missing

EXPIRED = -1
ERROR = {"code": "bad_table", "message": "Row 3 is ragged.", "status": 422}


@pytest.fixture
def jobs(store):
    return store.jobs


@pytest.fixture
def job(jobs, put):
    return jobs.submit("train", "houses", {"target": "price"}, put(b"upload"))


def test_a_job_goes_from_the_queue_to_a_version(store, jobs, job, put, stored_keys):
    assert (job.status, job.attempts, job.started_at, job.result) == ("queued", 0, None, None)
    assert jobs.get(job.id) == jobs.unfinished("houses") == job
    lease = jobs.claim(60)
    assert (lease.job.request, lease.job.upload, lease.job.attempts) == ({"target": "price"}, job.upload, 1)
    assert jobs.claim(60) is None
    jobs.renew(lease, 60, "fitting", 0.4)
    running = jobs.unfinished("houses")
    assert (running.status, running.stage, running.fraction) == ("running", "fitting", 0.4)

    version = jobs.publish(lease, put(), {"rows": 5, "name": "stale"})
    done = jobs.get(job.id)
    assert done.result == {"rows": 5, "name": "houses", "version": 1, "created_at": version.created_at}
    assert (jobs.status(job.id), done.fraction, done.upload) == ("succeeded", 1, None)
    assert done.created_at <= done.started_at <= done.finished_at
    assert store.catalog.versions("houses") == [version]
    assert jobs.unfinished("houses") is None
    assert stored_keys() == {version.blob.key}


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        (lambda jobs, lease: jobs.succeed(lease, {"best": 1}), ("succeeded", {"best": 1}, None)),
        (lambda jobs, lease: jobs.fail(lease, ERROR), ("failed", None, ERROR)),
        (lambda jobs, lease: jobs.cancel(lease.job.id), ("cancelled", None, None)),
    ],
)
def test_an_ending_is_final_and_deletes_the_upload(store, jobs, job, put, stored_keys, end, expected):
    lease = jobs.claim(EXPIRED)
    end(jobs, lease)
    ended = jobs.get(job.id)
    assert (ended.status, ended.result, ended.error) == expected
    assert_lost(jobs, lease, put)
    assert (jobs.get(job.id), jobs.claim(60)) == (ended, None)
    assert (store.catalog.models(), stored_keys()) == ([], set())


def test_a_replaced_worker_cannot_make_a_second_version(store, jobs, job, put, stored_keys):
    late = jobs.claim(EXPIRED)
    current = jobs.claim(60)
    assert (current.job.id, current.job.attempts) == (job.id, 2)
    assert_lost(jobs, late, put)
    assert stored_keys() == {job.upload.key}
    version = jobs.publish(current, put(), {})
    assert_lost(jobs, late, put)
    assert store.catalog.versions("houses") == [version]


def test_a_late_worker_that_nobody_replaced_keeps_its_job(jobs, job, put):
    lease = jobs.claim(EXPIRED)
    jobs.renew(lease, 60, "fitting", 0.5)
    assert jobs.claim(60) is None
    assert jobs.publish(lease, put(), {}).number == 1


def test_publishing_twice_spares_the_published_blob(jobs, job, put, stored_keys):
    lease, blob = jobs.claim(60), put()
    jobs.publish(lease, blob, {})
    with pytest.raises(LeaseLost):
        jobs.publish(lease, blob, {})
    assert stored_keys() == {blob.key}


def test_a_job_that_keeps_losing_its_worker_fails_and_the_queue_moves_on(jobs, job, stored_keys):
    following = jobs.submit("cv", None, {}, None)
    assert [jobs.claim(EXPIRED).job.id for _ in range(MAX_ATTEMPTS)] == [job.id] * 3
    assert jobs.claim(60).job.id == following.id
    failed = jobs.get(job.id)
    assert (failed.status, failed.error["code"], failed.error["status"]) == ("failed", "worker_lost", 503)
    assert stored_keys() == set()


def test_a_released_job_keeps_its_place_attempts_and_upload(jobs, job, put, stored_keys):
    jobs.submit("cv", None, {}, None)
    for _ in range(MAX_ATTEMPTS + 1):
        lease = jobs.claim(60)
        jobs.renew(lease, 60, "fitting", 0.5)
        jobs.release(lease)
        assert jobs.get(job.id) == job
    assert_lost(jobs, lease, put)
    assert stored_keys() == {job.upload.key}


def test_a_named_job_is_claimed_out_of_turn(jobs, job):
    own = jobs.submit("cv", None, {}, None)
    assert jobs.claim(60, own.id).job.id == own.id
    assert jobs.claim(60, own.id) is None
    assert jobs.status(job.id) == "queued"


def test_cancel_is_idempotent_but_refuses_a_finished_job(jobs, job):
    assert jobs.cancel(job.id) == jobs.cancel(job.id) == jobs.get(job.id)
    assert jobs.status(job.id) == "cancelled"
    finished = jobs.submit("cv", None, {}, None)
    jobs.fail(jobs.claim(60), ERROR)
    with pytest.raises(Conflict) as caught:
        jobs.cancel(finished.id)
    assert caught.value.code == "job_finished"


def test_an_unknown_job_is_missing(jobs, job):
    for operation in (jobs.get, jobs.status, jobs.cancel):
        with pytest.raises(Missing) as caught:
            operation("%")
        assert caught.value.code == "job_not_found"


def test_recent_jobs_come_newest_first(jobs):
    a, b, c = (jobs.submit("train", model, {}, None) for model in ("houses", "flats", "houses"))
    assert jobs.unfinished("houses") == a
    a = jobs.cancel(a.id)
    assert jobs.recent(10**30) == [c, b, a]
    assert jobs.recent(2) == jobs.recent(9, status="queued") == [c, b]
    assert jobs.recent(9, model="houses") == [c, a]
    assert jobs.recent(9, status="cancelled", model="flats") == []


def test_workers_count_until_they_retire_or_fall_silent(jobs):
    for worker, seconds in [("a", 60), ("a", 60), ("b", 60), ("silent", EXPIRED)]:
        jobs.announce(worker, seconds)
    assert jobs.live_workers() == 2
    jobs.retire("a")
    assert jobs.live_workers() == 1


def assert_lost(jobs, lease, put):
    for act in (
        lambda: jobs.renew(lease, 60, "fitting", 0.5),
        lambda: jobs.release(lease),
        lambda: jobs.succeed(lease, {}),
        lambda: jobs.fail(lease, ERROR),
        lambda: jobs.publish(lease, put(), {}),
    ):
        with pytest.raises(LeaseLost):
            act()
