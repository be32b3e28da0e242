import shutil
import sys
import traceback

import pytest

from ridgeserve_store import Corrupt, Store, StoreError, Unavailable
from tests.store.places import embedded_only


@pytest.mark.parametrize(
    ("package", "extra", "place"),
    [("psycopg", "postgres", {"database": "postgresql://127.0.0.1/x"}), ("s3fs", "s3", {"blobs": "s3://bucket"})],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, package, extra, place):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(StoreError, match=rf"{package}.*\[{extra}\]"):
        Store(tmp_path, **place)


@pytest.mark.parametrize(
    ("flag", "package", "url"),
    [
        ("database", "psycopg", "mysql://me:hunter2@127.0.0.1/x"),
        ("database", "psycopg", "host=127.0.0.1 password=hunter2"),
        ("database", "psycopg", "postgresql://me:a@hunter2@127.0.0.1/x"),
        ("database", "psycopg", "postgresql://me:a/hunter2@127.0.0.1/x"),
        ("database", "psycopg", "postgresql://me:hunter2%@127.0.0.1/x"),
        ("database", "psycopg", "postgresql://127.0.0.1/x?password=a&hunter2"),
        ("blobs", "s3fs", "s3://me:hunter2@bucket/prefix"),
        ("blobs", "s3fs", "s3://bucket/../hunter2"),
        ("blobs", "s3fs", "/hunter2"),
    ],
)
def test_a_bad_url_is_refused_and_never_repeated(tmp_path, flag, package, url):
    pytest.importorskip(package)
    with pytest.raises(StoreError, match=f"--{flag} must look like") as caught:
        Store(tmp_path, **{flag: url})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@embedded_only
def test_a_new_database_does_not_take_over_the_files_of_a_lost_one(place):
    with place.open() as store:
        version = store.catalog.add("m", store.blobs.write(lambda file: file.write(b"model")), {})
    (place.home / "store.db").unlink()
    with pytest.raises(Unavailable, match=r"another database.*catalog-id"):
        Store(*place)
    assert place.keys() == {version.blob.key}
    (place.home / "blobs" / "catalog-id").unlink()
    Store(*place).close()


@embedded_only
def test_an_embedded_store_that_lost_its_files_still_opens(store, place, put):
    version = store.catalog.add("m", put(), {})
    shutil.rmtree(place.home / "blobs")
    with place.open() as again:
        with pytest.raises(Corrupt), again.blobs.open(version.blob):
            pass
        assert again.catalog.delete("m", None, force=False) == [1]
