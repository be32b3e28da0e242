"""The commands that look at and change the stored models."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ridgeserve.cli import output, views
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.setting_flags import WithSettings
from ridgeserve.cli.uploads import UploadedFile

if TYPE_CHECKING:
    from ridgeserve.client.files import Upload


@click.command()
@click.argument("ref", required=False)
@click.option("--versions", is_flag=True, help="List every version of the model.")
@click.option("--tag", "tags", multiple=True, help="List only what has this tag.")
@with_session
def models(session: Session, ref: str | None, versions: bool, tags: tuple[str, ...]) -> None:
    """List the models, or show one.

    REF is NAME, NAME@3 or NAME@staging.
    """
    if ref is None and versions:
        raise click.UsageError("--versions needs a model's name.")
    query = {"tag": list(tags)} if tags else None
    if ref is None:
        session.answer(session.api.json("GET", "models", query=query), partial(views.model_list, filtered=bool(tags)))
    elif versions or tags:
        session.answer(session.api.json("GET", "models", ref, "versions", query=query), views.version_list)
    else:
        session.answer(session.api.json("GET", "models", ref), views.model)


@click.command(cls=WithSettings, settings="DiagnosticsOptions")
@click.argument("ref")
@with_session
def diagnostics(session: Session, ref: str, settings: dict[str, Any]) -> None:
    """Show a model's spectrum, noise estimate and linear weights."""
    session.answer(session.api.json("GET", "models", ref, "diagnostics", query=settings), views.diagnostics)


@click.command()
@click.argument("name")
@click.argument("version", type=int)
@click.option("--alias", default="prod", show_default=True, help="The alias to move.")
@with_session
def promote(session: Session, name: str, version: int, alias: str) -> None:
    """Point an alias at a version, to release it or to roll back."""
    reply = session.api.json("PUT", "models", name, "aliases", alias, body={"version": version})
    session.answer(reply, lambda _: output.say(f"{name}@{alias} is now version {version}."))


@click.command()
@click.argument("ref")
@click.option("--force", is_flag=True, help="Delete even what an alias points to.")
@click.option("--alias", help="Delete only this alias of the model, and no version.")
@with_session
def delete(session: Session, ref: str, force: bool, alias: str | None) -> None:
    """Delete a version, a whole model or an alias.

    NAME@3 deletes one version. A bare NAME deletes every version.
    """
    if alias is None:
        reply = session.api.json("DELETE", "models", ref, query={"force": True} if force else None)
    else:
        reply = session.api.json("DELETE", "models", ref, "aliases", alias)
    what = ref if alias is None else f"the alias {alias} of {ref}"
    session.answer(reply, lambda _: output.say(f"Deleted {what}."))


@click.command()
@click.argument("ref")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option("--format", type=click.Choice(["json", "onnx"]), help="By default json, or onnx for a FILE.onnx.")
@with_session
def export(session: Session, ref: str, path: Path | None, format: str | None) -> None:
    """Write a model as JSON or ONNX."""
    from ridgeserve.client.files import export_format

    format = export_format(format, path)
    with output.destination(path, is_text=format == "json") as write, session.api.export(ref, format) as pieces:
        write(pieces)


@click.command("import")
@click.argument("name")
@click.argument("file", type=UploadedFile())
@with_session
def import_(session: Session, name: str, file: "Upload") -> None:
    """Store an exported model as a new version of NAME."""
    session.answer(session.api.json("POST", "models", name, "import", body=file), views.model)
