"""Submitting a job and waiting for it, with a progress bar."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import output
from ridgeserve.cli.output import Json
from ridgeserve.cli.session import Session
from ridgeserve.errors import ConflictError, RidgeserveError, UnavailableError

if TYPE_CHECKING:
    from ridgeserve.client import Connection

POLL_SECONDS = 0.1
# A job outlives a restart of the service, so the command that follows it does too.
OUTAGE_SECONDS = 30
INTERRUPTED = 130


def run_job(session: Session, path: tuple[str, ...], data: bytes, settings: dict[str, Any]) -> Json:
    """The job once it has succeeded. Ctrl-C or SIGTERM cancels it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    job = session.api.json("POST", *path, query={**settings, "wait": 0}, body=data)
    with _helping(session, job["id"]) as step, _cancelling(session.api, job["id"]):
        return follow(session.api, job, step, show_notes=session.local is None)


def follow(api: "Connection", job: Json, step: Callable[[], None], show_notes: bool = False) -> Json:
    """Call `step`, which should take a moment, until the job has ended. Anything but success is raised."""
    if show_notes:
        output.notes(job)
    with output.progress_bar() as draw:
        while job["status"] in ("queued", "running"):
            draw(job["progress"]["stage"], job["progress"]["fraction"])
            job = _next_state(api, job["id"], step)
    if job["status"] == "failed":
        raise RidgeserveError(job["error"]["code"], job["error"]["message"])
    if job["status"] == "cancelled":
        raise ConflictError("job_cancelled", f"Job {job['id']} was cancelled.")
    return job


def _next_state(api: "Connection", job_id: str, step: Callable[[], None]) -> Json:
    give_up_at = time.monotonic() + OUTAGE_SECONDS
    while True:
        step()
        try:
            return api.json("GET", "jobs", job_id)
        except UnavailableError as error:
            if time.monotonic() > give_up_at:
                message = f"{error.message} The job may still finish: see `ridgeserve jobs {job_id}`."
                raise UnavailableError(error.code, message) from error


@contextmanager
def _helping(session: Session, job_id: str) -> Iterator[Callable[[], None]]:
    """Locally, a worker for this one job. If a running service claims the job first, it has nothing to do."""
    if session.local is None:
        yield lambda: time.sleep(POLL_SECONDS)
        return
    from ridgeserve.worker.parent import Worker

    with closing(Worker(session.local, only=job_id)) as worker:
        yield worker.step


@contextmanager
def _cancelling(api: "Connection", job_id: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        outcome = "had already ended"
        with suppress(ConflictError):
            api.json("DELETE", "jobs", job_id)
            outcome = "was cancelled"
        click.echo(f"Interrupted: job {job_id} {outcome}.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
