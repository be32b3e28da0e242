"""Flags and environment variables, derived from the fields of Config."""

from collections.abc import Callable, Collection
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from ridgeserve.config import Config

Command = TypeVar("Command", bound=Callable[..., Any])

EVERY = tuple(field.name for field in fields(Config))
# Only `serve` reads these. Kubernetes sets RIDGESERVE_PORT to a URL in every pod beside a service of that name.
LISTENING = (
    *("host", "port", "workers", "threads", "worker_class", "allowed_hosts", "cors_origins"),
    *("client_timeout", "max_connections", "max_requests_per_second"),
)
NOT_LISTENING = tuple(name for name in EVERY if name not in LISTENING)


def config_flags(names: Collection[str], listed: Collection[str] = EVERY) -> Callable[[Command], Command]:
    """Add a flag for each field in `names`; --help shows those that are `listed`."""

    def decorate(command: Command) -> Command:
        for field in reversed(fields(Config)):
            if field.name in names:
                command = _flag(field, hidden=field.name not in listed)(command)
        return command

    return decorate


def take_config(values: dict[str, Any]) -> Config:
    """Remove the fields of Config from a command's arguments."""
    given = {name: value for name in EVERY if (value := values.pop(name, None)) is not None}
    if "home" in given:
        given["home"] = given["home"].expanduser().absolute()
    return Config(**given)


def as_environment(config: Config) -> dict[str, str]:
    """The variables from which a child process reads the same Config."""
    return {_variable(name): str(value) for name in EVERY if (value := getattr(config, name)) is not None}


def _flag(field: Field[Any], hidden: bool) -> Callable[[Command], Command]:
    choices = get_args(field.type) if get_origin(field.type) is Literal else ()
    kind = str if choices else (get_args(field.type) or (field.type,))[0]
    least, most = field.metadata["least"], field.metadata["most"]
    types = {int: click.IntRange(least, most), float: click.FloatRange(least, most), Path: click.Path(path_type=Path)}
    return click.option(
        f"--{field.name.replace('_', '-')}",
        type=click.Choice(choices, case_sensitive=False) if choices else types.get(kind, kind),
        metavar={Path: "DIR", str: "TEXT"}.get(kind, "N"),
        default=None if field.default is MISSING else field.default,
        show_default=True,
        envvar=_variable(field.name),
        show_envvar=True,
        hidden=hidden,
        help=field.metadata["description"],
    )


def _variable(name: str) -> str:
    return f"RIDGESERVE_{name.upper()}"
