"""Model names, aliases, and references to a version."""

import re
from typing import NamedTuple

from ridgeserve.errors import NotFoundError, UnusableError
from ridgeserve.tables.wording import quoted

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_RULE = "Use up to 100 letters (a to z), digits, '.', '-' and '_', starting with a letter or digit."


class Reference(NamedTuple):
    """`selector` is a version, an alias, or None for the version that serves."""

    name: str
    selector: int | str | None


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UnusableError("invalid_name", f"{quoted(name)} cannot be a model's name. {_RULE}")
    return name


def checked_alias(alias: str) -> str:
    if not _NAME.fullmatch(alias) or alias.isdigit():
        raise UnusableError("invalid_name", f"{quoted(alias)} cannot be an alias, nor can digits alone. {_RULE}")
    return alias


def parse_reference(text: str) -> Reference:
    name, at, selector = text.partition("@")
    if not _NAME.fullmatch(name) or (at and not _NAME.fullmatch(selector)):
        raise NotFoundError(
            "model_not_found",
            f"No model can be called {quoted(text)}. Write name, name@3 or name@staging; GET /models lists them.",
        )
    return Reference(name, int(selector) if selector.isdigit() else selector or None)
