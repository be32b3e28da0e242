"""The commands that run a job."""

from typing import Any, BinaryIO

import click

from ridgeserve.cli import views
from ridgeserve.cli.following import run_job
from ridgeserve.cli.output import Json
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.setting_flags import WithSettings


@click.command(cls=WithSettings, settings="Spec")
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@with_session
def train(session: Session, name: str, file: BinaryIO, settings: dict[str, Any]) -> None:
    """Train a new version of the model NAME on the table in FILE.

    FILE may be - for standard input. Give lists with commas: --lambda 0.1,1,10. Ctrl-C cancels the job.
    """
    job = run_job(session, ("models", name, "train"), file.read(), settings)
    session.answer(_reply(session, job), views.model)


@click.command(cls=WithSettings, settings="Spec")
@click.argument("file", type=click.File("rb"))
@with_session
def cv(session: Session, file: BinaryIO, settings: dict[str, Any]) -> None:
    """Cross-validate settings on the table in FILE, and store no model.

    FILE may be - for standard input. Give lists with commas: --lambda 0.1,1,10. Ctrl-C cancels the job.
    """
    job = run_job(session, ("cv",), file.read(), settings)
    session.answer(_reply(session, job), views.cv_report)


def _reply(session: Session, job: Json) -> Json:
    """The route answers with the job, but a reader wants its result."""
    return job if session.as_json else job["result"]
