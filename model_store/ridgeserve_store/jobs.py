"""A durable queue. A worker holds a job by a lease, and only the current lease can end the job."""

import time
import uuid
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from ridgeserve_store.blobs import Blobs
from ridgeserve_store.catalog import add_version
from ridgeserve_store.database import Database
from ridgeserve_store.errors import Conflict, LeaseLost, Missing
from ridgeserve_store.records import MAX_ATTEMPTS, Blob, Job, Json, Lease, Status, Version
from ridgeserve_store.tables import LARGEST_INTEGER, blob_of, blob_values, jobs, versions
from ridgeserve_store.workers import Workers

NO_LEASE = {"lease_token": None, "lease_until": None}
WAITING = {"status": "queued", "stage": "queued", "fraction": 0.0, "started_at": None, **NO_LEASE}
WORKER_LOST = {
    "code": "worker_lost",
    "message": f"The worker running this job died or stopped answering {MAX_ATTEMPTS} times. "
    "Check the worker's log and its memory limit, then submit the job again.",
    "status": 503,
}

# The polled statements are built once, since building one costs more than running it.
UNFINISHED = (jobs.c.status == "queued") | (jobs.c.status == "running")
CLAIMABLE = UNFINISHED & (jobs.c.lease_until.is_(None) | (jobs.c.lease_until <= bindparam("now")))
ANY_CLAIMABLE = select(jobs.c.position).where(CLAIMABLE).limit(1)
STATUS = select(jobs.c.status).where(jobs.c.id == bindparam("id"))


class Jobs(Workers):
    def __init__(self, database: Database, blobs: Blobs) -> None:
        super().__init__(database)
        self._blobs = blobs

    def submit(self, kind: str, model: str | None, request: Json, upload: Blob | None) -> Job:
        """Queue a job. From here on the job owns `upload`, and deletes it when it ends."""
        job_id = uuid.uuid4().hex
        given = {"id": job_id, "kind": kind, "model": model, "request": request, **blob_values(upload)}
        with self._database.writing() as connection:
            connection.execute(insert(jobs).values(attempts=0, created_at=time.time(), **given, **WAITING))
            return _get(connection, job_id)

    def get(self, id: str) -> Job:
        with self._database.reading() as connection:
            return _get(connection, id)

    def status(self, id: str) -> Status:
        with self._database.reading() as connection:
            status = connection.scalar(STATUS, {"id": id})
        if status is None:
            raise _no_such_job(id)
        return status

    def recent(self, limit: int, status: str | None = None, model: str | None = None) -> list[Job]:
        filters = {key: value for key, value in {"status": status, "model": model}.items() if value is not None}
        query = select(jobs).filter_by(**filters).order_by(jobs.c.position.desc())
        with self._database.reading() as connection:
            return [_job(row) for row in connection.execute(query.limit(min(max(limit, 0), LARGEST_INTEGER)))]

    def unfinished(self, model: str) -> Job | None:
        with self._database.reading() as connection:
            return _oldest(connection, UNFINISHED & (jobs.c.model == model))

    def claim(self, lease_seconds: float, job_id: str | None = None) -> Lease | None:
        """Take the oldest job that is queued or whose lease has expired; with `job_id`, that job only."""
        probe = ANY_CLAIMABLE if job_id is None else ANY_CLAIMABLE.where(jobs.c.id == job_id)
        wanted = CLAIMABLE if job_id is None else CLAIMABLE & (jobs.c.id == job_id)
        while True:
            with self._database.reading() as connection:
                if connection.scalar(probe, {"now": time.time()}) is None:
                    return None
            with self._database.writing() as connection:
                job = _oldest(connection, wanted, now=time.time())
                if job is None:
                    return None
                if job.attempts < MAX_ATTEMPTS:
                    return _start(connection, job, lease_seconds)
                _end(connection, job.id, "failed", error=WORKER_LOST)
            self._discard_upload(job)

    def renew(self, lease: Lease, lease_seconds: float, stage: str, fraction: float) -> None:
        with self._database.writing() as connection:
            _check(connection, lease)
            until = time.time() + lease_seconds
            _set(connection, lease.job.id, lease_until=until, stage=stage, fraction=fraction)

    def release(self, lease: Lease) -> None:
        """Put the job back in its place in the queue, without using up an attempt."""
        with self._database.writing() as connection:
            _check(connection, lease)
            _set(connection, lease.job.id, attempts=jobs.c.attempts - 1, **WAITING)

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
                _end(connection, lease.job.id, "succeeded", fraction=1.0, result=result)
        except LeaseLost:
            self._discard_unless_published(name, blob)
            raise
        self._discard_upload(lease.job)
        return version

    def cancel(self, id: str) -> Job:
        with self._database.writing() as connection:
            job = _get(connection, id)
            if job.status in ("succeeded", "failed"):
                raise Conflict(
                    "job_finished",
                    f"Job {id} has already {job.status}, so there is nothing to cancel. "
                    f"GET /jobs/{id} gives its outcome.",
                )
            if job.status != "cancelled":
                _end(connection, id, "cancelled")
            cancelled = _get(connection, id)
        self._discard_upload(job)
        return cancelled

    def _finish(self, lease: Lease, status: Status, **outcome: Any) -> None:
        with self._database.writing() as connection:
            _check(connection, lease)
            _end(connection, lease.job.id, status, **outcome)
        self._discard_upload(lease.job)

    def _discard_upload(self, job: Job) -> None:
        if job.upload is not None:
            self._blobs.discard(job.upload)

    def _discard_unless_published(self, name: str, blob: Blob) -> None:
        """A repeated `publish` has lost its lease to its own first call, whose version needs the blob."""
        with self._database.reading() as connection:
            number = connection.scalar(select(versions.c.number).filter_by(name=name, blob_key=blob.key))
        if number is None:
            self._blobs.discard(blob)


