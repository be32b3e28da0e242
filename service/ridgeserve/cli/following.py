"""Running a job from a command: here with a worker of its own, or at a URL."""

import signal
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import output
from ridgeserve.cli.output import Json
from ridgeserve.cli.session import Session
from ridgeserve.config import Config
from ridgeserve.worker.lifetime import StopRequest

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload

INTERRUPTED = 130


def run_job(session: Session, path: tuple[str, ...], data: "Upload | None", settings: dict[str, Any]) -> Json:
    """The job once it has succeeded. Ctrl-C or SIGTERM cancels it."""
    if session.local is not None:
        return _run_here(session, session.local, path, data, settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    job = _submit(session, path, data, settings)
    output.notes(job)
    return _follow(session, job, None)


def _run_here(
    session: Session, config: Config, path: tuple[str, ...], data: "Upload | None", settings: dict[str, Any]
) -> Json:
    """If a running service claims the job first, this worker has nothing to do."""
    from ridgeserve.worker.parent import Worker

    # A flag, because Python drops an interrupt that lands inside a fork.
    stop = StopRequest()
    job = _submit(session, path, data, settings)
    with closing(Worker(config, only=job["id"])) as worker:

        def step() -> None:
            if stop.made:
                raise KeyboardInterrupt
            worker.step()

        return _follow(session, job, step)


def _submit(session: Session, path: tuple[str, ...], data: "Upload | None", settings: dict[str, Any]) -> Json:
    from ridgeserve.client.following import submit
    from ridgeserve.client.progress import progress_bar

    with progress_bar() as show:
        show("sending the table", 0)
        return submit(session.api, path, settings, data)


def _follow(session: Session, job: Json, step: Callable[[], None] | None) -> Json:
    from ridgeserve.client.following import cancel_if_unfinished, follow
    from ridgeserve.client.progress import progress_bar

    try:
        with progress_bar() as show:
            return follow(session.api, job, show, step=step)
    except KeyboardInterrupt:
        outcome = "was cancelled" if cancel_if_unfinished(session.api, job["id"]) else "had already ended"
        click.echo(f"Interrupted: job {job['id']} {outcome}.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
