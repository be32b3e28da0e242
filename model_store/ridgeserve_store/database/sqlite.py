"""The embedded database. All that is particular to SQLite is in this file."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from ridgeserve_store.database.base import Database
from ridgeserve_store.database.revision import locked
from ridgeserve_store.errors import StoreError, Unavailable, using_disk

BUSY_SECONDS = 15.0

REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another process has held it for too long: try again, or stop that process.",
    sqlite3.SQLITE_FULL: "Free some disk space, or delete versions that are no longer needed.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or choose another --home.",
    sqlite3.SQLITE_NOTADB: "Restore it from a backup, or choose another --home.",
}
GENERAL_REMEDY = "Check that this user can write to it, and that its disk is local and has free space."


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self._path = path
        engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            # The driver's own BEGIN comes too late and is never IMMEDIATE, so it is switched off.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, path.parent, str(self._path))

    def ping(self) -> None:
        # Open connections would go on working, unaware, with a file that has been deleted.
        with using_disk(self._path):
            self._path.stat()
        super().ping()

    def _begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _failure(self, error: BaseException) -> StoreError:
        # The low byte of an extended result code is its family.
        remedy = REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, GENERAL_REMEDY)
        return Unavailable("store_unavailable", f"The store cannot use its database {self.place}: {error}. {remedy}")

    def _prepare(self) -> None:
        # Switching a new file to WAL fails at once, without waiting, if another process is doing the same.
        with using_disk(self._home), locked(self._home):
            if not self._path.exists():
                self._path.touch(mode=0o600)
            with self._connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            super()._prepare()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.create_function("unix_time", 0, time.time)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")
