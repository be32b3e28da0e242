"""Which version a name and a selector mean, and what to say when there is none."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, ScalarSelect, false, func, select

from ridgeserve_store.errors import Missing
from ridgeserve_store.records import Selector
from ridgeserve_store.tables import LARGEST_INTEGER, aliases, versions

NEWEST_ALIAS = "latest"
SERVING_ALIAS = "prod"
MOST_LISTED = 20

Name = str | ColumnElement[str]


def selects(name: Name, selector: Selector) -> ColumnElement[bool]:
    """The condition that holds for the one selected row of `versions`."""
    number: int | ColumnElement[Any]
    if selector is None:
        number = func.coalesce(_aliased(name, SERVING_ALIAS), _newest(name))
    elif isinstance(selector, str):
        number = _newest(name) if selector == NEWEST_ALIAS else _aliased(name, selector)
    elif 0 < selector <= LARGEST_INTEGER:
        number = selector
    else:
        return false()
    return (versions.c.name == name) & (versions.c.number == number)


def find(connection: Connection, name: str, selector: Selector, *, with_info: bool = False) -> Row[Any]:
    columns = [column for column in versions.c if with_info or column is not versions.c.info]
    row = connection.execute(select(*columns).where(selects(name, selector))).first()
    if row is None:
        raise missing(connection, name, selector)
    return row


def aliases_of(connection: Connection, name: str) -> dict[str, int]:
    rows = connection.execute(select(aliases.c.alias, aliases.c.number).where(aliases.c.name == name))
    return dict(sorted((row.alias, row.number) for row in rows))


def missing(connection: Connection, name: str, selector: Selector) -> Missing:
    numbers = sorted(connection.scalars(select(versions.c.number).where(versions.c.name == name)))
    if not numbers:
        return Missing(
            "model_not_found",
            f"There is no model named {name!r}. GET /models lists the models, "
            "and POST /models/{name}/train makes one.",
        )
    if isinstance(selector, str):
        known = [*aliases_of(connection, name), NEWEST_ALIAS]
        return Missing(
            "alias_not_found",
            f"Model {name!r} has no alias {selector!r}. Its aliases are: {listing(known)}. "
            "PUT /models/{name}/aliases/{alias} sets one.",
        )
    return Missing(
        "version_not_found",
        f"Model {name!r} has no version {selector}. Its versions are: {listing(numbers)}.",
    )


def listing(items: Sequence[object]) -> str:
    shown = ", ".join(map(str, items[-MOST_LISTED:]))
    hidden = len(items) - MOST_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def _newest(name: Name) -> ScalarSelect[Any]:
    own = versions.alias()
    return select(func.max(own.c.number)).where(own.c.name == name).scalar_subquery()


def _aliased(name: Name, alias: str) -> ScalarSelect[Any]:
    return select(aliases.c.number).where(aliases.c.name == name, aliases.c.alias == alias).scalar_subquery()
