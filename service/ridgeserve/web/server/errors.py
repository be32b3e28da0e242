"""What gunicorn cannot parse, in the service's terms and without its own message, which may quote a key."""

import logging
from typing import Any

from flask import Request
from gunicorn.glogging import Logger
from gunicorn.http.errors import ExpectationFailed, LimitRequestHeaders, LimitRequestLine, ParseException

from ridgeserve.errors import RidgeserveError, error_for
from ridgeserve.web.errors import explained


class ServiceLog(Logger):  # type: ignore[misc]
    """gunicorn's warnings go to the same log as the service's."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.WARNING
        self.error_log.propagate = True
        self.error_log.addFilter(_without_the_request)


def _without_the_request(record: logging.LogRecord) -> bool:
    for start in ("Invalid request", "Error handling request"):
        if str(record.msg).startswith(start):
            record.msg, record.args = f"{start}.", ()
    return True


@explained.register(ParseException)
def malformed(raised: ParseException, request: Request | None = None) -> RidgeserveError:
    """A view meets these too, as it reads a chunked body."""
    if isinstance(raised, LimitRequestLine):
        return error_for(414, "url_too_long", "The URL is past the limit of 256 kB. Send the settings in the body.")
    if isinstance(raised, LimitRequestHeaders):
        return error_for(431, "headers_too_large", "A request may have 100 headers of 8 kB each. Send fewer or less.")
    if isinstance(raised, ExpectationFailed):
        return error_for(417, "bad_request", "The Expect header must be 100-continue, or be left out.")
    message = f"The request is not valid HTTP/1.1 ({type(raised).__name__}). Check the client, and use http://."
    return error_for(400, "bad_request", message)
