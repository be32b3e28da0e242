"""HTTP on one connection: gunicorn parses each request, the app answers it, and the reply is written."""

import logging
import operator
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import msgspec
from gunicorn.http import RequestParser, wsgi
from gunicorn.http.body import LengthReader
from gunicorn.http.errors import ParseException

from ridgeserve.errors import RequestTimeoutError, RidgeserveError
from ridgeserve.web.access import Headers
from ridgeserve.web.environ import HAND_OVER
from ridgeserve.web.routes import native_error
from ridgeserve.web.server.connection import Connection
from ridgeserve.web.server.errors import malformed

# A connection is kept through a refusal only if this little of the body is left to skip.
SKIPPED_BYTES = 64 * 1024
# These skip the semaphore, or a service that is merely busy would be taken for dead, and restarted.
LIVENESS_PROBES = frozenset({"/health", "/v2/health/live"})

log = logging.getLogger(__name__)


class Handler:
    def __init__(self, worker: Any, connection: Connection, peer: Any, server: Any) -> None:
        self._worker = worker
        self._connection = connection
        self._ends = (peer, server)
        self._requests = RequestParser(worker.cfg, connection, peer)
        self._keepalive = worker.cfg.keepalive
        self._offered = {"wsgi.multithread": True, HAND_OVER: connection.hand_over}
        connection.await_request(self._keepalive)

    def serve(self) -> bool:
        """Answer what has arrived, and say whether the connection stays open."""
        try:
            for request in self._requests:
                if not self._answer(request):
                    break
                if not self._requests.unreader.buf.tell():
                    self._connection.await_request(self._keepalive)
                    return True
        except RequestTimeoutError as error:
            self._refuse(error)
        except ParseException as error:
            self._refuse(malformed(error))
        except OSError:
            pass
        except Exception as error:
            log.error("A connection met an unexpected error.", exc_info=error)
        return False

    def _answer(self, request: Any) -> bool:
        """Whether the connection can take another request."""
        connection, started = self._connection, []
        connection.begin_request()
        # gunicorn would ask for the body at once, even of a request that is about to be refused.
        connection.owes_continue, request._expected_100_continue = request._expected_100_continue, False
        _, environ = wsgi.create(request, connection, *self._ends, self._worker.cfg)
        environ.update(self._offered)
        run: Callable[..., Any] = operator.call if request.path in LIVENESS_PROBES else connection.work
        chunks = run(self._worker.wsgi, environ, lambda *head: started.extend(head[:2]))
        try:
            unread = _unread_bytes(request.body)
            is_stuck = unread > (0 if connection.owes_continue else SKIPPED_BYTES) or connection.is_timed_out
            connection.owes_continue = False
            status, headers = started
            goes_on = self._worker.alive and not is_stuck and not request.should_close()
            goes_on = self._reply(status, headers, chunks, goes_on)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        if is_stuck:
            connection.linger()
        elif unread:
            try:
                request.body.read(SKIPPED_BYTES)
            except RequestTimeoutError:
                return False
        return goes_on

    def _reply(self, status: str, headers: Headers, chunks: Iterable[bytes], goes_on: bool) -> bool:
        """Werkzeug has checked the headers. A body of no stated length ends with the connection."""
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
        goes_on = goes_on and ("Content-Length: " in lines or status.startswith(("204", "304")))
        shared = f"Date: {_date(int(time.time()))}\r\nConnection: {'keep-alive' if goes_on else 'close'}\r\n"
        self._connection.write(f"HTTP/1.1 {status}\r\n{shared}{lines}\r\n".encode("latin-1"))
        for chunk in chunks:
            self._connection.write(chunk)
        self._connection.flush()
        return goes_on

    def _refuse(self, error: RidgeserveError) -> None:
        log.info("A request was refused before its route was known: %s.", error.code)
        body = msgspec.json.encode(native_error(error))
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        with suppress(OSError):
            self._reply(f"{error.status} {HTTPStatus(error.status).phrase}", headers, [body], goes_on=False)
            self._connection.linger()


def _unread_bytes(body: Any) -> float:
    reader = body.reader
    if isinstance(reader, LengthReader) and not body.failed:
        return reader.length
    return float("inf") if body.failed or reader.parser else 0


@lru_cache(maxsize=1)
def _date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)
