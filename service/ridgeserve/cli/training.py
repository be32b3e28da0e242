"""The commands that run a job."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import views
from ridgeserve.cli.following import run_job
from ridgeserve.cli.output import Json
from ridgeserve.cli.plot import plotting
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.setting_flags import WithSettings
from ridgeserve.cli.uploads import UploadedFile

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload


@click.command(cls=WithSettings, settings="TrainOptions")
@click.argument("name")
@click.argument("file", type=UploadedFile())
@with_session
def train(session: Session, name: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Train a new version of the model NAME on the table in FILE.

    FILE may be - for standard input. Give lists with commas: --lambda 0.1,1,10. Ctrl-C cancels the job.
    --scheduler ADDRESS spreads the fit over a Dask cluster.
    """
    job = run_job(session, ("models", name, "train"), file, settings)
    session.answer(_reply(session, job), views.model)


@click.command(cls=WithSettings, settings="AppendOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile())
@with_session
def append(session: Session, ref: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Train a new version on a version's rows and those in FILE."""
    job = run_job(session, ("models", ref, "append"), file, settings)
    session.answer(_reply(session, job), views.model)


@click.command(cls=WithSettings, settings="Spec")
@click.argument("file", type=UploadedFile())
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the CV curve: a .png, .svg or .pdf."
)
@with_session
def cv(session: Session, file: "Upload", plot: Path | None, settings: dict[str, Any]) -> None:
    """Cross-validate settings on the table in FILE.

    No model is stored. FILE may be - for standard input. Give lists with commas: --lambda 0.1,1,10.
    """
    with plotting(plot) as draw:
        job = run_job(session, ("cv",), file, settings)
        draw(job["result"])
    session.answer(_reply(session, job), views.cv_report)


def _reply(session: Session, job: Json) -> Json:
    """The route answers with the job, but a reader wants its result."""
    return job if session.as_json else job["result"]
