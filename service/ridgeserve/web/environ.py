"""What a request's WSGI environment carries for the service: what has been learnt of it, and its temporary files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from flask import Request

from ridgeserve.errors import UnavailableError

CALLER = "ridgeserve.caller"
ERROR = "ridgeserve.error"
FILES = "ridgeserve.files"
MODEL = "ridgeserve.model"
REQUEST_ID = "ridgeserve.request_id"
ROUTE = "ridgeserve.route"
# From our own gunicorn worker: a function to call before slow work, so that other requests need not wait for it.
HAND_OVER = "ridgeserve.hand_over"


def temporary_file(request: Request) -> BinaryIO:
    """For a body or reply too large to hold in memory. It is closed, and so deleted, once the reply has been sent."""
    with using_temporary_files():
        file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
    request.environ.setdefault(FILES, []).append(file)
    return file


@contextmanager
def using_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            "no_temporary_space",
            f"The service cannot write a temporary file: {error.strerror}. Free some space in its TMPDIR.",
        ) from error
