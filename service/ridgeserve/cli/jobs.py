"""The command that follows and cancels jobs."""

import click

from ridgeserve.cli import views
from ridgeserve.cli.session import Session, with_session


@click.command()
@click.argument("id", required=False)
@click.option("--cancel", is_flag=True, help="Cancel the job.")
@with_session
def jobs(session: Session, id: str | None, cancel: bool) -> None:
    """List the recent jobs, or show or cancel one."""
    if id is None and cancel:
        raise click.UsageError("--cancel needs a job's id.")
    if id is None:
        session.answer(session.api.json("GET", "jobs"), views.job_list)
    else:
        session.answer(session.api.json("DELETE" if cancel else "GET", "jobs", id), views.job)
