"""The worker's side of the queue. It holds a job by a lease, and only the current lease can end the job."""

import uuid
from typing import Any

from sqlalchemy import Connection, select

from ridgeserve_store.catalog import add_version
from ridgeserve_store.clock import NOW
from ridgeserve_store.errors import LeaseLost
from ridgeserve_store.job_rows import UNFINISHED, WAITING, end_job, get_job, oldest_job, set_job
from ridgeserve_store.queue import Queue
from ridgeserve_store.records import MAX_ATTEMPTS, Blob, Job, Json, Lease, Status, Version
from ridgeserve_store.tables import jobs, versions

WORKER_LOST = {
    "code": "worker_lost",
    "message": f"The worker running this job died or stopped answering {MAX_ATTEMPTS} times. "
    "Check the worker's log and its memory limit, then submit the job again.",
    "status": 503,
}

# The polled statements are built once, since building one costs more than running it.
CLAIMABLE = UNFINISHED & (jobs.c.lease_until.is_(None) | (jobs.c.lease_until <= NOW))
ANY_CLAIMABLE = select(jobs.c.position).where(CLAIMABLE).limit(1)


class Jobs(Queue):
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
            self._discard_upload(job)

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

    def publish(self, lease: Lease, blob: Blob, info: Json) -> Version:
        """Add the version and end the job in one transaction, so that a job never makes two versions."""
        name = lease.job.model
        if name is None:
            raise ValueError(f"Job {lease.job.id} names no model to publish under.")
        try:
            with self._database.changing_catalog() as connection:
                _check(connection, lease)
                version = add_version(connection, name, blob, info)
                result = {**info, "name": name, "version": version.number, "created_at": version.created_at}
                end_job(connection, lease.job.id, "succeeded", fraction=1.0, result=result)
        except LeaseLost:
            self._discard_unless_published(name, blob)
            raise
        self._discard_upload(lease.job)
        return version

    def _finish(self, lease: Lease, status: Status, **outcome: Any) -> None:
        with self._database.writing() as connection:
            _check(connection, lease)
            end_job(connection, lease.job.id, status, **outcome)
        self._discard_upload(lease.job)

    def _discard_unless_published(self, name: str, blob: Blob) -> None:
        """A repeated `publish` has lost its lease to its own first call, whose version needs the blob."""
        with self._database.reading() as connection:
            number = connection.scalar(select(versions.c.number).filter_by(name=name, blob_key=blob.key))
        if number is None:
            self._blobs.discard(blob)


def _start(connection: Connection, job: Job, lease_seconds: float) -> Lease:
    token = uuid.uuid4().hex
    running = {"status": "running", "stage": "starting", "fraction": 0.0, "started_at": NOW}
    lease = {"lease_token": token, "lease_until": NOW + lease_seconds}
    set_job(connection, job.id, attempts=job.attempts + 1, **running, **lease)
    return Lease(get_job(connection, job.id), token)


def _check(connection: Connection, lease: Lease) -> None:
    """The token decides, not the clock: a worker that is late but not yet replaced keeps its work."""
    query = select(jobs.c.lease_token, jobs.c.status).filter_by(id=lease.job.id)
    token, status = connection.execute(query).first() or (None, "no longer on record")
    if token != lease.token:
        raise LeaseLost("lease_lost", f"Job {lease.job.id} is no longer this worker's; its status is {status}.")
