"""Immutable numbered versions of named models, and the aliases that point at them."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from ridgeserve_store import tables
from ridgeserve_store.blobs import Blobs
from ridgeserve_store.clock import now
from ridgeserve_store.database import Database
from ridgeserve_store.errors import Conflict
from ridgeserve_store.lookup import NEWEST_ALIAS, aliases_of, find, listing, missing, selects
from ridgeserve_store.records import Blob, Json, ModelEntry, Selector, Version
from ridgeserve_store.tables import aliases, blob_of, blob_values, models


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

    def versions(self, name: str) -> list[Version]:
        query = select(tables.versions).where(tables.versions.c.name == name).order_by("number")
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
            if not rows:
                raise missing(connection, name, None)
            pointers = aliases_of(connection, name)
        return [_version(row, pointers) for row in rows]

    def models(self) -> list[ModelEntry]:
        numbers: dict[str, list[int]] = defaultdict(list)
        pointers: dict[str, dict[str, int]] = defaultdict(dict)
        every_number = select(tables.versions.c.name, tables.versions.c.number).order_by("number")
        serving = select(tables.versions).join_from(models, tables.versions, selects(models.c.name, None))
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
            _remove_alias(connection, name, alias)
            connection.execute(insert(aliases).values(name=name, alias=alias, number=number))

    def delete_alias(self, name: str, alias: str) -> None:
        _refuse_reserved(alias)
        with self._database.changing_catalog() as connection:
            find(connection, name, alias)
            _remove_alias(connection, name, alias)

    def delete(self, name: str, selector: Selector, force: bool) -> list[int]:
        """Delete one version, or with no selector every version, and return their numbers."""
        with self._database.changing_catalog() as connection:
            number = find(connection, name, selector).number
            scope: Json = {"name": name} if selector is None else {"name": name, "number": number}
            pointing = sorted(connection.scalars(select(aliases.c.alias).filter_by(**scope)))
            if pointing and not force:
                raise _in_use(name, scope.get("number"), pointing)
            columns = tables.versions.c["number", "blob_key", "blob_sha256", "blob_size"]
            rows = connection.execute(select(*columns).filter_by(**scope)).all()
            connection.execute(delete(aliases).filter_by(**scope))
            connection.execute(delete(tables.versions).filter_by(**scope))
        for row in rows:
            self._blobs.discard(blob_of(row))
        return sorted(row.number for row in rows)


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
        insert(tables.versions).values(name=name, number=number, created_at=created, info=info, **blob_values(blob))
    )
    return Version(name, number, blob, info, created, ())


def _version(row: Row[Any], pointers: dict[str, int]) -> Version:
    own = tuple(alias for alias, number in pointers.items() if number == row.number)
    return Version(row.name, row.number, blob_of(row), row.info, row.created_at, own)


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
