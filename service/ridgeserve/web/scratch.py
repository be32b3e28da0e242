"""Temporary files for bodies and replies that are too large to hold in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from flask import Response, after_this_request

from ridgeserve.errors import UnavailableError


def temporary_file() -> BinaryIO:
    """It is closed, and so deleted, once the reply has been sent."""
    with using_temporary_files():
        file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115

    @after_this_request
    def close_afterwards(response: Response) -> Response:
        response.call_on_close(file.close)
        return response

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
