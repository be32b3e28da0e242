"""Files on their way to and from the service, a piece at a time."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ridgeserve.errors import UnreadableError, UnusableError

PIECE_BYTES = 2**20


class Upload:
    """The rest of a file, which a retry can read again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._start = file, file.tell()
        self.size = file.seek(0, os.SEEK_END) - self._start

    def rewound(self) -> IO[bytes]:
        self._file.seek(self._start)
        return self._file

    def pieces(self) -> Iterator[bytes]:
        file, left = self.rewound(), self.size
        while left:
            piece = file.read(min(left, PIECE_BYTES))
            if not piece:
                raise UnreadableError("body_cut_short", "The file shrank while it was being sent. Send it again.")
            left -= len(piece)
            yield piece


def is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | bytes) or hasattr(data, "read")


def export_format(given: str | None, path: str | os.PathLike[str] | None) -> str:
    return given or ("onnx" if path is not None and Path(path).suffix.lower() == ".onnx" else "json")


@contextmanager
def uploading(source: Any) -> Iterator[Upload]:
    """From a path, bytes or an open file. What can be read only once, such as a pipe, is copied to disk first."""
    if isinstance(source, str | os.PathLike):
        with _opened(source) as opened, uploading(opened) as upload:
            yield upload
    elif isinstance(source, bytes):
        yield Upload(io.BytesIO(source))
    elif isinstance(source, io.TextIOBase):
        yield Upload(io.BytesIO(source.read().encode()))
    elif getattr(source, "seekable", bool)():
        yield Upload(source)
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy, PIECE_BYTES)
            copy.seek(0)
            yield Upload(copy)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole, so a failure leaves the old one."""
    try:
        # A link may lead to a stream, as /dev/stdout does.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            with path.open("wb") as stream:
                yield stream
            return
        draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    draft.chmod(stat.S_IMODE(path.stat().st_mode))
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Choose another place."
        raise UnusableError("unwritable_output", message) from error


def _opened(path: "str | os.PathLike[str]") -> IO[bytes]:
    try:
        return Path(path).expanduser().open("rb")
    except (OSError, ValueError, RuntimeError) as error:
        raise UnreadableError(
            "unreadable_file",
            f"Cannot read {os.fspath(path)[:200]!r}: {getattr(error, 'strerror', error)}. Give the path of a file, "
            "or its content as bytes.",
        ) from error
