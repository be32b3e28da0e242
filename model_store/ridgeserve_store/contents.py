"""All that a store holds, taken out while it is in use and put into an empty one."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sqlalchemy import Connection, Table, exists, func, insert, literal, select, update

from ridgeserve_store.blobs import Blobs
from ridgeserve_store.errors import Conflict, Corrupt
from ridgeserve_store.job_rows import WAITING
from ridgeserve_store.records import Blob, Json
from ridgeserve_store.store import Store
from ridgeserve_store.tables import aliases, blob_of, blob_values, job_totals, jobs, keys, models, versions

# Parents first. The workers and the catalogue's id belong to one installation, and stay behind.
TABLES = (models, versions, aliases, jobs, job_totals, keys)
BATCH = 200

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
                    continue
                adapted = (self._adapted(row) for row in rows(table))
                while batch := list(islice(adapted, BATCH)):
                    connection.execute(insert(table), batch)
            # Their workers stay with the old store.
            connection.execute(update(jobs).filter_by(status="running").values(attempts=jobs.c.attempts - 1, **WAITING))
            # A commit that fails may still have happened, so from here on only the sweep may delete these.
            for key in self._placed:
                del self._spare[key]
            return _tally(connection)

    def discard_spare(self) -> None:
        for blob in self._spare.values():
            self._store.blobs.discard(blob)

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
    columns = ("blob_key", "blob_sha256", "blob_size")
    uploads = connection.execute(select(jobs.c.id, *jobs.c[columns]).where(jobs.c.blob_key.is_not(None))).all()
    artifacts = connection.execute(select(versions.c.name, versions.c.number, *versions.c[columns]))
    return {blob_of(row): f"job {row.id}" for row in uploads} | {
        blob_of(row): f"{row.name}@{row.number}" for row in artifacts
    }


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
