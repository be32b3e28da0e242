"""A request's settings, which come in the query string, in form fields or beside JSON data."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from flask import Request

from ridgeserve.errors import UnusableError
from ridgeserve.modeling.settings import from_text, parse

Settings = TypeVar("Settings", bound=msgspec.Struct)
Texts = dict[str, list[str]]


def query_texts(request: Request) -> Texts:
    return dict(request.args.lists()) if request.query_string else {}


def query_settings(kind: type[Settings], request: Request) -> Settings:
    return settings_of(kind, query_texts(request), {})


def settings_of(kind: type[Settings], texts: Texts, beside: Mapping[str, Any]) -> Settings:
    return parse(kind, merged(kind, texts, beside)) if texts or beside else _defaults(kind)


def merged(kind: type[msgspec.Struct], texts: Texts, beside: Mapping[str, Any]) -> dict[str, Any]:
    for name in texts:
        if beside.get(name) is not None:
            raise UnusableError("invalid_setting", f"`{name}` is in both the query string and the body. Give it once.")
    return {**beside, **from_text(kind, texts)}


@cache
def _defaults(kind: type[msgspec.Struct]) -> Any:
    return kind()