def _start(connection: Connection, job: Job, lease_seconds: float) -> Lease:
    token, now = uuid.uuid4().hex, time.time()
    running = {"status": "running", "stage": "starting", "fraction": 0.0, "started_at": now}
    lease = {"lease_token": token, "lease_until": now + lease_seconds}
    _set(connection, job.id, attempts=job.attempts + 1, **running, **lease)
    return Lease(_get(connection, job.id), token)


def _check(connection: Connection, lease: Lease) -> None:
    """The token decides, not the clock: a worker that is late but not yet replaced keeps its work."""
    query = select(jobs.c.lease_token, jobs.c.status).filter_by(id=lease.job.id)
    token, status = connection.execute(query).one()
    if token != lease.token:
        raise LeaseLost("lease_lost", f"Job {lease.job.id} is no longer this worker's; its status is {status}.")


def _end(connection: Connection, job_id: str, status: Status, **outcome: Any) -> None:
    ending = {"status": status, "stage": status, "finished_at": time.time()}
    _set(connection, job_id, **ending, **NO_LEASE, **blob_values(None), **outcome)


def _set(connection: Connection, job_id: str, **values: Any) -> None:
    connection.execute(update(jobs).filter_by(id=job_id).values(**values))


def _get(connection: Connection, job_id: str) -> Job:
    row = connection.execute(select(jobs).filter_by(id=job_id)).first()
    if row is None:
        raise _no_such_job(job_id)
    return _job(row)


def _oldest(connection: Connection, condition: ColumnElement[bool], **parameters: Any) -> Job | None:
    query = select(jobs).where(condition).order_by(jobs.c.position).limit(1)
    row = connection.execute(query, parameters).first()
    return None if row is None else _job(row)


def _job(row: Row[Any]) -> Job:
    stored = {field.name: getattr(row, field.name) for field in fields(Job) if field.name != "upload"}
    return Job(upload=blob_of(row) if row.blob_key else None, **stored)


def _no_such_job(job_id: str) -> Missing:
    return Missing("job_not_found", f"There is no job {job_id!r}. GET /jobs lists the recent jobs.")
