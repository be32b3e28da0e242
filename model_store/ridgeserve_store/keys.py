"""API keys, by digest. A revoked key stays on record, so that it cannot be added again."""

import secrets
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from ridgeserve_store.database.base import Database
from ridgeserve_store.database.tables import NOW, keys
from ridgeserve_store.errors import Missing
from ridgeserve_store.records import Key

ID_BYTES = 6


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, digest: str, role: str, models: tuple[str, ...], label: str) -> Key:
        """A digest that is already stored gives the stored key, unchanged."""
        given = {"digest": digest, "role": role, "models": list(models), "label": label}
        with self._database.changing_catalog() as connection:
            if connection.scalar(select(keys.c.id).filter_by(digest=digest)) is None:
                connection.execute(insert(keys).values(id=secrets.token_hex(ID_BYTES), created_at=NOW, **given))
            return _get(connection, digest=digest)

    def all(self) -> list[Key]:
        """Oldest first, revoked ones too."""
        with self._database.reading() as connection:
            return [_key(row) for row in connection.execute(select(keys).order_by("created_at", "id"))]

    def revoke(self, id: str) -> Key:
        with self._database.changing_catalog() as connection:
            if connection.scalar(select(keys.c.id).filter_by(id=id)) is None:
                raise Missing(
                    "key_not_found", f"There is no key with the id {id!r}. `ridgeserve keys list` shows them."
                )
            connection.execute(update(keys).filter_by(id=id, revoked_at=None).values(revoked_at=NOW))
            return _get(connection, id=id)


def _get(connection: Connection, **match: str) -> Key:
    return _key(connection.execute(select(keys).filter_by(**match)).one())


def _key(row: Row[Any]) -> Key:
    return Key(row.id, row.digest, row.role, tuple(row.models), row.label, row.created_at, row.revoked_at)
