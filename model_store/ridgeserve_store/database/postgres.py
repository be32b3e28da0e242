"""The shared database: its URL, its transactions and its errors."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout
from sqlalchemy import Connection, create_engine, event, exc

from ridgeserve_store.database.base import Database
from ridgeserve_store.errors import StoreError, Unavailable, not_storable

CONNECTIONS = 4
LOCK_SECONDS = 15.0
# The server drops a writer that falls silent, so that one frozen machine cannot stop all the others.
SILENT_WRITER_SECONDS = 10.0
WRITE_LOCK = int.from_bytes(b"ridgesrv")

SCHEME = re.compile(r"postgres(ql)?(\+psycopg2?)?://")
READ_ONLY = "25006"
# By SQLSTATE, or by its class: the first two characters.
REMEDIES = {
    "55P03": "Another process has held it for too long: try again.",
    READ_ONLY: "It is read-only: after a switchover try again, and else point --database at the primary server.",
    "42": "Give ridgeserve a database of its own, and a user who owns it.",
    "53": "The server is short of disk space, memory or connections.",
}
GENERAL_REMEDY = "Check that the server is running, and that --database names it with the right user and password."


# The least that libpq accepts as a connect_timeout.
GREETING_SECONDS = 2
STATEMENT_SECONDS = 20.0
RETRY_SECONDS = 0.25
SLOW_FAILURE_SECONDS = 0.9

Result = TypeVar("Result")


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
        event.listen(engine, "checkout", _drop_if_read_only)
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
        if state == READ_ONLY:
            # After a switchover, new connections lead to the new primary.
            self._engine.dispose()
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


def _drop_if_read_only(connection: Any, record: Any, _: Any) -> None:
    """A server that takes no writes may be the old primary, so the pool connects afresh each time until one does."""
    states = map(connection.info.parameter_status, ("in_hot_standby", "default_transaction_read_only"))
    if record.info.get("used") and "on" in states:
        raise exc.DisconnectionError
    record.info["used"] = True


def _defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """A setting given here would override its environment variable."""
    defaults: dict[str, Any] = {"fallback_application_name": "ridgeserve"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = GREETING_SECONDS
    if "," in settings.get("host", os.environ.get("PGHOST", "")) and "PGTARGETSESSIONATTRS" not in os.environ:
        defaults["target_session_attrs"] = "read-write"
    return defaults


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


class Watchful(psycopg.Connection[Any]):
    """TCP's own timeouts miss a frozen server, and a proxy with nothing behind it."""

    patience: float = GREETING_SECONDS

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, steps: PQGen[Result]) -> PQGen[Result]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.patience:
                    self.close()
                    raise ConnectionTimeout(f"no answer in {self.patience:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


class Link:
    """Makes connections, and spares later callers the wait for a silent server.

    A server that refuses connections costs nothing to ask again. One that is cut off or frozen costs seconds, which
    a prediction cannot spare; so a thread does the asking, and callers fail at once until it has an answer.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings: dict[str, Any] = _defaults(settings) | settings | {"client_encoding": "utf8"}
        self._closed = threading.Event()
        self._outage = threading.Lock()
        self._cause = ""

    def check(self) -> None:
        if self._outage.locked():
            raise ConnectionTimeout(self._cause)

    def connect(self) -> Watchful:
        self.check()
        started = time.monotonic()
        try:
            return self._open()
        except psycopg.Error as error:
            self._cause = str(error)
            if time.monotonic() - started > SLOW_FAILURE_SECONDS and self._outage.acquire(blocking=False):
                threading.Thread(target=self._await_server, name="awaiting PostgreSQL", daemon=True).start()
            raise

    @contextmanager
    def patiently(self, connection: Any) -> Iterator[None]:
        """The pool's ping has just been answered, so from here on silence more likely means work."""
        connection.patience = STATEMENT_SECONDS
        try:
            yield
        finally:
            connection.patience = GREETING_SECONDS

    def close(self) -> None:
        self._closed.set()

    def _open(self) -> Watchful:
        # Prepared statements outlive a transaction, which poolers may not allow.
        return Watchful.connect(prepare_threshold=None, **self._settings)

    def _await_server(self) -> None:
        try:
            while not self._closed.wait(RETRY_SECONDS):
                try:
                    self._open().close()
                    return
                except psycopg.Error as error:
                    self._cause = str(error)
        finally:
            self._outage.release()
