from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

from ridgeserve_store import QueueFull


def test_processes_share_a_fresh_home_and_never_collide(place, race):
    code = 'answer = [store.catalog.add("m", put(), {}).number for _ in range(15)]'
    assert sorted(chain(*race(place, *[code] * 4))) == list(range(1, 61))


def test_threads_share_one_store(store, put):
    with ThreadPoolExecutor(20) as pool:
        numbers = pool.map(lambda _: store.catalog.add("m", put(), {}).number, range(40))
    assert sorted(numbers) == list(range(1, 41))


def test_racing_submits_respect_the_key_and_the_limit(store, put, stored_keys):
    def submit(index):
        with suppress(QueueFull):
            return store.jobs.submit("cv", None, {}, put(), idempotency_key=f"key {index // 4}", max_queued=3).id

    with ThreadPoolExecutor(20) as pool:
        answers = Counter(pool.map(submit, range(20)))
    queued = store.jobs.recent(99)
    assert answers == {None: 8} | {job.id: 4 for job in queued}
    assert stored_keys() == {job.upload.key for job in queued}


def test_each_job_is_claimed_once(store, place, race):
    ids = [store.jobs.submit("cv", None, {}, None).id for _ in range(60)]
    code = """
        import time
        answer = []
        while lease := store.jobs.claim(60):
            answer.append(lease.job.id)
            time.sleep(0.002)
    """
    assert sorted(chain(*race(place, *[code] * 3))) == sorted(ids)


def test_a_job_is_either_cancelled_or_published(store, place, race, put, stored_keys):
    for index in range(40):
        store.jobs.submit("train", f"m{index}", {}, put())
    publisher = """
        answer = []
        while lease := store.jobs.claim(60):
            try:
                answer.append(store.jobs.publish(lease, put(), {}).name)
            except LeaseLost:
                pass
    """
    canceller = """
        answer = []
        while store.jobs.unfinished("m39"):
            for job in store.jobs.recent(1, status="running"):
                try:
                    answer.append(store.jobs.cancel(job.id).model)
                except Conflict:
                    pass
    """
    published, cancelled = race(place, publisher, canceller)
    assert sorted(published + cancelled) == sorted(f"m{index}" for index in range(40))
    assert {job.model for job in store.jobs.recent(99, status="succeeded")} == set(published)
    assert [entry.name for entry in store.catalog.models()] == sorted(published)
    assert stored_keys() == {entry.serving.blob.key for entry in store.catalog.models()}
