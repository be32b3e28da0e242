"""The commands that send rows to a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import output, views
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.setting_flags import WithSettings
from ridgeserve.cli.uploads import UploadedFile

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload


@click.command(cls=WithSettings, settings="PredictOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile())
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@with_session
def predict(session: Session, ref: str, file: "Upload", path: Path | None, settings: dict[str, Any]) -> None:
    """Predict the rows in FILE, as CSV.

    REF is NAME, NAME@3 or NAME@staging. FILE may be - for standard input.
    """
    _write_rows(session, ref, "predict", file, path, settings)


@click.command(cls=WithSettings, settings="ForecastOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile(), required=False)
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@with_session
def forecast(session: Session, ref: str, file: "Upload | None", path: Path | None, settings: dict[str, Any]) -> None:
    """Forecast the next steps, as CSV.

    REF must be trained with --time and --horizon. FILE has the future values of any other columns.
    """
    _write_rows(session, ref, "forecast", file, path, settings)


@click.command(cls=WithSettings, settings="RecordingOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile())
@with_session
def evaluate(session: Session, ref: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Measure a model's error on rows whose target is known."""
    session.answer(session.api.json("POST", "models", ref, "evaluate", query=settings, body=file), views.figures)


@click.command(cls=WithSettings, settings="CompareOptions")
@click.argument("name")
@click.argument("file", type=UploadedFile())
@with_session
def compare(session: Session, name: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Score versions of a model on the same rows."""
    session.answer(session.api.json("POST", "models", name, "compare", query=settings, body=file), views.comparison)


@click.command(cls=WithSettings, settings="ExplainOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile())
@with_session
def explain(session: Session, ref: str, file: "Upload", settings: dict[str, Any]) -> None:
    """Show the features and training rows behind each prediction."""
    reply = session.api.json("POST", "models", ref, "explain", query=settings, body=file)
    session.answer(reply, views.explanations)


@click.command(cls=WithSettings, settings="SuggestOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile(), required=False)
@with_session
def suggest(session: Session, ref: str, file: "Upload | None", settings: dict[str, Any]) -> None:
    """Show the rows to try next: from the candidates in FILE, or else within ranges.

    Give --ranges once for each column: --ranges heat=150,220 --ranges flour=rye,wheat.
    """
    given = (text.rpartition("=") for text in settings.pop("ranges", ()))
    ranges = {name: values.split(",") for name, _, values in given}
    if "" in ranges or (ranges and file is not None):
        raise click.UsageError("Give either FILE, or --ranges as COLUMN=VALUES.")
    body = {"ranges": ranges} if file is None else file
    session.answer(session.api.json("POST", "models", ref, "suggest", query=settings, body=body), views.suggestions)


def _write_rows(
    session: Session, ref: str, route: str, file: "Upload | None", path: Path | None, settings: dict[str, Any]
) -> None:
    accept = "application/json" if session.as_json else "text/csv"
    with (
        output.destination(path) as write,
        session.api.stream("POST", "models", ref, route, query=settings, body=file, accept=accept) as pieces,
    ):
        write(pieces)
