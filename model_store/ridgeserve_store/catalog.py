"""Immutable numbered versions of named models, and the aliases that point at them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, ScalarSelect, delete, exists, false, func, insert, select, update

from ridgeserve_store.blobs.base import Blobs
from ridgeserve_store.database.base import Database
from ridgeserve_store.database.tables import (
    BLOB_COLUMNS,
    LARGEST_INTEGER,
    aliases,
    blob_of,
    blob_values,
    evaluations,
    models,
    now,
    table_parts,
    traffic,
    versions,
)
from ridgeserve_store.errors import Conflict, Missing
from ridgeserve_store.jobs.queue import cancel_unfinished
from ridgeserve_store.records import Blob, Json, ModelEntry, Part, Selector, Version

NEWEST_ALIAS = "latest"
SERVING_ALIAS = "prod"
MOST_LISTED = 20

Name = str | ColumnElement[str]


class Catalog:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    def revision(self) -> object | None:
        """Take it before a lookup; the answer holds while it stays equal. None means: do not cache.

        It costs no query, and so shows only the changes made through this home.
        """
        return self._database.revision.current()

    def add(self, name: str, blob: Blob, info: Json) -> Version:
        with self._database.changing_catalog() as connection:
            return add_version(connection, name, blob, info)

    def resolve(self, name: str, selector: Selector) -> Version:
        with self._database.reading() as connection:
            return _version(find(connection, name, selector, with_info=True), aliases_of(connection, name))

    def locate(self, name: str, selector: Selector) -> tuple[int, Blob]:
        with self._database.reading() as connection:
            row = find(connection, name, selector)
        return row.number, blob_of(row)

    def table(self, name: str, number: int) -> list[Part]:
        """Empty if the version's training table is not kept."""
        with self._database.reading() as connection:
            find(connection, name, number)
            return parts_of(connection, name, number)

    def versions(self, name: str) -> list[Version]:
        query = select(versions).where(versions.c.name == name).order_by("number")
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
            if not rows:
                raise missing(connection, name, None)
            pointers = aliases_of(connection, name)
        return [_version(row, pointers) for row in rows]

    def models(self) -> list[ModelEntry]:
        numbers: dict[str, list[int]] = defaultdict(list)
        pointers: dict[str, dict[str, int]] = defaultdict(dict)
        every_number = select(versions.c.name, versions.c.number).order_by("number")
        serving = select(versions).join_from(models, versions, selects(models.c.name, None))
        with self._database.reading() as connection:
            for name, number in connection.execute(every_number):
                numbers[name].append(number)
            for name, alias, number in sorted(connection.execute(select(aliases))):
                pointers[name][alias] = number
            rows = connection.execute(serving).all()
        return [
            ModelEntry(row.name, tuple(numbers[row.name]), pointers[row.name], _version(row, pointers[row.name]))
            for row in sorted(rows, key=lambda row: row.name)
        ]

    def set_alias(self, name: str, alias: str, number: int) -> None:
        _refuse_reserved(alias)
        with self._database.changing_catalog() as connection:
            find(connection, name, number)
            point_alias(connection, name, alias, number)

    def delete_alias(self, name: str, alias: str) -> None:
        _refuse_reserved(alias)
        with self._database.changing_catalog() as connection:
            find(connection, name, alias)
            _remove_alias(connection, name, alias)

    def delete(self, name: str, selector: Selector, force: bool) -> list[int]:
        """Delete one version and return its number; or with no selector all, and cancel the jobs that would add one."""
        with self._database.changing_catalog() as connection:
            cancelled = cancel_unfinished(connection, name) if selector is None else []
            scope: Json = {"name": name}
            if selector is not None:
                scope["number"] = find(connection, name, selector).number
            numbers = sorted(connection.scalars(select(versions.c.number).filter_by(**scope)))
            if not numbers and not cancelled:
                raise missing(connection, name, None)
            pointing = sorted(connection.scalars(select(aliases.c.alias).filter_by(**scope)))
            if pointing and not force:
                raise _in_use(name, scope.get("number"), pointing)
            unused = remove_versions(connection, **scope)
        self._blobs.discard(*unused, *(job.upload for job in cancelled))
        return numbers


def add_version(connection: Connection, name: str, blob: Blob, info: Json) -> Version:
    last = connection.scalar(select(models.c.last_number).filter_by(name=name))
    if last is None:
        number = 1
        connection.execute(insert(models).values(name=name, last_number=number))
    else:
        number = last + 1
        connection.execute(update(models).filter_by(name=name).values(last_number=number))
    created = now(connection)
    connection.execute(
        insert(versions).values(name=name, number=number, created_at=created, info=info, **blob_values(blob))
    )
    return Version(name, number, blob, info, created, ())


def parts_of(connection: Connection, name: str, number: int) -> list[Part]:
    rows = connection.execute(select(table_parts).filter_by(name=name, number=number).order_by("position"))
    return [Part(blob_of(row), row.request) for row in rows]


def remove_versions(connection: Connection, **scope: object) -> list[Blob]:
    """Gives the blobs that nothing uses any more, to be discarded after the commit."""
    artifacts = connection.execute(select(*versions.c[BLOB_COLUMNS]).filter_by(**scope)).all()
    parts = connection.execute(select(*table_parts.c[BLOB_COLUMNS]).filter_by(**scope).distinct()).all()
    for table in (aliases, table_parts, traffic, evaluations, versions):
        connection.execute(delete(table).filter_by(**scope))
    return [*map(blob_of, artifacts), *(blob for blob in map(blob_of, parts) if not is_part(connection, blob))]


def is_part(connection: Connection, blob: Blob) -> bool:
    same = select(table_parts).filter_by(blob_sha256=blob.sha256, blob_key=blob.key)
    return connection.execute(select(exists(same))).scalar_one()


def _version(row: Row[Any], pointers: dict[str, int]) -> Version:
    own = tuple(alias for alias, number in pointers.items() if number == row.number)
    return Version(row.name, row.number, blob_of(row), row.info, row.created_at, own)


def point_alias(connection: Connection, name: str, alias: str, number: int) -> None:
    _remove_alias(connection, name, alias)
    connection.execute(insert(aliases).values(name=name, alias=alias, number=number))


def _remove_alias(connection: Connection, name: str, alias: str) -> None:
    connection.execute(delete(aliases).filter_by(name=name, alias=alias))


def _refuse_reserved(alias: str) -> None:
    if alias == NEWEST_ALIAS:
        raise Conflict(
            "alias_reserved",
            f"The alias {alias!r} always means the newest version, so it cannot be set or deleted. "
            "Use another, such as 'prod' or 'staging'.",
        )


def _in_use(name: str, number: int | None, pointing: list[str]) -> Conflict:
    subject = f"Model {name!r}" if number is None else f"Version {number} of model {name!r}"
    return Conflict(
        "version_in_use",
        f"{subject} is in use as: {listing(pointing)}. Move or delete each such alias first, "
        "or add ?force=true to delete the aliases as well.",
    )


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
