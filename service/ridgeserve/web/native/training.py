"""Routes that start and follow jobs."""

from typing import Annotated

import msgspec
from flask import Request, Response
from msgspec import Meta

from ridgeserve.errors import ForbiddenError, UnusableError
from ridgeserve.operations import jobs
from ridgeserve.operations.jobs import Fault, Job, JobList, Status
from ridgeserve.operations.payloads import Body, Upload, inspect_upload, settings_alone
from ridgeserve.operations.references import checked_name
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import AppendOptions, JobOptions, TrainOptions
from ridgeserve.web.access import scope
from ridgeserve.web.replies import json_reply
from ridgeserve.web.requests import Texts, merged, query_settings, read_table_request, settings_of
from ridgeserve.web.routes import Routes

LONGEST_IDEMPOTENCY_KEY = 200


class Waiting(msgspec.Struct, frozen=True):
    wait: Annotated[float, Meta(ge=0, le=86_400, description="Seconds to wait for the job; 30 by default.")] = 30.0


class JobFilter(msgspec.Struct, frozen=True):
    status: Annotated[Status | None, Meta(description="Only the jobs in this state.")] = None
    model: Annotated[str | None, Meta(description="Only the jobs that train this model.")] = None
    limit: Annotated[int, Meta(ge=1, le=1_000, description="How many of the newest to list; 100 by default.")] = 100


routes = Routes(tag="training")
_SUBMITS = {"takes_table": True, "replies": {200: Job, 202: Job}}


@routes.add("POST", "/models/{name}/train", "train", query=(TrainOptions, Waiting), **_SUBMITS)
def train(service: Service, request: Request, name: str) -> Response:
    """Train a new version. A repeat with the same `Idempotency-Key` header gives the same job."""
    return _run(service, request, checked_name(name))


@routes.add("POST", "/models/{ref}/append", "train", query=(AppendOptions, Waiting), **_SUBMITS)
def append(service: Service, request: Request, ref: str) -> Response:
    """Train a new version on a version's rows and these, with its settings."""
    return _run(service, request, ref, append=True)


@routes.add("POST", "/cv", "train", query=(JobOptions, Waiting), **_SUBMITS)
def cross_validate(service: Service, request: Request) -> Response:
    """Score candidate settings by cross-validation, and store no model."""
    if scope(request):
        raise ForbiddenError(
            "out_of_scope",
            "A key that is limited to models cannot use /cv, whose jobs belong to none. Train with the same settings: "
            "the model holds the report.",
        )
    return _run(service, request, None)


@routes.add("GET", "/jobs", "train", query=(JobFilter,), replies={200: JobList})
def list_jobs(service: Service, request: Request) -> JobList:
    """List the newest jobs."""
    wanted = query_settings(JobFilter, request)
    return jobs.list_jobs(service.store, wanted.limit, wanted.status, wanted.model, scope(request))


@routes.add("GET", "/jobs/{job_id}", "train", replies={200: Job})
def get_job(service: Service, request: Request, job_id: str) -> Job:
    """Show a job, whatever its status."""
    return jobs.get_job(service.store, job_id, scope(request))


@routes.add("DELETE", "/jobs/{job_id}", "train", replies={200: Job})
def cancel_job(service: Service, request: Request, job_id: str) -> Job:
    """Cancel a job."""
    return jobs.cancel_job(service.store, job_id, scope(request))


def _run(service: Service, request: Request, name: str | None, append: bool = False) -> Response:
    body, texts, upload = _read(request)
    wait_texts = {"wait": texts.pop("wait")} if "wait" in texts else {}
    waiting = settings_of(Waiting, wait_texts, {"wait": upload.settings.pop("wait", None)})
    upload = upload._replace(settings=merged(jobs.options_for(name, append), texts, upload.settings))
    job = jobs.submit(
        service.store,
        name,
        body,
        upload,
        idempotency_key=_idempotency_key(request, name),
        max_queued=service.config.max_queued_jobs,
        max_candidates=service.config.max_candidates,
        append=append,
        source_root=service.config.source_root,
    )
    if waiting.wait and service.job_waiters.acquire(blocking=False):
        try:
            job = jobs.wait_for(service.store, job.id, waiting.wait, service.is_stopping)
        finally:
            service.job_waiters.release()
    described = jobs.describe(service.store, job)
    if job.status == "cancelled":
        described.error = Fault("job_cancelled", f"Job {job.id} was cancelled. Submit it again to run it.")
    status = job.error["status"] if job.error else {"succeeded": 200, "cancelled": 409}.get(job.status, 202)
    reply = json_reply(described, status)
    reply.headers["Location"] = f"{request.script_root}/jobs/{job.id}"
    return reply


def _read(request: Request) -> tuple[Body, Texts, Upload]:
    """With a `source`, the body is empty or holds only settings."""
    body, texts = read_table_request(request, may_be_empty="source" in request.args)
    alone = settings_alone(body) if body else {}
    if alone is not None and ("source" in texts or alone.get("source") is not None):
        return b"", texts, Upload("file", alone)
    upload = inspect_upload(body)
    if "source" in texts or upload.settings.get("source") is not None:
        raise UnusableError("invalid_setting", "`source` takes the place of a table in the body. Send one of them.")
    return body, texts, upload


def _idempotency_key(request: Request, name: str | None) -> str | None:
    key = request.headers.get("Idempotency-Key")
    if key and (len(key) > LONGEST_IDEMPOTENCY_KEY or not key.isprintable()):
        message = f"The Idempotency-Key header takes up to {LONGEST_IDEMPOTENCY_KEY} printable characters. Use a UUID."
        raise UnusableError("invalid_setting", message)
    return f"{name or ''}/{key}" if key else None
