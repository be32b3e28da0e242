"""All that a store holds, copied to another while it is in use, or kept as one zip file.

The file has manifest.json, tables/NAME.jsonl and blobs/SHA256.
"""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from sqlalchemy import (
    URL,
    Connection,
    MetaData,
    NullPool,
    Table,
    create_engine,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.exc import StatementError

from ridgeserve_store.blobs.base import Blobs
from ridgeserve_store.blobs.folder import sync_folder
from ridgeserve_store.database import migrations
from ridgeserve_store.database.tables import (
    BLOB_COLUMNS,
    aliases,
    blob_of,
    blob_values,
    job_totals,
    jobs,
    keys,
    metadata,
    models,
    table_parts,
    versions,
)
from ridgeserve_store.errors import Conflict, Corrupt, Unavailable
from ridgeserve_store.jobs.queue import WAITING
from ridgeserve_store.records import Blob, Json
from ridgeserve_store.store import Store

# These belong to one installation, and stay behind.
LOCAL_TABLES = {"alembic_version", "catalog_identity", "workers"}
TABLES = [table for table in metadata.sorted_tables if table.name not in LOCAL_TABLES]
MANIFEST = "manifest.json"
BATCH = 200
_DAMAGE = (
    OSError,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
    StatementError,
    zipfile.BadZipFile,
    zlib.error,
)

Rows = Callable[[Table], Iterable[Json]]


@dataclass(frozen=True)
class Tally:
    versions: int
    aliases: int
    jobs: int
    keys: int
    bytes: int


@contextmanager
def snapshot(store: Store, take: Callable[[Blob, IO[bytes]], object]) -> Iterator[tuple[Rows, Tally]]:
    """Yield the rows of one moment, once `take` has had each blob that they refer to.

    Nothing is locked, so a blob may be deleted before its turn. Then a later moment is tried, for which only the
    new blobs are left to take.
    """
    taken: set[str] = set()
    failed: dict[str, Corrupt] = {}

    def take_all(wanted: dict[Blob, str]) -> bool:
        for blob, user in wanted.items():
            if blob.key in failed:
                raise Corrupt(failed[blob.key].code, f"Cannot copy {user}; repair or delete it. {failed[blob.key]}")
        for blob in wanted:
            if blob.key not in taken:
                try:
                    with store.blobs.open(blob) as file:
                        take(blob, file)
                    taken.add(blob.key)
                except Corrupt as error:
                    failed[blob.key] = error
        return all(blob.key in taken for blob in wanted)

    # The bulk is taken first, so that no transaction has to stay open for it.
    with store.database.reading() as connection:
        wanted = _blobs_in_use(connection)
    take_all(wanted)
    while True:
        with store.database.reading() as connection:
            if take_all(_blobs_in_use(connection)):
                yield (lambda table: _rows(connection, table)), _tally(connection)
                return


def copy_store(source: Store, destination: Store) -> Tally:
    with filling(destination) as filler, snapshot(source, filler.add_blob) as (rows, _):
        return filler.commit(rows)


class Filler:
    """Blobs come first, under new keys; then one transaction adds every row. Until then the store stays empty."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._spare: dict[str, Blob] = {}
        self._placed: set[str] = set()

    def add_blob(self, blob: Blob, file: IO[bytes]) -> None:
        self._spare[blob.key] = put_copy(self._store.blobs, blob, file)

    def commit(self, rows: Rows) -> Tally:
        with self._store.database.changing_catalog() as connection:
            _refuse_unless_empty(connection, self._store)
            for table in TABLES:
                if table is keys:
                    _merge_keys(connection, rows(keys))
                else:
                    _insert(connection, table, map(self._adapted, rows(table)))
            # Their workers stay with the old store.
            connection.execute(update(jobs).filter_by(status="running").values(attempts=jobs.c.attempts - 1, **WAITING))
            # A commit that fails may still have happened, so from here on only the sweep may delete these.
            for key in self._placed:
                del self._spare[key]
            return _tally(connection)

    def discard_spare(self) -> None:
        self._store.blobs.discard(*self._spare.values())

    def _adapted(self, row: Json) -> Json:
        key = row.get("blob_key")
        if key is None:
            return row
        self._placed.add(key)
        return row | blob_values(self._spare[key])


@contextmanager
def filling(store: Store) -> Iterator[Filler]:
    with store.database.reading() as connection:
        _refuse_unless_empty(connection, store)
    filler = Filler(store)
    try:
        yield filler
    finally:
        filler.discard_spare()


def put_copy(blobs: Blobs, blob: Blob, file: IO[bytes]) -> Blob:
    copy = blobs.write(lambda target: shutil.copyfileobj(file, target))
    if copy.sha256 != blob.sha256:
        blobs.discard(copy)
        raise Corrupt("checksum_mismatch", f"The copy of {blob.key} does not match its checksum. Use another backup.")
    return copy


def _blobs_in_use(connection: Connection) -> dict[Blob, str]:
    """Uploads first, since they are the first to go."""
    uploads = connection.execute(select(jobs.c.id, *jobs.c[BLOB_COLUMNS]).where(jobs.c.blob_key.is_not(None)))
    users = {blob_of(row): f"job {row.id}" for row in uploads}
    for table in (versions, table_parts):
        rows = connection.execute(select(*table.c["name", "number", *BLOB_COLUMNS]))
        users |= {blob_of(row): f"{row.name}@{row.number}" for row in rows}
    return users


def _rows(connection: Connection, table: Table) -> Iterator[Json]:
    """Jobs keep their order but not their positions, which are the database's to give."""
    query = select(*(column for column in table.c if column is not jobs.c.position)).order_by(*table.primary_key)
    with connection.execute(query.execution_options(yield_per=BATCH)) as result:
        yield from map(dict, result.mappings())


def _merge_keys(connection: Connection, rows: Iterable[Json]) -> None:
    """A store that has only been started already has an admin key. A key revoked on either side stays revoked."""
    for row in rows:
        revoked_at = func.coalesce(keys.c.revoked_at, literal(row["revoked_at"], keys.c.revoked_at.type))
        if not connection.execute(update(keys).filter_by(digest=row["digest"]).values(revoked_at=revoked_at)).rowcount:
            connection.execute(insert(keys), row)


def _refuse_unless_empty(connection: Connection, store: Store) -> None:
    if any(connection.scalar(select(exists(table.select()))) for table in (models, jobs, job_totals)):
        raise Conflict(
            "store_not_empty",
            f"The store at {store.database.place} has already held models or jobs, and two stores cannot be merged. "
            "Choose a new --home, or an empty --database with --blobs of its own.",
        )


def _tally(connection: Connection) -> Tally:
    def count(table: Table) -> int:
        return connection.execute(select(func.count()).select_from(table)).scalar_one()

    size = sum(blob.size for blob in _blobs_in_use(connection))
    return Tally(count(versions), count(aliases), count(jobs), count(keys), size)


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
        archive.writestr(MANIFEST, json.dumps({"ridgeserve_backup": 1, "schema": migrations.HEAD}))
    return tally


def restore_backup(store: Store, path: Path) -> Tally:
    with _reading(path) as archive, filling(store) as filler, _migrated(archive, store.home) as connection:
        for blob in _blobs_in_use(connection):
            with archive.open(_entry(blob)) as entry:
                filler.add_blob(blob, entry)
        return filler.commit(lambda table: _rows(connection, table))


@contextmanager
def _migrated(archive: zipfile.ZipFile, home: Path) -> Iterator[Connection]:
    """A scratch database, given the backup's schema and rows and then brought forward as a store would be."""
    with tempfile.TemporaryDirectory(prefix="restoring-", dir=home) as scratch:
        engine = create_engine(URL.create("sqlite", database=f"{scratch}/backup.db"), poolclass=NullPool)
        with engine.begin() as connection:
            migrations.upgrade(connection, str(json.loads(archive.read(MANIFEST))["schema"]))
            old = MetaData()
            old.reflect(connection)
            for name in old.tables.keys() - LOCAL_TABLES:
                with archive.open(f"tables/{name}.jsonl") as entry:
                    _insert(connection, old.tables[name], map(_as_stored, entry))
            migrations.upgrade(connection)
            yield connection


def _as_stored(line: bytes) -> Json:
    row = dict(json.loads(line))
    return row | {name: json.dumps(value) for name, value in row.items() if isinstance(value, dict | list)}


def _insert(connection: Connection, table: Table, rows: Iterator[Json]) -> None:
    while batch := list(islice(rows, BATCH)):
        connection.execute(insert(table), batch)


def repair_blob(store: Store, path: Path, blob: Blob) -> bool:
    """Give whatever uses the blob a new copy of it, if the backup has one with the same checksum."""
    with _reading(path) as archive:
        if _entry(blob) not in archive.namelist():
            return False
        with archive.open(_entry(blob)) as entry:
            copy = put_copy(store.blobs, blob, entry)
    changes = [
        update(table).filter_by(blob_key=blob.key).values(**blob_values(copy)) for table in (versions, table_parts)
    ]
    with store.database.changing_catalog() as connection:
        changed = sum(connection.execute(change).rowcount for change in changes)
    store.blobs.discard(blob if changed else copy)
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
            archive.getinfo(MANIFEST)
            yield archive
    except _DAMAGE as error:
        cause = error.orig if isinstance(error, StatementError) else error
        message = f"{path} is damaged, or was not made by `ridgeserve backup` ({cause}). Use another backup."
        raise Corrupt("bad_backup", message) from error
