import hashlib
import os
import pickle
import shutil

import pytest

from ridgeserve_store import Corrupt, Unavailable


@pytest.mark.parametrize("content", [b"", b"abc", bytes(range(256)) * 5000], ids=len)
def test_a_blob_reads_back_whole(store, put, content):
    blob = put(content)
    assert (blob.sha256, blob.size) == (hashlib.sha256(content).hexdigest(), len(content))
    with store.blobs.open(blob) as file:
        assert file.read() == content


def test_equal_contents_are_deleted_separately(store, put, stored_keys):
    first, second = put(), put()
    store.blobs.delete(first)
    store.blobs.delete(first)
    assert stored_keys() == {second.key}


@pytest.mark.parametrize("damaged", [b"", b"mod", b"modem", b"model!"])
def test_damage_is_found_before_reading(store, put, damaged):
    blob = put(b"model")
    (store.blobs.root / blob.key).write_bytes(damaged)
    with pytest.raises(Corrupt, match="checksum"), store.blobs.open(blob):
        pass


def test_a_vanished_blob_is_corrupt(store, put):
    blob = put()
    store.blobs.delete(blob)
    with pytest.raises(Corrupt, match="is gone"), store.blobs.open(blob):
        pass


def test_an_open_blob_survives_its_deletion(store, put):
    blob = put(b"model")
    with store.blobs.open(blob) as file:
        store.blobs.delete(blob)
        assert file.read() == b"model"


@pytest.mark.parametrize("error", [ValueError("bad"), ConnectionResetError(104, "reset"), OSError("no data")])
def test_the_callers_own_errors_pass_through(store, put, stored_keys, error):
    def fill(file):
        file.write(b"half")
        raise error

    with pytest.raises(type(error)):
        store.blobs.write(fill)
    assert stored_keys() == set()
    with pytest.raises(type(error)), store.blobs.open(put()):
        raise error


def test_a_disk_that_takes_no_more_is_unavailable(store, stored_keys, start_python):
    code = """
        import pickle, resource, sys
        from ridgeserve_store import Unavailable
        blobs = pickle.loads(bytes.fromhex(sys.argv[1]))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            blobs.write(lambda file: file.write(bytes(2000)))
        except Unavailable as error:
            print(error.code, "sqlalchemy" in sys.modules)
    """
    process = start_python(code, pickle.dumps(store.blobs).hex())
    assert process.communicate()[0].split() == ["store_unavailable", "False"]
    assert stored_keys() == set()


def test_a_missing_folder_is_unavailable(store, put):
    shutil.rmtree(store.blobs.root)
    with pytest.raises(Unavailable):
        put()
    with pytest.raises(Unavailable):
        store.ping()


def test_only_long_abandoned_partial_files_are_removed(store, put, stored_keys):
    old = put()
    partial = store.blobs.root / "partial"
    (partial / "abandoned").touch()
    (partial / "growing").touch()
    for path in (partial / "abandoned", store.blobs.root / old.key):
        os.utime(path, (0, 0))
    new = put()
    assert stored_keys() == {old.key, new.key, "growing"}
