"""Connections that give up on a silent server, and then spare later callers the same wait.

A server that refuses connections costs nothing to ask again. One that is cut off or frozen costs seconds, which
a prediction cannot spare; so a thread does the asking, and callers fail at once until it has an answer.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

# The least that libpq accepts as a connect_timeout.
GREETING_SECONDS = 2
STATEMENT_SECONDS = 20.0
RETRY_SECONDS = 0.25
SLOW_FAILURE_SECONDS = 0.9

DEFAULTS = {"connect_timeout": GREETING_SECONDS, "application_name": "ridgeserve"}

Result = TypeVar("Result")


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
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings: dict[str, Any] = DEFAULTS | settings | {"client_encoding": "utf8"}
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
