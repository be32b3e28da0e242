"""Running a job from a command: here with a worker of its own, or at a URL."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import output
from ridgeserve.cli.output import Json
from ridgeserve.cli.session import Session

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload

INTERRUPTED = 130


def run_job(session: Session, path: tuple[str, ...], data: "Upload", settings: dict[str, Any]) -> Json:
    """The job once it has succeeded. Ctrl-C or SIGTERM cancels it."""
    from ridgeserve.client.following import follow, submit
    from ridgeserve.client.progress import progress_bar

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as show:
        show("sending the table", 0)
        job = submit(session.api, path, settings, data)
    # Cancelling comes first: a worker that closes hands its job back to the queue.
    with ExitStack() as workers, _cancelling(session, job["id"]):
        step = None
        if session.local is None:
            output.notes(job)
        else:
            from ridgeserve.worker.parent import Worker

            # If a running service claims the job first, this worker has nothing to do.
            step = workers.enter_context(closing(Worker(session.local, only=job["id"]))).step
        with progress_bar() as show:
            return follow(session.api, job, show, step=step)


@contextmanager
def _cancelling(session: Session, job_id: str) -> Iterator[None]:
    from ridgeserve.client.following import cancel_if_unfinished

    try:
        yield
    except KeyboardInterrupt:
        outcome = "was cancelled" if cancel_if_unfinished(session.api, job_id) else "had already ended"
        click.echo(f"Interrupted: job {job_id} {outcome}.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
