"""A file as text with plain line ends, which can be read several times without being held in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO, TextIO

from ridgeserve.errors import UnreadableError
from ridgeserve.notes import Note
from ridgeserve.tables.limits import MOST_DECODED_BYTES, check_decoded

FORMATS = "Send CSV, TSV, xlsx, xls, Parquet or JSON Lines, plain or in gzip."
CHUNK_BYTES = 2**20
# The detector holds all that it examines in memory.
DETECTED_BYTES = 2**25
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_GUESSED = "The file was read as Windows-1252 (Latin-1). If its letters look wrong, set `encoding`."


class Text:
    def __init__(self, file: BinaryIO, encoding: str | None) -> None:
        self._file = file
        self._encoding = encoding or _detect(file.read(DETECTED_BYTES + 1))
        self.notes = [Note("encoding_guessed", _GUESSED)] if self._encoding == "cp1252" and not encoding else []

    def chunks(self) -> Iterator[str]:
        with self._reader() as reader:
            while chunk := reader.read(CHUNK_BYTES).removeprefix("\ufeff"):
                yield chunk

    def pieces(self) -> Iterator[str]:
        """Each holds whole lines."""
        with self._reader() as reader:
            while piece := reader.read(CHUNK_BYTES) + reader.readline(MOST_DECODED_BYTES):
                check_decoded(len(piece))
                # This may be the first half of \r\r\n.
                piece += reader.readline(MOST_DECODED_BYTES) if piece.endswith("\r") else ""
                if "\r" in piece:
                    piece = piece.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
                yield piece.removeprefix("\ufeff")

    @contextmanager
    def _reader(self) -> Iterator[TextIO]:
        self._file.seek(0)
        reader = io.TextIOWrapper(self._file, self._encoding, newline="")
        try:
            yield reader
        except UnicodeError as error:
            raise UnreadableError(
                "wrong_encoding",
                f"The file is binary, or not {self._encoding} text throughout ({getattr(error, 'reason', error)}). "
                f"Set `encoding` to the one it was saved in, or save it as UTF-8. {FORMATS}",
            ) from None
        finally:
            if not self._file.closed:
                reader.detach()

    def lines(self) -> Iterator[str]:
        """Each ends in a line feed, the last one too."""
        return chain.from_iterable(io.StringIO(text if text.endswith("\n") else text + "\n") for text in self.pieces())


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=DETECTED_BYTES, include_encodings=_ENCODINGS, compat_names=False)
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])
