"""What happens around every request: its id, the headers that all replies share, its counts and its line in the log."""

import itertools
import re
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ridgeserve.operations.service.metrics import Metrics
from ridgeserve.web.access import Headers, Origins
from ridgeserve.web.environ import CALLER, ERROR, MODEL, REQUEST_ID, ROUTE

RequestLogger = Callable[[dict[str, Any]], None]

METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
UNMATCHED = "(none)"
# These are polled, and are logged only when they fail.
QUIET = frozenset({"/health", "/ready", "/metrics", "/v2/health/live", "/v2/health/ready"})

_USABLE_ID = re.compile(r"(?!rs_)[A-Za-z0-9._=-]{1,64}").fullmatch


def observed(
    app: WSGIApplication, metrics: Metrics, origins: Origins, log_request: RequestLogger | None
) -> WSGIApplication:
    prefix, numbers = secrets.token_hex(6), itertools.count(1)

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started, given = time.perf_counter(), environ.get("HTTP_X_REQUEST_ID")
        request_id = environ[REQUEST_ID] = given if given and _USABLE_ID(given) else f"{prefix}-{next(numbers)}"

        def start(status: str, headers: Headers, *fault: Any) -> Callable[[bytes], object]:
            seconds, route, method = time.perf_counter() - started, environ.get(ROUTE), environ["REQUEST_METHOD"]
            route, method = route or UNMATCHED, method if method in METHODS else "(other)"
            metrics.count_request(method, route, status[:3], seconds)
            if log_request and not (route in QUIET and status < "400"):
                log_request(_entry(environ, method, route, int(status[:3]), seconds))
            headers += ("X-Request-ID", request_id), ("X-Content-Type-Options", "nosniff")
            return start_response(status, headers + origins.cors_headers(environ), *fault)

        return app(environ, start)

    return answer


def _entry(environ: WSGIEnvironment, method: str, route: str, status: int, seconds: float) -> dict[str, Any]:
    """Nothing that the client wrote is in it, but for its request id and the name of a model that exists."""
    caller, error = environ.get(CALLER), environ.get(ERROR)
    return {
        "level": "error" if status >= 500 else "info",
        # The message of a refusal may quote the data.
        "message": error.message if error and status >= 500 else "request",
        "request_id": environ[REQUEST_ID],
        "method": method,
        "route": route,
        "model": environ.get(MODEL) if status < 300 else None,
        "status": status,
        "error": error and error.code,
        "ms": round(seconds * 1000, 2),
        "key_id": caller and caller.id,
        "client": environ.get("REMOTE_ADDR"),
    }
