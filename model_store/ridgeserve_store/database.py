"""Transactions on SQLite. All that is particular to SQLite is in this file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, StatementError

from ridgeserve_store import schema
from ridgeserve_store.errors import StoreError, Unavailable, using_disk
from ridgeserve_store.locks import locked
from ridgeserve_store.revision import Revision

BUSY_SECONDS = 15.0

REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another process has held it for too long: try again, or stop that process.",
    sqlite3.SQLITE_FULL: "Free some disk space, or delete versions that are no longer needed.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or choose another --home.",
    sqlite3.SQLITE_NOTADB: "Restore it from a backup, or choose another --home.",
}
GENERAL_REMEDY = "Check that this user can write to it, and that its disk is local and has free space."


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / "store.db"
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            # The driver's own BEGIN comes too late and is never IMMEDIATE, so it is switched off.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        # Switching a new file to WAL fails at once, without waiting, if another process is doing the same.
        with using_disk(home), locked(home):
            self.revision = Revision(home / "revision")
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which neither waits for writers nor holds them up."""
        with self._connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns from their first statement, so what one has read stays true until it commits."""
        with self._connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def changing_catalog(self) -> Iterator[Connection]:
        """A write that also ends every process's trust in what it has cached."""
        with self.writing() as connection:
            yield connection
            with using_disk(self.path.parent), self.revision.changing():
                connection.commit()

    def ping(self) -> None:
        # Open connections would go on working, unaware, with a file that has been deleted.
        with using_disk(self.path):
            self.path.stat()
        with self.reading() as connection:
            schema.stored_revision(connection)

    def close(self) -> None:
        self._engine.dispose()
        self.revision.close()

    def _prepare(self) -> None:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self._connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            current = schema.stored_revision(connection) == schema.HEAD
        if not current:
            with self.writing() as connection:
                schema.upgrade(connection)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            # The low byte of an extended result code is its family.
            remedy = REMEDIES.get(getattr(error.orig, "sqlite_errorcode", 0) & 0xFF, GENERAL_REMEDY)
            message = f"The store cannot use its database {self.path}: {error.orig}. {remedy}"
            raise Unavailable("store_unavailable", message) from error
        except (StatementError, UnicodeEncodeError) as error:
            cause = error.orig if isinstance(error, StatementError) else error
            message = f"The store takes only valid Unicode text and JSON values: {cause}."
            raise StoreError("not_storable", message) from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.create_function("unix_time", 0, time.time)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")
