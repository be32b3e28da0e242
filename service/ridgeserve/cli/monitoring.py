"""The commands that tell whether a model has gone stale."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import views
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.setting_flags import WithSettings
from ridgeserve.cli.uploads import UploadedFile

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload


@click.command(cls=WithSettings, settings="RowOptions")
@click.argument("ref")
@click.argument("file", type=UploadedFile(), required=False)
@click.option("--since", type=click.DateTime(), help="Without FILE, only the traffic from this local time on.")
@with_session
def drift(session: Session, ref: str, file: "Upload | None", since: datetime | None, settings: dict[str, Any]) -> None:
    """Test the rows in FILE, or else those that were predicted, against the training rows."""
    query = settings | ({"since": since.timestamp()} if since else {})
    reply = session.api.json("GET" if file is None else "POST", "models", ref, "drift", query=query, body=file)
    session.answer(reply, views.drift)


@click.command()
@click.argument("ref")
@with_session
def evaluations(session: Session, ref: str) -> None:
    """List what `evaluate --record` has measured over time."""
    session.answer(session.api.json("GET", "models", ref, "evaluations"), views.evaluations)
