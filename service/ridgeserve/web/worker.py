"""A gunicorn worker that slow clients cannot use up.

gunicorn's threaded worker reads a request on one of its few threads, with no time limit. Here each connection has a
thread, which costs little while it waits, and `threads` bounds only how many requests are worked on at once.
"""

import logging
import os
import selectors
import socket
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from queue import SimpleQueue
from typing import Any

import msgspec
from gunicorn.http import RequestParser, wsgi
from gunicorn.http.body import LengthReader
from gunicorn.http.errors import ParseException
from gunicorn.workers.base import Worker

from ridgeserve.errors import RequestTimeoutError, RidgeserveError
from ridgeserve.web.connection import Connection
from ridgeserve.web.errors import malformed
from ridgeserve.web.routes import native_error

SWEEP_SECONDS = 0.25
CROWDED_PAUSE_SECONDS = 0.002
# A connection is kept through a refusal only if this little of the body is left to skip.
SKIPPED_BYTES = 64 * 1024
# On the way out, a kept connection gets this long to send a last request, which is answered.
LAST_CALL_SECONDS = 0.5

log = logging.getLogger(__name__)


class PatientWorker(Worker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        self._connections: set[Connection] = set()
        self._seats: SimpleQueue[None] = SimpleQueue()
        for _ in range(self.cfg.threads):
            self._seats.put(None)
        (listener,) = self.sockets
        listener.setblocking(False)
        swept_at = 0.0
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            while self.alive and self.ppid == os.getppid():
                if selector.select(SWEEP_SECONDS):
                    self._accept(listener)
                if time.monotonic() > swept_at + SWEEP_SECONDS:
                    swept_at = time.monotonic()
                    self._sweep(swept_at)
        self.alive = False
        listener.close()
        self._finish()

    def _accept(self, listener: socket.socket) -> None:
        if len(self._connections) >= self.cfg.worker_connections:
            self._make_room()
            return
        try:
            accepted, peer = listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:
            self._make_room()
            return
        accepted.setblocking(True)
        connection = Connection(accepted, self._seats, self.app.config.client_timeout)
        self._connections.add(connection)
        try:
            arguments = (connection, peer, listener.getsockname())
            threading.Thread(target=self._converse, args=arguments, daemon=True).start()
        except RuntimeError:
            self._connections.discard(connection)
            connection.close()
            self._make_room()

    def _make_room(self) -> None:
        """Out of connections, files or threads: the client that has kept the service waiting longest goes."""
        waiting = {each: wait.since for each in list(self._connections) if (wait := each.wait)}
        if waiting:
            min(waiting, key=waiting.__getitem__).give_up()
        time.sleep(CROWDED_PAUSE_SECONDS)

    def _sweep(self, now: float) -> None:
        self.notify()
        for connection in list(self._connections):
            if (wait := connection.wait) and now > wait.until:
                connection.give_up()

    def _finish(self) -> None:
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while self._connections and (now := time.monotonic()) < deadline:
            for connection in list(self._connections):
                if connection.is_idle and (wait := connection.wait) and now > wait.since + LAST_CALL_SECONDS:
                    connection.give_up()
            time.sleep(0.02)

    def _converse(self, connection: Connection, peer: Any, server: Any) -> None:
        try:
            for request in RequestParser(self.cfg, connection, peer):
                connection.begin_request()
                if not self._answer(request, connection, peer, server):
                    break
                connection.await_request(self.cfg.keepalive)
        except RequestTimeoutError as error:
            _refuse(connection, error)
        except ParseException as error:
            _refuse(connection, malformed(error))
        except OSError:
            pass
        except Exception as error:
            log.error("A connection met an unexpected error.", exc_info=error)
        finally:
            connection.close()
            self._connections.discard(connection)

    def _answer(self, request: Any, connection: Connection, peer: Any, server: Any) -> bool:
        """Whether the connection can take another request."""
        response, environ = wsgi.create(request, connection, peer, server, self.cfg)
        environ["wsgi.multithread"] = True
        chunks = connection.work(self.wsgi, environ, response.start_response)
        try:
            if not self.alive or connection.is_given_up or _has_much_unread(request.body):
                response.force_close()
            for chunk in chunks:
                response.write(chunk)
            response.close()
            connection.flush()
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        if response.should_close():
            return False
        try:
            request.body.read(SKIPPED_BYTES)
        except RequestTimeoutError:
            return False
        return True


def _has_much_unread(body: Any) -> bool:
    reader = body.reader
    return body.failed or (reader.length > SKIPPED_BYTES if isinstance(reader, LengthReader) else bool(reader.parser))


def _refuse(connection: Connection, error: RidgeserveError) -> None:
    log.info("A request was refused before its route was known: %s.", error.code)
    body = msgspec.json.encode(native_error(error))
    head = f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}\r\nConnection: close\r\n"
    with suppress(OSError):
        connection.send(f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
