"""Reading and changing one job, inside the caller's transaction."""

from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from ridgeserve_store.clock import now
from ridgeserve_store.errors import Missing
from ridgeserve_store.records import Job, Status
from ridgeserve_store.tables import blob_of, blob_values, job_totals, jobs

NO_LEASE = {"lease_token": None, "lease_until": None}
WAITING = {"status": "queued", "stage": "queued", "fraction": 0.0, "started_at": None, **NO_LEASE}
UNFINISHED = (jobs.c.status == "queued") | (jobs.c.status == "running")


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


def job_of(row: Row[Any]) -> Job:
    stored = {field.name: getattr(row, field.name) for field in fields(Job) if field.name != "upload"}
    return Job(upload=blob_of(row) if row.blob_key else None, **stored)


def no_such_job(job_id: str) -> Missing:
    return Missing("job_not_found", f"There is no job {job_id!r}. GET /jobs lists the recent jobs.")


def _count(connection: Connection, kind: str, status: Status, seconds: float) -> None:
    more = {"count": job_totals.c["count"] + 1, "seconds": job_totals.c.seconds + seconds}
    if not connection.execute(update(job_totals).filter_by(kind=kind, status=status).values(**more)).rowcount:
        connection.execute(insert(job_totals).values(kind=kind, status=status, count=1, seconds=seconds))
