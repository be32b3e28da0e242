import sqlite3
import stat
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from ridgeserve_store import Store, Unavailable
from ridgeserve_store.database import migrations, sqlite, tables
from tests.store.places import embedded_only


def connect(home):
    return closing(sqlite3.connect(home / "store.db", isolation_level=None))


def test_the_migrations_build_the_tables_that_the_code_uses(store, place):
    with place.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == migrations.HEAD


@embedded_only
def test_a_current_store_opens_without_heavy_imports(store, start_python):
    code = """
        import pathlib, sys
        from ridgeserve_store import Store
        Store(pathlib.Path(sys.argv[1])).ping()
        print(sorted({"alembic", "numpy", "psycopg", "ridgeserve", "s3fs"} & set(sys.modules)))
    """
    assert start_python(code, store.home).communicate()[0] == "[]\n"


def test_a_home_is_private_and_may_have_any_name(tmp_path):
    home = tmp_path / "new" / "100% a?b#c λ"
    with closing(Store(home)) as store:
        job = store.jobs.submit("cv", None, {}, None)
    with closing(Store(home)) as store:
        assert store.jobs.get(job.id) == job
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert (home / "store.db").stat().st_size > 0


def test_a_store_from_a_newer_release_is_refused(store, place):
    with place.connect() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match=r"newer release.*9999.*Upgrade"):
        Store(*place)


def test_a_failed_migration_leaves_nothing_half_done(place):
    place.home.mkdir()
    with place.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE workers (other text)")
    with pytest.raises(Unavailable, match="already exists"):
        Store(*place)
    with place.connect() as connection:
        assert inspect(connection).get_table_names() == ["workers"]


def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    content = b"not a database\n" * 100
    (tmp_path / "store.db").write_bytes(content)
    with pytest.raises(Unavailable, match=r"not a database.*backup"):
        Store(tmp_path)
    assert (tmp_path / "store.db").read_bytes() == content


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(Unavailable, match="folder"):
        Store(tmp_path / "home")


@embedded_only
def test_ping_notices_a_deleted_database(store):
    store.ping()
    (store.home / "store.db").unlink()
    with pytest.raises(Unavailable):
        store.ping()


def test_a_held_write_lock_stops_writes_but_not_reads_or_polling(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    with closing(Store(tmp_path)) as store, connect(tmp_path) as other:
        job = store.jobs.submit("cv", None, {}, None)
        store.jobs.claim(60)
        other.execute("BEGIN IMMEDIATE")
        assert (store.jobs.claim(60), store.jobs.status(job.id)) == (None, "running")
        Store(tmp_path).close()
        with pytest.raises(Unavailable, match=r"locked.*try again"):
            store.jobs.cancel(job.id)
        other.execute("ROLLBACK")
        assert store.jobs.cancel(job.id).status == "cancelled"


@embedded_only
def test_a_commit_that_the_disk_refuses_changes_nothing(store, place, put, race):
    store.catalog.add("m", put(), {})
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        try:
            store.catalog.add("m", put(), {"padding": "x" * 1_000_000})
        except Unavailable as error:
            answer = [error.code, store.catalog.revision() is None, store.catalog.add("m", put(), {}).number]
    """
    assert race(place, code) == [["store_unavailable", False, 2]]
