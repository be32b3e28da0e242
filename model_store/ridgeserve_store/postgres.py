"""The shared database: its URL, its transactions and its errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, exc

from ridgeserve_store.database import Database
from ridgeserve_store.errors import StoreError, Unavailable, not_storable
from ridgeserve_store.postgres_link import STATEMENT_SECONDS, Link

CONNECTIONS = 4
LOCK_SECONDS = 15.0
# The server drops a writer that falls silent, so that one frozen machine cannot stop all the others.
SILENT_WRITER_SECONDS = 10.0
WRITE_LOCK = int.from_bytes(b"ridgesrv")

SCHEME = re.compile(r"postgres(ql)?(\+psycopg2?)?://")
# By SQLSTATE, or by its class: the first two characters.
REMEDIES = {
    "55P03": "Another process has held it for too long: try again.",
    "25006": "It is read-only: point --database at the primary server.",
    "42": "Give ridgeserve a database of its own, and a user who owns it.",
    "53": "The server is short of disk space, memory or connections.",
}
GENERAL_REMEDY = "Check that the server is running, and that --database names it with the right user and password."


class Postgres(Database):
    def __init__(self, url: str, home: Path) -> None:
        settings = _settings(url)
        self._link = Link(settings)
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._link.connect,
            isolation_level="REPEATABLE READ",
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=STATEMENT_SECONDS,
            pool_use_lifo=True,
            pool_pre_ping=True,
        )
        address = ":".join(settings[part] for part in ("host", "port") if part in settings)
        super().__init__(engine, home, f"postgresql://{address}/{settings.get('dbname', '')}")

    def close(self) -> None:
        self._link.close()
        super().close()

    def _begin_reading(self, connection: Connection) -> None:
        """The driver begins a transaction, at the engine's isolation level, with the first statement."""

    def _begin_writing(self, connection: Connection) -> None:
        # A snapshot would date from before the wait for the lock. Nothing outlives the transaction, for poolers' sake.
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = {LOCK_SECONDS * 1000:.0f};"
            f"SET LOCAL idle_in_transaction_session_timeout = {SILENT_WRITER_SECONDS * 1000:.0f};"
            f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
        )

    def _failure(self, error: BaseException) -> StoreError:
        cause = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            return not_storable(cause)
        state = getattr(error, "sqlstate", None) or ""
        remedy = REMEDIES.get(state) or REMEDIES.get(state[:2], GENERAL_REMEDY)
        return Unavailable("store_unavailable", f"The store cannot use its database {self.place}: {cause}. {remedy}")

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            self._link.check()
            with super()._connect() as connection, self._link.patiently(connection.connection.driver_connection):
                yield connection
        except psycopg.Error as error:
            raise self._failure(error) from error
        except exc.TimeoutError as error:
            raise self._failure(TimeoutError(f"all {CONNECTIONS} connections of this process are busy")) from error


def _settings(url: str) -> dict[str, Any]:
    """libpq's own complaints quote the URL, password and all, so they are never passed on."""
    if scheme := SCHEME.match(url):
        with suppress(psycopg.Error, UnicodeError):
            settings = conninfo_to_dict(f"postgresql://{url[scheme.end() :]}")
            # An unescaped @ or / in a password spills it into the parts that messages show.
            shown = "".join(str(settings.get(part, "")) for part in ("host", "port", "dbname"))
            if "@" not in shown and "?" not in str(settings.get("user")):
                return settings
    raise StoreError(
        "bad_database_url",
        "--database must look like postgresql://user:password@host:5432/name. "
        "Write @ / ? % and spaces in the password as %40 %2F %3F %25 and %20, or put it in PGPASSWORD.",
    )
