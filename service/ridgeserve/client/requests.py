"""A call's data and settings, as a request's query string and body."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import isfinite
from typing import Any

from ridgeserve.client.connection import Body, Json, Query
from ridgeserve.client.files import is_file, uploading
from ridgeserve.errors import UnusableError

_MAY_BE_EMPTY = ("features", "ignore", "categorical", "missing", "keep", "tags")


@contextmanager
def table_request(data: Any, y: Any, settings: Json, *, trains: bool = False) -> Iterator[tuple[Query, Body]]:
    settings = _spelt_for_service(settings, y)
    y = None if isinstance(y, str) else y
    if data is None and settings.get("source") is not None:
        data, settings = {}, settings | {"source": str(settings["source"])}
    elif is_file(data):
        for name, value in {
            "target": y,
            **{name: settings.get(name) for name in ("weights", "groups", "time")},
        }.items():
            if not isinstance(value, str | None):
                raise UnusableError("invalid_setting", f"With a file, give `{name}` as the name of one of its columns.")
    else:
        from ridgeserve.client.payloads import payload  # NumPy and Arrow load only for data in memory

        data, settings = payload(data, y, settings, trains=trains)
    values = {name: plain_setting(value) for name, value in settings.items() if value is not None}
    if isinstance(data, dict):
        for name in values.keys() & {"X", "rows"}:
            raise UnusableError("unknown_setting", f"There is no setting `{name}`. Give the data as `data`.")
        yield {}, values | data
    else:
        with uploading(data) as upload:
            yield _as_query(values), upload


def _spelt_for_service(settings: Json, y: Any) -> Json:
    """`lambda` is a keyword in Python, and a name in the place of `y` is the target's."""
    spelt = dict(settings)
    aliases = {"lambda": ("penalty", spelt.pop("penalty", None)), "target": ("y", y if isinstance(y, str) else None)}
    for name, (alias, value) in aliases.items():
        if value is not None and spelt.get(name) is not None:
            raise UnusableError("invalid_setting", f"{alias} and {name} are the same setting. Give one of them.")
        if value is not None:
            spelt[name] = value
    return spelt


def plain_setting(value: Any) -> Any:
    """NumPy's values become Python's. NaN becomes a word, since JSON's null would pass for a setting left out."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): plain_setting(each) for name, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(plain_setting, value))
    is_json = isinstance(value, str | int | None) or (isinstance(value, float) and isfinite(value))
    return value if is_json else str(value)


def _as_query(values: Json) -> Query:
    """An empty list would vanish from a query string, and so mean the default."""
    return {name: "" if value == [] and name not in _MAY_BE_EMPTY else value for name, value in values.items()}
