"""Temporary files for bodies and replies that are too large to hold in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from flask import Request

from ridgeserve.errors import UnavailableError
from ridgeserve.web import marks


def temporary_file(request: Request) -> BinaryIO:
    """It is closed, and so deleted, once the reply has been sent."""
    with using_temporary_files():
        file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
    request.environ.setdefault(marks.FILES, []).append(file)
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
