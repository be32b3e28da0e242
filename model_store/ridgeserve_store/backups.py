"""A store of either kind as one zip file: manifest.json, tables/NAME.jsonl and blobs/SHA256."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import Table, update

from ridgeserve_store import schema
from ridgeserve_store.contents import TABLES, Tally, filling, put_copy, snapshot
from ridgeserve_store.errors import Corrupt, StoreError, Unavailable
from ridgeserve_store.folder import sync_folder
from ridgeserve_store.records import Blob, Json, Version
from ridgeserve_store.store import Store
from ridgeserve_store.tables import blob_values, jobs, versions

MANIFEST = "manifest.json"


def write_backup(store: Store, path: Path) -> Tally:
    """`path` appears whole or not at all, and only its owner can read it."""
    with _replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        contents: set[str] = set()

        def take(blob: Blob, source: IO[bytes]) -> None:
            if blob.sha256 not in contents:
                # An entry made this way is not compressed: models are floats, which barely shrink.
                with archive.open(zipfile.ZipInfo(_entry(blob)), "w", force_zip64=True) as entry:
                    shutil.copyfileobj(source, entry)
                contents.add(blob.sha256)

        with snapshot(store, take) as (rows, tally):
            for table in TABLES:
                with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as entry:
                    entry.writelines(json.dumps(row).encode() + b"\n" for row in rows(table))
        archive.writestr(MANIFEST, json.dumps({"ridgeserve_backup": 1, "schema": schema.HEAD}))
    return tally


def restore_backup(store: Store, path: Path) -> Tally:
    with _reading(path) as archive, filling(store) as filler:

        def rows(table: Table) -> Iterator[Json]:
            with archive.open(f"tables/{table.name}.jsonl") as entry:
                yield from map(json.loads, entry)

        for table in (versions, jobs):
            for row in rows(table):
                if row["blob_key"] is not None:
                    blob = Blob(row["blob_key"], row["blob_sha256"], row["blob_size"])
                    with archive.open(_entry(blob)) as entry:
                        filler.add_blob(blob, entry)
        return filler.commit(rows)


def repair_version(store: Store, path: Path, version: Version) -> bool:
    """Give the version a new copy of its blob, if the backup has one with the same checksum."""
    with _reading(path) as archive:
        if _entry(version.blob) not in archive.namelist():
            return False
        with archive.open(_entry(version.blob)) as entry:
            copy = put_copy(store.blobs, version.blob, entry)
    same = {"name": version.name, "number": version.number, "blob_key": version.blob.key}
    with store.database.changing_catalog() as connection:
        changed = connection.execute(update(versions).filter_by(**same).values(**blob_values(copy))).rowcount
    store.blobs.discard(version.blob if changed else copy)
    return True


def _entry(blob: Blob) -> str:
    return f"blobs/{blob.sha256}"


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    try:
        descriptor, partial = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(partial).replace(path)
            sync_folder(path.parent)
        finally:
            Path(partial).unlink(missing_ok=True)
    except OSError as error:
        message = (
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that can be written to and has room."
        )
        raise Unavailable("unwritable_backup", message) from error


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            found = json.loads(archive.read(MANIFEST))["schema"]
            if found != schema.HEAD:
                raise StoreError(
                    "backup_of_another_release",
                    f"{path} has schema {found}, and this release has {schema.HEAD}. Restore it with the release of "
                    "ridgeserve that made it; a newer one then upgrades the store when it starts.",
                )
            yield archive
    except (OSError, EOFError, KeyError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        message = f"{path} is damaged, or was not made by `ridgeserve backup` ({error}). Use another backup."
        raise Corrupt("bad_backup", message) from error
