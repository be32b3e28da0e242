"""The one place where what went wrong becomes a reply."""

import logging
from collections.abc import Callable
from functools import singledispatch

import msgspec
from flask import Request, Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from ridgeserve.errors import (
    RidgeserveError,
    TooBusyError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    error_for,
)
from ridgeserve.tables.wording import quoted
from ridgeserve.web.environ import ERROR, REQUEST_ID
from ridgeserve.web.replies import json_reply

log = logging.getLogger(__name__)


def error_reply(raised: Exception, request: Request, body: Callable[[RidgeserveError], msgspec.Struct]) -> Response:
    error = request.environ[ERROR] = explained(raised, request)
    reply = json_reply(body(error), error.status)
    if isinstance(error, TooBusyError):
        reply.headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, UnauthorizedError):
        reply.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(raised, MethodNotAllowed):
        reply.headers["Allow"] = ", ".join(raised.valid_methods or ())
    return reply


@singledispatch
def explained(raised: Exception, request: Request) -> RidgeserveError:
    """The server registers its own exceptions."""
    if isinstance(raised, RidgeserveError):
        return raised
    if isinstance(raised, NotFound):
        message = f"There is no route {quoted(request.path)}, and a name cannot hold a slash. /docs lists the routes."
        return error_for(404, "route_not_found", message)
    if isinstance(raised, MethodNotAllowed):
        methods = " or ".join(sorted(set(raised.valid_methods or ()) - {"HEAD", "OPTIONS"}))
        return error_for(405, "method_not_allowed", f"{quoted(request.path)} takes {methods}, not {request.method}.")
    if isinstance(raised, RequestEntityTooLarge):
        return TooLargeError(
            "body_too_large",
            f"The body is past the limit of {(request.max_content_length or 0) // 2**20:,} MB, or has a form field of "
            "over 500 kB. Send less, or raise --max-body-mb.",
        )
    if isinstance(raised, HTTPException) and raised.code and raised.code < 500:
        return error_for(raised.code, "bad_request", f"The request cannot be read: {raised.description}")
    if isinstance(raised, MemoryError):
        return UnavailableError("out_of_memory", "The service ran out of memory. Send fewer rows, or give it more.")
    request_id = request.environ.get(REQUEST_ID)
    log.error("A request met an unexpected error.", exc_info=raised, extra={"request_id": request_id})
    return RidgeserveError("internal_error", "The service met an unexpected error. Its log has the details.")
