"""Starting a job exactly once, and waiting for it."""

import math
import time
import uuid
from collections.abc import Callable

from ridgeserve.client.connection import Body, Connection, Json, Query
from ridgeserve.client.progress import Progress
from ridgeserve.errors import ConflictError, RequestTimeoutError, TooBusyError, UnavailableError, error_for

QUICKEST_POLL, SLOWEST_POLL = 0.02, 0.5
# A job outlives a restart of the service, so whoever follows it does too.
OUTAGE_SECONDS = 60


def submit(
    api: Connection, path: tuple[str, ...], query: Query, body: Body, idempotency_key: str | None = None
) -> Json:
    """Every retry carries the same key, and so gets the same job."""
    return api.json("POST", *path, query={**query, "wait": 0}, body=body, once=idempotency_key or uuid.uuid4().hex)


def follow(
    api: Connection, job: Json, show: Progress, *, step: Callable[[], None] | None = None, timeout: float | None = None
) -> Json:
    """The job once it has succeeded; any other end is raised. `step` takes the place of the pause between looks."""
    started = heard_at = time.monotonic()
    while job["status"] in ("queued", "running"):
        show(_stage(job), job["progress"]["fraction"])
        waited = time.monotonic() - started
        if waited >= (math.inf if timeout is None else timeout):
            notes = "".join(f" {note['message']}" for note in job["notes"])
            message = f"Job {job['id']} is still {job['status']} after {timeout:g} s. Wait again, or cancel it.{notes}"
            raise RequestTimeoutError("job_unfinished", message)
        if step is None:
            time.sleep(min(max(waited / 20, QUICKEST_POLL), SLOWEST_POLL))
        else:
            step()
        try:
            job, heard_at = api.json("GET", "jobs", job["id"]), time.monotonic()
        except (UnavailableError, RequestTimeoutError, TooBusyError) as error:
            pause = error.retry_after if isinstance(error, TooBusyError) else 0
            if time.monotonic() + pause - heard_at > OUTAGE_SECONDS:
                error.message += f" Job {job['id']} may still finish."
                raise
            time.sleep(pause)
    if job["status"] == "failed":
        raise error_for(job["error_status"], job["error"]["code"], job["error"]["message"])
    if job["status"] == "cancelled":
        raise ConflictError("job_cancelled", f"Job {job['id']} was cancelled.")
    return job


def _stage(job: Json) -> str:
    if any(note["code"] == "no_worker" for note in job["notes"]):
        return "waiting for a training worker"
    ahead = (job.get("queue_position") or 1) - 1
    return f"queued behind {ahead}" if ahead else job["progress"]["stage"]


def cancel_if_unfinished(api: Connection, job_id: str) -> bool:
    try:
        api.json("DELETE", "jobs", job_id)
    except ConflictError:
        return False
    return True
