"""Recognises a file's format by its content, and hands it to that format's reader."""

import gzip
import io
import re
import zlib
from collections.abc import Sequence
from typing import BinaryIO

from ridgeserve.errors import UnreadableError
from ridgeserve.notes import Note
from ridgeserve.tables.formats.json_lines import read_json_records
from ridgeserve.tables.limits import check_expanded
from ridgeserve.tables.options import DEFAULT_OPTIONS, ReadOptions, check_options
from ridgeserve.tables.table import Table

_FORMATS = "Send CSV, TSV, xlsx, xls, Parquet or JSON Lines, plain or in gzip."
_OTHER_FORMATS = {
    "a Python pickle, which is never loaded": re.compile(rb"\x80[\x02-\x05]"),
    "a NumPy array file": re.compile(rb"\x93NUMPY"),
    "a PDF document": re.compile(rb"%PDF-"),
    "an HTML or XML document": re.compile(rb"(?i)\s*<(!doctype|html|\?xml|table)"),
    "compressed, but not as one gzip layer": re.compile(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b"),
}
_CONTROL = re.compile(r"[\x00\x02-\x08\x0e-\x19]")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_file(source: bytes | BinaryIO, options: ReadOptions = DEFAULT_OPTIONS, *, known: Sequence[str] = ()) -> Table:
    """`known` are column names that the caller expects; they help to find the header and the delimiter."""
    check_options(options)
    data = source if isinstance(source, bytes) else source.read()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    # The readers are imported when needed, as a worker that only sees JSON should not pay for Arrow.
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15"):
        from ridgeserve.tables.formats.parquet import read_parquet

        return read_parquet(data, options)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from ridgeserve.tables.formats.workbook import read_workbook

        return read_workbook(data, options, known)
    for description, signature in _OTHER_FORMATS.items():
        if signature.match(data):
            raise UnreadableError("unknown_format", f"The file is {description}. {_FORMATS}")
    return _read_text(data, options, known)


def _read_text(data: bytes, options: ReadOptions, known: Sequence[str]) -> Table:
    text, notes = _decode(data, options.encoding)
    head = text[:4096]
    if len(_CONTROL.findall(head)) > max(1, len(head) / 20):
        raise _not_text()
    if _JSON_START.match(head):
        table = read_json_records(text, options)
    else:
        from ridgeserve.tables.formats.delimited import read_delimited

        table = read_delimited(text, options, known)
    table.notes[:0] = notes
    return table


def _decode(data: bytes, encoding: str | None) -> tuple[str, list[Note]]:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), []
        except UnicodeError as error:
            raise UnreadableError(
                "wrong_encoding",
                f"The file is not {encoding} text ({error}). Correct `encoding`, or leave it out.",
            ) from None
    # With next to nothing to score, validity decides; scoring takes UTF-8's "£" for Latin-1's "Â£".
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _not_text()
    message = "The file was read as Windows-1252 (Latin-1). If its letters look wrong, set `encoding`."
    return str(match), [Note("encoding_guessed", message)] if match.encoding == "cp1252" else []


def _not_text() -> UnreadableError:
    return UnreadableError(
        "unknown_format",
        f"The file is binary, or text in an unusual encoding; for text, set `encoding`. {_FORMATS}",
    )


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            # Measured before it is kept, so that a file past the limit takes no memory.
            while stream.read(2**20):
                check_expanded(stream.tell())
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(
            "damaged_file", f"The gzip file is damaged or cut short ({error}). Send it again."
        ) from None
