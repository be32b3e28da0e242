"""The commands that manage API keys."""

import click

from ridgeserve.cli import output
from ridgeserve.cli.output import Json
from ridgeserve.cli.session import Session, with_session
from ridgeserve.cli.text import local_time


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.option("--role", required=True, type=click.Choice(["predict", "train", "admin"]), help="What the key may do.")
@click.option("--models", "--model", multiple=True, metavar="NAMES", help="Limit it to these models, comma-separated.")
@click.option("--label", default="", help="A reminder of who holds it.")
@with_session
def create(session: Session, role: str, models: tuple[str, ...], label: str) -> None:
    """Print a new key. From the first key on, every request to the service needs one."""
    names = [name.strip() for listed in models for name in listed.split(",")]
    session.answer(session.api.json("POST", "keys", body={"role": role, "models": names, "label": label}), _show_new)


@keys.command("list")
@with_session
def list_(session: Session) -> None:
    """List the keys, without their secrets."""
    session.answer(session.api.json("GET", "keys"), _show_list)


@keys.command()
@click.argument("key_id", metavar="ID")
@with_session
def revoke(session: Session, key_id: str) -> None:
    """Revoke a key, by the id that `keys list` shows."""
    session.answer(session.api.json("DELETE", "keys", key_id), lambda key: output.say(f"Revoked key {key['id']}."))


def _show_new(key: Json) -> None:
    output.say(key["key"])
    click.echo(f"This {key['role']} key has the id {key['id']}. Keep it now: it cannot be shown again.", err=True)


def _show_list(reply: Json) -> None:
    rows = [
        {
            "id": key["id"],
            "role": key["role"],
            "models": ", ".join(key["models"]) or "(all)",
            "label": key["label"],
            "created": local_time(key["created_at"]),
            "revoked": local_time(key["revoked_at"]),
        }
        for key in reply["keys"]
    ]
    if rows:
        output.table(rows)
    else:
        output.say("There are no keys. Make one with `ridgeserve keys create --role admin`.")
