"""Where a command's requests go, and how it answers. With or without --url, they reach the same routes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ridgeserve.cli import output
from ridgeserve.cli.config_flags import NOT_LISTENING, config_flags, take_config
from ridgeserve.cli.output import Json
from ridgeserve.config import ANY_SOURCE, Config

if TYPE_CHECKING:
    from ridgeserve.client.connection import Connection


@dataclass(frozen=True)
class Session:
    """`local` is None when the requests go to a URL."""

    api: "Connection"
    local: Config | None
    as_json: bool

    def answer(self, reply: Json, view: Callable[[Json], object]) -> None:
        if self.as_json:
            output.write_json(reply)
        else:
            view(reply)
            output.notes(reply)


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Add --home, --url, --key and --json to a command, and pass it a Session in their place."""

    @click.option("--json", "as_json", is_flag=True, help="Print the route's JSON, and nothing else.")
    @config_flags(NOT_LISTENING, listed=["home"])
    @click.option("--url", envvar="RIDGESERVE_URL", show_envvar=True, help="Use the service at this URL.")
    @click.option("--key", envvar="RIDGESERVE_KEY", show_envvar=True, help="The API key to send with --url.")
    @functools.wraps(command)
    def run(url: str | None, key: str | None, as_json: bool, **arguments: Any) -> None:
        from ridgeserve.client.connection import Connection

        config = take_config(arguments)
        if _goes_to_url(url):
            session = Session(Connection.to_url(url or "", key), None, as_json)
        else:
            from ridgeserve.web.app import create_app

            session = Session(
                Connection.to_app(create_app(replace(config, source_root=ANY_SOURCE), trusted=True)), config, as_json
            )
        click.get_current_context().call_on_close(session.api.close)
        command(session, **arguments)

    return run


def _goes_to_url(url: str | None) -> bool:
    """A flag beats the environment, so `--home DIR` never reaches the service in RIDGESERVE_URL."""
    context = click.get_current_context()
    typed = {name for name in context.params if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    local = sorted(f"--{name.replace('_', '-')}" for name in typed.intersection(NOT_LISTENING))
    if local and "url" in typed:
        raise click.UsageError(f"{local[0]} is for the local store and --url is for a service. Give one of them.")
    if "key" in typed and (url is None or local):
        raise click.UsageError("--key is sent to a service, so it needs --url.")
    return url is not None and not local
