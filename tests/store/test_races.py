from concurrent.futures import ThreadPoolExecutor
from itertools import chain


def test_processes_share_a_fresh_home_and_never_collide(tmp_path, race):
    code = 'answer = [store.catalog.add("m", put(), {}).number for _ in range(15)]'
    assert sorted(chain(*race(tmp_path / "fresh", *[code] * 4))) == list(range(1, 61))


def test_threads_share_one_store(store, put):
    with ThreadPoolExecutor(20) as pool:
        numbers = pool.map(lambda _: store.catalog.add("m", put(), {}).number, range(40))
    assert sorted(numbers) == list(range(1, 41))


def test_each_job_is_claimed_once(store, race):
    ids = [store.jobs.submit("cv", None, {}, None).id for _ in range(60)]
    code = """
        import time
        answer = []
        while lease := store.jobs.claim(60):
            answer.append(lease.job.id)
            time.sleep(0.002)
    """
    assert sorted(chain(*race(store.home, *[code] * 3))) == sorted(ids)


def test_a_job_is_either_cancelled_or_published(store, race, put, stored_keys):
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
    published, cancelled = race(store.home, publisher, canceller)
    assert sorted(published + cancelled) == sorted(f"m{index}" for index in range(40))
    assert {job.model for job in store.jobs.recent(99, status="succeeded")} == set(published)
    assert [entry.name for entry in store.catalog.models()] == sorted(published)
    assert stored_keys() == {entry.serving.blob.key for entry in store.catalog.models()}
