"""The submitter's side of the durable queue: adding, following and cancelling jobs."""

import hashlib
import uuid
from dataclasses import fields
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, insert, select, update

from ridgeserve_store.blobs.base import Blobs
from ridgeserve_store.database.base import Database
from ridgeserve_store.database.tables import LARGEST_INTEGER, NOW, blob_of, blob_values, job_totals, jobs, now, workers
from ridgeserve_store.errors import Conflict, Missing, QueueFull
from ridgeserve_store.records import Blob, Job, JobTotal, Json, Status

NO_LEASE = {"lease_token": None, "lease_until": None}
WAITING = {"status": "queued", "stage": "queued", "fraction": 0.0, "started_at": None, **NO_LEASE}
UNFINISHED = (jobs.c.status == "queued") | (jobs.c.status == "running")
# Polled, so built once: building a statement costs more than running it.
STATUS = select(jobs.c.status).where(jobs.c.id == bindparam("id"))


class Queue:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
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
        exclusive: bool = False,
    ) -> Job:
        """Queue a job, which owns `upload` and deletes it when it ends.

        A key that was used before gives that earlier job instead. Then, or if the queue is full, `upload` is deleted.
        A model's `exclusive` jobs run one at a time.
        """
        digest = None if idempotency_key is None else _digest(idempotency_key)
        given = {"kind": kind, "model": model, "request": request, "idempotency_digest": digest, "exclusive": exclusive}
        with self._database.writing() as connection:
            job = None if digest is None else oldest_job(connection, jobs.c.idempotency_digest == digest)
            if job is None and (max_queued is None or _queued(connection) < max_queued):
                job_id = uuid.uuid4().hex
                connection.execute(
                    insert(jobs).values(
                        id=job_id, attempts=0, created_at=NOW, **given, **blob_values(upload), **WAITING
                    )
                )
                job = get_job(connection, job_id)
        if job is None or job.upload != upload:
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

    def queued(self) -> list[str]:
        """The ids of the jobs that wait, the next one first."""
        with self._database.reading() as connection:
            return list(connection.scalars(select(jobs.c.id).filter_by(status="queued").order_by("position")))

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
        self._blobs.discard(job.upload)
        return cancelled

    def live_workers(self) -> int:
        query = select(func.count()).where(workers.c.alive_until > NOW)
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()


def _queued(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()


def _digest(idempotency_key: str) -> str:
    """A key is the client's text, of any length; an index entry is not."""
    return hashlib.sha256(idempotency_key.encode(errors="surrogatepass")).hexdigest()


def get_job(connection: Connection, job_id: str) -> Job:
    job = oldest_job(connection, jobs.c.id == job_id)
    if job is None:
        raise no_such_job(job_id)
    return job


def oldest_job(connection: Connection, condition: ColumnElement[bool]) -> Job | None:
    row = connection.execute(select(jobs).where(condition).order_by(jobs.c.position).limit(1)).first()
    return None if row is None else job_of(row)


def set_job(connection: Connection, job_id: str, **values: Any) -> None:
    connection.execute(update(jobs).filter_by(id=job_id).values(**values))


def end_job(connection: Connection, job_id: str, status: Status, **outcome: Any) -> None:
    kind, started = connection.execute(select(jobs.c.kind, jobs.c.started_at).filter_by(id=job_id)).one()
    finished = now(connection)
    ending = {"status": status, "stage": status, "finished_at": finished}
    set_job(connection, job_id, **ending, **NO_LEASE, **blob_values(None), **outcome)
    _count(connection, kind, status, 0.0 if started is None else max(finished - started, 0.0))


def cancel_unfinished(connection: Connection, model: str) -> list[Job]:
    """Gives the jobs as they were."""
    found = [job_of(row) for row in connection.execute(select(jobs).where(UNFINISHED, jobs.c.model == model))]
    for job in found:
        end_job(connection, job.id, "cancelled")
    return found


def job_of(row: Row[Any]) -> Job:
    stored = {field.name: getattr(row, field.name) for field in fields(Job) if field.name != "upload"}
    return Job(upload=blob_of(row) if row.blob_key else None, **stored)


def no_such_job(job_id: str) -> Missing:
    return Missing("job_not_found", f"There is no job {job_id!r}. GET /jobs lists the recent jobs.")


def _count(connection: Connection, kind: str, status: Status, seconds: float) -> None:
    more = {"count": job_totals.c["count"] + 1, "seconds": job_totals.c.seconds + seconds}
    if not connection.execute(update(job_totals).filter_by(kind=kind, status=status).values(**more)).rowcount:
        connection.execute(insert(job_totals).values(kind=kind, status=status, count=1, seconds=seconds))
