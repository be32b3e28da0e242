import hashlib
import mmap
import os
import shutil
import tracemalloc

import pytest

from ridgeserve_store import Corrupt, Unavailable
from tests.store.places import embedded_only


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
def test_damage_is_found_before_reading(store, place, put, damaged):
    blob = put(b"model")
    place.overwrite(blob.key, damaged)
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


def test_a_disk_that_takes_no_more_is_unavailable(store, place, start_python):
    code = """
        import pathlib, resource, sys
        from ridgeserve_store import Unavailable, open_blobs
        blobs = open_blobs(pathlib.Path(sys.argv[1]), *sys.argv[2:])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            blobs.write(lambda file: file.write(bytes(2000)))
        except Unavailable as error:
            print(error.code, "sqlalchemy" in sys.modules)
    """
    assert start_python(code, *place).communicate()[0].split() == ["store_unavailable", "False"]
    assert place.keys() == set()


def test_a_large_blob_is_never_held_in_memory_and_can_be_mapped(store):
    megabytes = [bytes([index]) * 2**20 for index in range(7)] * 12
    tracemalloc.start()
    try:
        blob = store.blobs.write(lambda file: file.writelines(megabytes))
        with store.blobs.open(blob) as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.7 * blob.size
    assert mapped[:: 2**20] == bytes(range(7)) * 12


def test_a_writer_may_seek_and_close_its_file(store):
    def fill(file):
        with file:
            file.write(b"xodel")
            file.seek(0)
            file.write(b"m")

    with store.blobs.open(store.blobs.write(fill)) as file:
        assert file.read() == b"model"


def test_a_forked_child_and_its_parent_both_go_on_using_blobs(place, start_python):
    code = """
        import gc, multiprocessing, pathlib, sys
        from ridgeserve_store import Store, open_blobs
        place = pathlib.Path(sys.argv[1]), *sys.argv[2:]
        store = Store(*place)
        def child():
            gc.freeze()
            for blobs in (open_blobs(*place), store.blobs):
                blobs.write(lambda file: file.write(b"child"))
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        store.catalog.add("m", store.blobs.write(lambda file: file.write(b"parent")), {})
        print(process.exitcode, len(store.blobs.listing()))
    """
    assert start_python(code, *place).communicate(timeout=60)[0] == "0 3\n"


@embedded_only
def test_a_missing_folder_is_unavailable(store, put):
    shutil.rmtree(store.blobs.root)
    with pytest.raises(Unavailable):
        put()
    with pytest.raises(Unavailable):
        store.ping()


@embedded_only
def test_only_long_abandoned_partial_files_are_removed(store, put, stored_keys):
    old = put()
    partial = store.blobs.root / "partial"
    (partial / "abandoned").touch()
    (partial / "growing").touch()
    for path in (partial / "abandoned", store.blobs.root / old.key):
        os.utime(path, (0, 0))
    new = put()
    assert stored_keys() == {old.key, new.key, "growing"}
