"""The worker's side of the queue. It holds a job by a lease, and only the current lease can end the job."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from ridgeserve_store.catalog import SERVING_ALIAS, add_version, is_part, point_alias, selects
from ridgeserve_store.database.tables import (
    BLOB_COLUMNS,
    NOW,
    blob_of,
    blob_values,
    jobs,
    table_parts,
    versions,
    workers,
)
from ridgeserve_store.errors import Conflict, LeaseLost
from ridgeserve_store.jobs.queue import UNFINISHED, WAITING, Queue, end_job, get_job, oldest_job, set_job
from ridgeserve_store.records import MAX_ATTEMPTS, Blob, Job, Json, Lease, Part, Status, Version

WORKER_LOST = {
    "code": "worker_lost",
    "message": f"The worker running this job died or stopped answering {MAX_ATTEMPTS} times. "
    "Check the worker's log and its memory limit, then submit the job again.",
    "status": 503,
}

# The polled statements are built once, since building one costs more than running it.
_other = jobs.alias()
_TURN_IS_TAKEN = exists().where(
    _other.c.status == "running", _other.c.model == jobs.c.model, _other.c.exclusive, _other.c.lease_until > NOW
)
CLAIMABLE = (
    UNFINISHED & (jobs.c.lease_until.is_(None) | (jobs.c.lease_until <= NOW)) & ~(jobs.c.exclusive & _TURN_IS_TAKEN)
)
ANY_CLAIMABLE = select(jobs.c.position).where(CLAIMABLE).limit(1)


class Jobs(Queue):
    def announce(self, worker_id: str, seconds: float) -> None:
        """Count this worker as alive for `seconds`, and forget those whose time has run out."""
        with self._database.writing() as connection:
            connection.execute(delete(workers).where((workers.c.id == worker_id) | (workers.c.alive_until <= NOW)))
            connection.execute(insert(workers).values(id=worker_id, alive_until=NOW + seconds))

    def retire(self, worker_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(workers).filter_by(id=worker_id))

    def claim(self, lease_seconds: float, job_id: str | None = None) -> Lease | None:
        """Take the oldest job that is queued or whose lease has expired; with `job_id`, that job only."""
        probe = ANY_CLAIMABLE if job_id is None else ANY_CLAIMABLE.where(jobs.c.id == job_id)
        wanted = CLAIMABLE if job_id is None else CLAIMABLE & (jobs.c.id == job_id)
        while True:
            with self._database.reading() as connection:
                if connection.scalar(probe) is None:
                    return None
            with self._database.writing() as connection:
                job = oldest_job(connection, wanted)
                if job is None:
                    return None
                if job.attempts < MAX_ATTEMPTS:
                    return _start(connection, job, lease_seconds)
                end_job(connection, job.id, "failed", error=WORKER_LOST)
            self._blobs.discard(job.upload)

    def renew(self, lease: Lease, lease_seconds: float, stage: str, fraction: float) -> None:
        with self._database.writing() as connection:
            _check(connection, lease)
            set_job(
                connection,
                lease.job.id,
                lease_until=NOW + lease_seconds,
                stage=stage.replace("\0", ""),
                fraction=fraction,
            )

    def release(self, lease: Lease) -> None:
        """Put the job back in its place in the queue, without using up an attempt."""
        with self._database.writing() as connection:
            _check(connection, lease)
            set_job(connection, lease.job.id, attempts=jobs.c.attempts - 1, **WAITING)

    def succeed(self, lease: Lease, result: Json) -> None:
        self._finish(lease, "succeeded", fraction=1.0, result=result)

    def fail(self, lease: Lease, error: Json) -> None:
        self._finish(lease, "failed", error=error)

    def publish(
        self,
        lease: Lease,
        blob: Blob,
        info: Json,
        *,
        inherited: Sequence[Part] = (),
        own: Sequence[Part] = (),
        decide: Callable[[int | None], Json] | None = None,
    ) -> Version:
        """Add the version and end the job in one transaction, so that a job never makes two versions.

        Its training table is the `inherited` parts of another version, and then its `own`. `decide` is told which
        version serves, and gives the info's `promotion`: `prod` then points at the new version if that says
        `promoted`, and else at the serving one.
        """
        name, upload = lease.job.model, lease.job.upload
        if name is None:
            raise ValueError(f"Job {lease.job.id} names no model to publish under.")
        try:
            with self._database.changing_catalog() as connection:
                _check(connection, lease)
                serving = connection.scalar(select(versions.c.number).where(selects(name, None)))
                info = info if decide is None else info | {"promotion": decide(serving)}
                version = add_version(connection, name, blob, info)
                unused = _keep_table(connection, version, inherited, own)
                if decide is not None:
                    winner = version.number if info["promotion"]["promoted"] or serving is None else serving
                    point_alias(connection, name, SERVING_ALIAS, winner)
                result = {**info, "name": name, "version": version.number, "created_at": version.created_at}
                end_job(connection, lease.job.id, "succeeded", fraction=1.0, result=result)
        except LeaseLost:
            self._discard_unless_published(name, blob)
            raise
        self._blobs.discard(*unused, None if upload in [part.blob for part in own] else upload)
        return version

    def _finish(self, lease: Lease, status: Status, **outcome: Any) -> None:
        with self._database.writing() as connection:
            _check(connection, lease)
            end_job(connection, lease.job.id, status, **outcome)
        self._blobs.discard(lease.job.upload)

    def _discard_unless_published(self, name: str, blob: Blob) -> None:
        """A repeated `publish` has lost its lease to its own first call, whose version needs the blob."""
        with self._database.reading() as connection:
            number = connection.scalar(select(versions.c.number).filter_by(name=name, blob_key=blob.key))
        if number is None:
            self._blobs.discard(blob)


def _keep_table(connection: Connection, version: Version, inherited: Sequence[Part], own: Sequence[Part]) -> list[Blob]:
    """Gives the new blobs that are not needed, as their content is kept already."""
    for part in inherited:
        if not is_part(connection, part.blob):
            raise Conflict("parent_deleted", f"The rows that {version.name} was to build on have been deleted.")
    parts = list(inherited)
    for part in own:
        twin = connection.execute(select(*table_parts.c[BLOB_COLUMNS]).filter_by(blob_sha256=part.blob.sha256)).first()
        parts.append(part if twin is None else Part(blob_of(twin), part.request))
    owner = {"name": version.name, "number": version.number}
    rows = [
        {**owner, "position": at, "request": part.request, **blob_values(part.blob)} for at, part in enumerate(parts)
    ]
    if rows:
        connection.execute(insert(table_parts), rows)
    return [part.blob for part in own if part not in parts]


def _start(connection: Connection, job: Job, lease_seconds: float) -> Lease:
    token = uuid.uuid4().hex
    running = {"status": "running", "stage": "starting", "fraction": 0.0, "started_at": NOW}
    lease = {"lease_token": token, "lease_until": NOW + lease_seconds}
    if connection.scalar(select(jobs.c.exclusive).filter_by(id=job.id)):
        # A worker that is only late would otherwise still hold the model's turn.
        connection.execute(update(jobs).filter_by(model=job.model, status="running", exclusive=True).values(**WAITING))
    set_job(connection, job.id, attempts=job.attempts + 1, **running, **lease)
    return Lease(get_job(connection, job.id), token)


def _check(connection: Connection, lease: Lease) -> None:
    """The token decides, not the clock: a worker that is late but not yet replaced keeps its work."""
    query = select(jobs.c.lease_token, jobs.c.status).filter_by(id=lease.job.id)
    token, status = connection.execute(query).first() or (None, "no longer on record")
    if token != lease.token:
        raise LeaseLost("lease_lost", f"Job {lease.job.id} is no longer this worker's; its status is {status}.")
