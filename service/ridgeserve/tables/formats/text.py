"""A file as text with plain line ends, which can be read several times without being held in memory."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

from ridgeserve.errors import UnreadableError
from ridgeserve.notes import Note

FORMATS = "Send CSV, TSV, xlsx, xls, Parquet or JSON Lines, plain or in gzip."
CHUNK_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_GUESSED = "The file was read as Windows-1252 (Latin-1). If its letters look wrong, set `encoding`."


class Text:
    def __init__(self, file: BinaryIO, encoding: str | None) -> None:
        self._file = file
        self._encoding = encoding or self._detect()
        self.notes = [Note("encoding_guessed", _GUESSED)] if self._encoding == "cp1252" and not encoding else []

    def pieces(self) -> Iterator[str]:
        held = ""
        try:
            for index, piece in enumerate(codecs.iterdecode(self._chunks(), self._encoding)):
                text = held + piece if index else piece.removeprefix("\ufeff")
                # A line end of several characters may be cut in two.
                held = "\r\r" if text.endswith("\r\r") else "\r" if text.endswith("\r") else ""
                text = text.removesuffix(held)
                yield text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        except UnicodeError as error:
            raise UnreadableError(
                "wrong_encoding",
                f"The file is not {self._encoding} text throughout ({getattr(error, 'reason', error)}). "
                "Set `encoding` to the one it was saved in, or save it as UTF-8.",
            ) from None

    def lines(self) -> Iterator[str]:
        """Each ends in a line feed, the last one too."""
        unfinished: list[str] = []
        for piece in self.pieces():
            whole, end, rest = piece.rpartition("\n")
            if end:
                yield from io.StringIO("".join([*unfinished, whole, end]))
                unfinished.clear()
            unfinished.append(rest)
        if any(unfinished):
            yield "".join(unfinished) + "\n"

    def _chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(CHUNK_BYTES), b"")

    def _detect(self) -> str:
        from charset_normalizer import from_bytes

        sample = next((chunk for chunk in self._chunks() if not chunk.isascii()), b"")
        # The sample must not end within a character.
        while len(sample) < CHUNK_BYTES + 4096 and not sample[-1:].isascii() and (more := self._file.read(4)):
            sample += more
        # With next to nothing to score, validity decides; scoring takes UTF-8's "£" for Latin-1's "Â£".
        match = from_bytes(
            sample, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise not_text_error()
        return match.encoding


def not_text_error() -> UnreadableError:
    return UnreadableError(
        "unknown_format", f"The file is binary, or text in an unusual encoding; for text, set `encoding`. {FORMATS}"
    )
