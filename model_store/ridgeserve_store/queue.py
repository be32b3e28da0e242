"""The submitter's side of the durable queue: adding, following and cancelling jobs."""

import hashlib
import uuid
from typing import get_args

from sqlalchemy import Connection, bindparam, func, insert, select

from ridgeserve_store.blobs import Blobs
from ridgeserve_store.clock import NOW
from ridgeserve_store.database import Database
from ridgeserve_store.errors import Conflict, QueueFull
from ridgeserve_store.job_rows import UNFINISHED, WAITING, end_job, get_job, job_of, no_such_job, oldest_job
from ridgeserve_store.records import Blob, Job, JobTotal, Json, Status
from ridgeserve_store.tables import LARGEST_INTEGER, blob_values, job_totals, jobs
from ridgeserve_store.workers import Workers

# Polled, so built once: building a statement costs more than running it.
STATUS = select(jobs.c.status).where(jobs.c.id == bindparam("id"))


class Queue(Workers):
    def __init__(self, database: Database, blobs: Blobs) -> None:
        super().__init__(database)
        self._blobs = blobs

    def submit(
        self,
        kind: str,
        model: str | None,
        request: Json,
        upload: Blob | None,
        *,
        idempotency_key: str | None = None,
        max_queued: int | None = None,
    ) -> Job:
        """Queue a job, which owns `upload` and deletes it when it ends.

        A key that was used before gives that earlier job instead. Then, or if the queue is full, `upload` is deleted.
        """
        digest = None if idempotency_key is None else _digest(idempotency_key)
        given = {"kind": kind, "model": model, "request": request, "idempotency_digest": digest, **blob_values(upload)}
        with self._database.writing() as connection:
            job = None if digest is None else oldest_job(connection, jobs.c.idempotency_digest == digest)
            if job is None and (max_queued is None or _queued(connection) < max_queued):
                job_id = uuid.uuid4().hex
                connection.execute(insert(jobs).values(id=job_id, attempts=0, created_at=NOW, **given, **WAITING))
                job = get_job(connection, job_id)
        if upload is not None and (job is None or job.upload != upload):
            self._blobs.discard(upload)
        if job is None:
            raise QueueFull(
                "queue_full",
                f"The queue is full: it takes {max_queued} waiting jobs. "
                "Try again when one has started, or cancel one with DELETE /jobs/{id}.",
            )
        return job

    def get(self, id: str) -> Job:
        with self._database.reading() as connection:
            return get_job(connection, id)

    def status(self, id: str) -> Status:
        with self._database.reading() as connection:
            status = connection.scalar(STATUS, {"id": id})
        if status is None:
            raise no_such_job(id)
        return status

    def recent(self, limit: int, status: str | None = None, model: str | None = None) -> list[Job]:
        filters = {key: value for key, value in {"status": status, "model": model}.items() if value is not None}
        query = select(jobs).filter_by(**filters).order_by(jobs.c.position.desc())
        with self._database.reading() as connection:
            return [job_of(row) for row in connection.execute(query.limit(min(max(limit, 0), LARGEST_INTEGER)))]

    def unfinished(self, model: str) -> Job | None:
        with self._database.reading() as connection:
            return oldest_job(connection, UNFINISHED & (jobs.c.model == model))

    def counts(self) -> dict[Status, int]:
        """How many jobs on record have each status, zeros included."""
        with self._database.reading() as connection:
            rows = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status)).all()
        return dict.fromkeys(get_args(Status), 0) | {row[0]: row[1] for row in rows}

    def totals(self) -> list[JobTotal]:
        """Counters of the jobs that have ended. They only grow, even when jobs are pruned."""
        with self._database.reading() as connection:
            return [JobTotal(*row) for row in sorted(connection.execute(select(job_totals)))]

    def cancel(self, id: str) -> Job:
        with self._database.writing() as connection:
            job = get_job(connection, id)
            if job.status in ("succeeded", "failed"):
                raise Conflict(
                    "job_finished",
                    f"Job {id} has already {job.status}, so there is nothing to cancel. "
                    f"GET /jobs/{id} gives its outcome.",
                )
            if job.status != "cancelled":
                end_job(connection, id, "cancelled")
            cancelled = get_job(connection, id)
        self._discard_upload(job)
        return cancelled

    def _discard_upload(self, job: Job) -> None:
        if job.upload is not None:
            self._blobs.discard(job.upload)


def _queued(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()


def _digest(idempotency_key: str) -> str:
    """A key is the client's text, of any length; an index entry is not."""
    return hashlib.sha256(idempotency_key.encode(errors="surrogatepass")).hexdigest()
