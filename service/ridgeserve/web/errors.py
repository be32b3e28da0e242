"""The one place where what went wrong becomes a reply."""

import logging
from collections.abc import Callable

import msgspec
from flask import Request, Response
from gunicorn.http.errors import ExpectationFailed, LimitRequestHeaders, LimitRequestLine, ParseException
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
from ridgeserve.web import marks
from ridgeserve.web.replies import json_reply

log = logging.getLogger(__name__)


def error_reply(raised: Exception, request: Request, body: Callable[[RidgeserveError], msgspec.Struct]) -> Response:
    error = request.environ[marks.ERROR] = _explained(raised, request)
    reply = json_reply(body(error), error.status)
    if isinstance(error, TooBusyError):
        reply.headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, UnauthorizedError):
        reply.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(raised, MethodNotAllowed):
        reply.headers["Allow"] = ", ".join(raised.valid_methods or ())
    return reply


def malformed(raised: ParseException) -> RidgeserveError:
    """For what gunicorn cannot parse. Its own message may quote a key."""
    if isinstance(raised, LimitRequestLine):
        return error_for(414, "url_too_long", "The URL is past the limit of 256 kB. Send the settings in the body.")
    if isinstance(raised, LimitRequestHeaders):
        return error_for(431, "headers_too_large", "A request may have 100 headers of 8 kB each. Send fewer or less.")
    if isinstance(raised, ExpectationFailed):
        return error_for(417, "bad_request", "The Expect header must be 100-continue, or be left out.")
    message = f"The request is not valid HTTP/1.1 ({type(raised).__name__}). Check the client, and use http://."
    return error_for(400, "bad_request", message)


def _explained(raised: Exception, request: Request) -> RidgeserveError:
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
    if isinstance(raised, ParseException):
        return malformed(raised)
    if isinstance(raised, MemoryError):
        return UnavailableError("out_of_memory", "The service ran out of memory. Send fewer rows, or give it more.")
    request_id = request.environ.get(marks.REQUEST_ID)
    log.error("A request met an unexpected error.", exc_info=raised, extra={"request_id": request_id})
    return RidgeserveError("internal_error", "The service met an unexpected error. Its log has the details.")
