import pytest
from sqlalchemy import Engine, event

from ridgeserve_store import Missing


def test_every_catalogue_change_gives_a_new_revision(store, put):
    catalog, jobs = store.catalog, store.jobs
    jobs.submit("train", "m", {}, None)
    seen = [catalog.revision()]
    for change in (
        lambda: catalog.add("m", put(), {}),
        lambda: jobs.publish(jobs.claim(60), put(), {}),
        lambda: catalog.set_alias("m", "prod", 1),
        lambda: catalog.delete_alias("m", "prod"),
        lambda: catalog.delete("m", 1, force=False),
    ):
        change()
        assert catalog.revision() not in [None, *seen]
        seen.append(catalog.revision())


def test_the_revision_costs_no_query(store):
    def refuse(*_):
        raise AssertionError("a connection was used")

    event.listen(Engine, "engine_connect", refuse)
    try:
        assert store.catalog.revision() is not None
    finally:
        event.remove(Engine, "engine_connect", refuse)


def test_other_work_leaves_caches_valid(store):
    before = store.catalog.revision()
    store.jobs.submit("cv", None, {}, None)
    store.jobs.succeed(store.jobs.claim(60), {})
    with pytest.raises(Missing):
        store.catalog.delete("m", None, force=True)
    assert store.catalog.revision() == before is not None


@pytest.mark.parametrize("first_after_the_kill", ["reader", "writer"])
def test_a_writer_killed_while_committing_does_not_leave_flux(store, place, put, start_python, first_after_the_kill):
    code = """
        import pathlib, sys
        from sqlalchemy import Engine, event
        from ridgeserve_store import Blob, Store
        store = Store(pathlib.Path(sys.argv[1]), *sys.argv[2:])
        event.listen(Engine, "commit", lambda _: input("committing\\n"))
        store.catalog.add("m", Blob("key", "sum", 0), {})
    """
    before = store.catalog.revision()
    writer = start_python(code, *place)
    assert writer.stdout.readline() == "committing\n"
    assert store.catalog.revision() is None
    writer.kill()
    writer.wait()
    if first_after_the_kill == "writer":
        assert store.catalog.add("m", put(), {}).number == 1
    assert store.catalog.revision() not in (None, before)
    assert store.catalog.revision() == store.catalog.revision()


def test_a_cache_is_never_trusted_once_another_process_shows_a_change(store, place, put, race):
    store.catalog.add("m", put(), {})
    writer = """
        blob = put()
        answer = [store.catalog.add("m", blob, {}).number for _ in range(60)][-1]
    """
    reader = """
        answer, cached, actual = [], {}, 0
        while actual < 61:
            before = store.catalog.revision()
            actual = store.catalog.locate("m", None)[0]
            if before is not None:
                cached.setdefault(before, actual)
            if cached.get(store.catalog.revision(), actual) < actual:
                answer.append(actual)
    """
    assert race(place, writer, reader) == [61, []]
