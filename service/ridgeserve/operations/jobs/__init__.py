"""Submitting, following and cancelling jobs."""

import hashlib
import shutil
import time
from collections.abc import Callable, Collection
from typing import Any, Literal

import msgspec

from ridgeserve.errors import NotFoundError, UnusableError
from ridgeserve.notes import Note
from ridgeserve.operations.catalog import get_model
from ridgeserve.operations.payloads import Body, Upload
from ridgeserve.operations.references import checked_name
from ridgeserve.operations.sources import locate
from ridgeserve.operations.storage import translated
from ridgeserve.settings.parsing import parse
from ridgeserve.settings.plan import Outline, make_plan
from ridgeserve.settings.spec import MAX_CANDIDATES, AppendOptions, JobOptions, Spec, TrainOptions, parse_spec
from ridgeserve_store import Job as StoredJob
from ridgeserve_store import Store

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

UNFINISHED = ("queued", "running")
QUICKEST_POLL, SLOWEST_POLL = 0.01, 0.1
NO_WORKER = Note(
    "no_worker",
    "No training worker is alive, so this job waits. Start `ridgeserve worker` on the same store, or `ridgeserve "
    "serve` without --no-worker.",
)


class JobProgress(msgspec.Struct):
    stage: str
    fraction: float


class Fault(msgspec.Struct):
    code: str
    message: str


class Job(msgspec.Struct):
    """`result` is the model, or for /cv the report; lists give only its `name` and `version`, or its `best`.


    `queue_position` is 1 for the job that starts next, and null once it has started. `error_status` is the HTTP status
    of a failed job's error. Times are in seconds since 1970.
    """

    id: str
    kind: Literal["train", "cv"]
    model: str | None
    status: Status
    progress: JobProgress
    queue_position: int | None
    result: dict[str, Any] | None
    error: Fault | None
    error_status: int | None
    attempts: int
    created_at: float
    started_at: float | None
    finished_at: float | None
    notes: list[Note]


class JobList(msgspec.Struct):
    jobs: list[Job]


def submit(
    store: Store,
    model: str | None,
    body: Body,
    upload: Upload,
    *,
    idempotency_key: str | None = None,
    max_queued: int | None = None,
    max_candidates: int = MAX_CANDIDATES,
    append: bool = False,
    source_root: str | None = None,
) -> StoredJob:
    """Queue a training job, or with no `model` a cross-validation, unless its settings are already known to fail.

    With `append`, `model` is a reference to the version whose table the rows are added to.
    """
    request: dict[str, Any] = {"form": upload.form}
    settings = msgspec.to_builtins(parse(options_for(model, append), upload.settings))
    request |= {name: settings.pop(name) for name in ("promote", "tags") if name in settings}
    if "source" in settings:
        request["source"] = msgspec.to_builtins(locate(settings.pop("source"), source_root))
    if model is not None and append:
        request["append"], model = model, get_model(store, model).name
    else:
        _check_plan(parse_spec(settings), upload, model and checked_name(model), max_candidates)
    with translated():
        blob = store.blobs.write(
            lambda file: file.write(body) if isinstance(body, bytes) else shutil.copyfileobj(body, file)
        )
        asked = settings | {name: value for name, value in request.items() if name != "form"}
        fingerprint = hashlib.sha256(msgspec.json.encode([blob.sha256, asked])).hexdigest()
        job = store.jobs.submit(
            "cv" if model is None else "train",
            model,
            request | {"settings": settings, "fingerprint": fingerprint},
            blob,
            idempotency_key=idempotency_key,
            max_queued=max_queued,
            # Each must see the version that the one before it made.
            exclusive=append or "promote" in request,
        )
    if job.request.get("fingerprint") != fingerprint:
        raise UnusableError(
            "idempotency_key_reused",
            f"This Idempotency-Key belongs to job {job.id}, which has other data or settings. Send a new key.",
        )
    return job


def options_for(model: str | None, append: bool) -> type[msgspec.Struct]:
    return JobOptions if model is None else AppendOptions if append else TrainOptions


def _check_plan(spec: Spec, upload: Upload, model: str | None, max_candidates: int) -> None:
    plan = make_plan(
        spec, Outline(structured=not upload.lists.isdisjoint({"groups", "time"})), report_only=model is None
    )
    if (candidates := len(plan.shapes) * len(plan.penalties or [0])) > max_candidates:
        raise UnusableError(
            "too_many_candidates",
            f"The lists make {candidates:,} candidates, and the limit is {max_candidates:,}. Shorten them, or raise "
            "--max-candidates.",
        )


def wait_for(store: Store, job_id: str, seconds: float, is_stopping: Callable[[], bool]) -> StoredJob:
    """A service that is stopping waits no more, so that the caller still learns the job's id."""
    started = time.monotonic()
    with translated():
        while (waited := time.monotonic() - started) < seconds and store.jobs.status(job_id) in UNFINISHED:
            if is_stopping():
                break
            time.sleep(min(max(waited / 50, QUICKEST_POLL), SLOWEST_POLL, seconds - waited))
        return store.jobs.get(job_id)


def get_job(store: Store, job_id: str, scope: Collection[str] = ()) -> Job:
    """Here and below, a `scope` that names models hides every job but theirs."""
    with translated():
        job = store.jobs.get(job_id)
    if scope and job.model not in scope:
        raise NotFoundError("job_not_found", f"This key's models have no job {job_id!r}. GET /jobs lists their jobs.")
    return describe(store, job)


def cancel_job(store: Store, job_id: str, scope: Collection[str] = ()) -> Job:
    if scope:
        get_job(store, job_id, scope)
    with translated():
        return describe(store, store.jobs.cancel(job_id))


def list_jobs(store: Store, limit: int, status: str | None, model: str | None, scope: Collection[str] = ()) -> JobList:
    model = model and checked_name(model)
    names = [name for name in scope if model in (None, name)] if scope else [model]
    with translated():
        found = [job for name in names for job in store.jobs.recent(limit, status, name)]
    if len(names) > 1:
        found = sorted(found, key=lambda job: job.created_at, reverse=True)[:limit]
    jobs = _described(store, found)
    for job in jobs:
        job.result = job.result and {key: job.result[key] for key in ("name", "version", "best") if key in job.result}
    return JobList(jobs)


def describe(store: Store, job: StoredJob) -> Job:
    return _described(store, [job])[0]


def _described(store: Store, jobs: list[StoredJob]) -> list[Job]:
    with translated():
        waiting = any(job.status == "queued" for job in jobs)
        positions = {id: position for position, id in enumerate(store.jobs.queued() if waiting else [], 1)}
        stranded = waiting and not store.jobs.live_workers()
    return [_job(job, positions.get(job.id, 1) if job.status == "queued" else None, stranded) for job in jobs]


def _job(job: StoredJob, position: int | None, stranded: bool) -> Job:
    return Job(
        id=job.id,
        kind="cv" if job.model is None else "train",
        model=job.model,
        status=job.status,
        progress=JobProgress(job.stage, job.fraction),
        queue_position=position,
        result=job.result,
        error=Fault(job.error["code"], job.error["message"]) if job.error else None,
        error_status=job.error["status"] if job.error else None,
        attempts=job.attempts,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
        notes=[NO_WORKER] if stranded and position else [],
    )
