"""Removing what is no longer needed. Any number of processes may do it at once."""

from sqlalchemy import Connection, delete, exists, func, select

from ridgeserve_store.blobs.base import ABANDONED_AFTER_SECONDS, OWNER, Blobs
from ridgeserve_store.catalog import remove_versions
from ridgeserve_store.database.base import Database
from ridgeserve_store.database.tables import (
    LARGEST_INTEGER,
    NOW,
    aliases,
    identity,
    jobs,
    now,
    table_parts,
    versions,
    workers,
)
from ridgeserve_store.errors import Unavailable
from ridgeserve_store.records import Blob

# A worker calls between two renewals of its leases, so each call does a bounded share and leaves the rest.
MOST_JOBS = 5000
MOST_BLOBS = 100


class Upkeep:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    def prune_jobs(self, older_than_seconds: float) -> int:
        old = select(jobs.c.position).where(jobs.c.finished_at < NOW - older_than_seconds).limit(MOST_JOBS)
        with self._database.writing() as connection:
            return connection.execute(delete(jobs).where(jobs.c.position.in_(old))).rowcount

    def prune_versions(self, keep: int) -> list[tuple[str, int]]:
        """Keep each model's `keep` newest versions and those with an alias. A bare name serves one of them."""
        # Looking first spares every cache a new revision when there is nothing to do.
        with self._database.reading() as connection:
            if not _surplus(connection, keep):
                return []
        with self._database.changing_catalog() as connection:
            surplus = _surplus(connection, keep)
            unused = [
                blob for name, number in surplus for blob in remove_versions(connection, name=name, number=number)
            ]
        self._blobs.discard(*unused)
        return surplus

    def forget_dead_workers(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(workers).where(workers.c.alive_until <= NOW))

    def sweep_blobs(self, grace_seconds: float = ABANDONED_AFTER_SECONDS) -> int:
        """Delete the blobs that nothing refers to, if written over `grace_seconds` before any running job began."""
        written = self._blobs.listing()
        owner = self._blobs.owner()
        with self._database.reading() as connection:
            if owner != catalog_id(connection):
                return 0
            used = set(
                connection.scalars(
                    select(versions.c.blob_key).union(select(jobs.c.blob_key), select(table_parts.c.blob_key))
                )
            )
            started = connection.scalar(select(func.min(jobs.c.started_at)).filter_by(status="running"))
            limit = (now(connection) if started is None else started) - grace_seconds
        orphans = [key for key, moment in written.items() if moment < limit and key not in used][:MOST_BLOBS]
        for key in orphans:
            self._blobs.delete(Blob(key, "", 0))
        return len(orphans)


def _surplus(connection: Connection, keep: int) -> list[tuple[str, int]]:
    age = func.row_number().over(partition_by=versions.c.name, order_by=versions.c.number.desc()).label("age")
    ranked = select(*versions.c["name", "number"], age).subquery()
    aliased = exists().where(aliases.c.name == ranked.c.name, aliases.c.number == ranked.c.number)
    query = select(ranked).where(ranked.c.age > min(max(keep, 1), LARGEST_INTEGER), ~aliased)
    rows = connection.execute(query.order_by("name", "number").limit(MOST_BLOBS))
    return [(row.name, row.number) for row in rows]


def catalog_id(connection: Connection) -> str:
    return connection.execute(select(identity.c.id)).scalar_one()


def claim_blobs(database: Database, blobs: Blobs, embedded: bool) -> None:
    """Blobs belong to one catalogue: any other would sweep them away. So refuse a pair that does not go together."""
    with database.reading() as connection:
        own = catalog_id(connection)
        some_key = connection.scalar(select(versions.c.blob_key).limit(1))
    owner = blobs.owner()
    if owner == own:
        return
    if owner is not None:
        raise Unavailable(
            "store_mismatch",
            f"The files in {blobs.place} belong to another database than {database.place}. Give the --database "
            f"that goes with them, or another {'--home' if embedded else '--blobs'}. If their database is lost for "
            f"good, delete their file {OWNER}; those that this one does not use will then be deleted too.",
        )
    # An embedded store that has lost its files must still open, or its versions could not even be deleted.
    if some_key is not None and not embedded and some_key not in blobs.listing():
        raise Unavailable(
            "store_mismatch",
            f"The models of {database.place} are not in {blobs.place}. Give the --blobs that goes with this "
            "database. To move an embedded store, use `ridgeserve copy-store`.",
        )
    blobs.set_owner(own)
