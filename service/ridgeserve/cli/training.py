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

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".xlsx", ".gz")


@click.command(cls=WithSettings, settings="TrainOptions")
@click.argument("name")
@click.argument("file", type=click.Path(allow_dash=True), required=False)
@with_session
def train(session: Session, name: str, file: str | None, settings: dict[str, Any]) -> None:
    """Train a new version of the model NAME on the table in FILE.

    FILE may be a folder, an s3:// prefix, or - for standard input. Give lists with commas: --lambda 0.1,1,10.
    Ctrl-C cancels the job. --scheduler ADDRESS spreads the fit over a Dask cluster.
    """
    job = run_job(session, ("models", name, "train"), *_table(session, file, settings))
    session.answer(_reply(session, job), views.model)


@click.command(cls=WithSettings, settings="AppendOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile())
@with_session
def append(session: Session, ref: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Train a new version on a version's rows and those in FILE."""
    job = run_job(session, ("models", ref, "append"), file, settings)
    session.answer(_reply(session, job), views.model)


@click.command(cls=WithSettings, settings="JobOptions")
@click.argument("file", type=click.Path(allow_dash=True), required=False)
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the CV curve: a .png, .svg or .pdf."
)
@with_session
def cv(session: Session, file: str | None, plot: Path | None, settings: dict[str, Any]) -> None:
    """Cross-validate settings on the table in FILE.

    No model is stored. FILE may be - for standard input. Give lists with commas: --lambda 0.1,1,10.
    """
    table = _table(session, file, settings)
    with plotting(plot) as draw:
        job = run_job(session, ("cv",), *table)
        draw(job["result"])
    session.answer(_reply(session, job), views.cv_report)


def _table(session: Session, file: str | None, settings: dict[str, Any]) -> tuple["Upload | None", dict[str, Any]]:
    """What cannot be sent as a body is read where it lies, as the job's `source`."""
    context = click.get_current_context()
    argument = next(param for param in context.command.params if param.name == "file")
    if file is None:
        if "source" not in settings:
            raise click.MissingParameter(ctx=context, param=argument)
        return None, settings
    if "source" in settings:
        raise click.UsageError("--source takes the place of FILE. Give one of them.")
    path = Path(file)
    for other in sorted(path.glob("[!._]*.*")) if path.is_dir() else ():
        if other.is_file() and other.suffix.lower() not in TABLE_SUFFIXES:
            message = f"{file} is a directory with files such as {other.name}. If all are tables, give it as --source."
            raise click.BadParameter(message, context, argument)
    is_long = session.local and path.is_file() and path.stat().st_size > session.local.max_body_mb * 2**20
    if is_long or file.startswith("s3://") or path.is_dir():
        return None, settings | {"source": file}
    return UploadedFile().convert(file, argument, context), settings


def _reply(session: Session, job: Json) -> Json:
    """The route answers with the job, but a reader wants its result."""
    return job if session.as_json else job["result"]
