"""Recognises a file's format by its content, and hands it to that format's reader."""

import gzip
import io
import re
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from ridgeserve.errors import UnreadableError
from ridgeserve.tables.formats.json_files import read_json_array, read_json_objects
from ridgeserve.tables.formats.text import CHUNK_BYTES, FORMATS, Text
from ridgeserve.tables.limits import check_expanded
from ridgeserve.tables.options import DEFAULT_OPTIONS, ReadOptions, check_options
from ridgeserve.tables.table import Table, in_order

_OTHER_FORMATS = {
    "a Python pickle, which is never loaded": re.compile(rb"\x80[\x02-\x05]"),
    "a NumPy array file": re.compile(rb"\x93NUMPY"),
    "a PDF document": re.compile(rb"%PDF-"),
    "an HTML or XML document": re.compile(rb"(?i)\s*<(!doctype|html|\?xml|table)"),
    "compressed, but not as one gzip layer": re.compile(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b"),
}
_CONTROL = re.compile(r"[\x00\x02-\x08\x0e-\x19]")
_JSON_LINES = re.compile(r'\s*\{\s*["}]')
_JSON_ARRAY = re.compile(r"\s*\[\s*[\[{\]]")
_WRAPPED_JSON = re.compile(r'(?:\s*+(?:```|//|/\*|#).*\n)++\s*(\[\s*\[|\[?\s*\{\s*")')
_PARQUET, _WORKBOOK = (b"PAR1\x15", b"PAR1\x19"), (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD = 4096
_CELL_BYTES = 9


def read_file(source: bytes | BinaryIO, options: ReadOptions = DEFAULT_OPTIONS, *, known: Sequence[str] = ()) -> Table:
    """`known` are column names that the caller expects; they help to find the header and the delimiter."""
    if not isinstance(source, bytes) and not source.seekable():
        source = source.read()
    with closing(_read(io.BytesIO(source) if isinstance(source, bytes) else source, options, known, None)) as tables:
        return next(tables)


def read_parts(
    file: BinaryIO,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    known: Sequence[str] = (),
    rows: int = 50_000,
    groups: range | None = None,
) -> Iterator[Table]:
    """The table that `read_file` gives, as one or more parts of at most `rows` rows. The first has the notes.

    Text is checked to its end before the first part comes. A workbook or one JSON object comes whole.
    Encode the parts in order: one that spells a column's numbers or dates unlike those before it is refused.
    `groups` are the row groups to read of a Parquet file.
    """
    return in_order(_read(file, options, known, rows, groups))


def outline(file: BinaryIO) -> tuple[list[int], int]:
    """Quickly and roughly: the rows in each row group or the lines of a text, and the columns.

    A workbook or a JSON array has no rows to count without reading it.
    """
    with _expanded(file) as plain:
        head = _head(plain)
        if head.startswith(_PARQUET):
            from ridgeserve.tables.formats.parquet import row_groups

            return row_groups(plain)
        if head.startswith(_WORKBOOK) or _JSON_ARRAY.match(head.decode("utf-8-sig", "replace")):
            return [0], 1
        lines = sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in iter(partial(plain.read, CHUNK_BYTES), b""))
        return [lines], plain.tell() // (_CELL_BYTES * lines + 1) + 1


def _read(
    source: BinaryIO, options: ReadOptions, known: Sequence[str], rows: int | None, groups: range | None = None
) -> Generator[Table, None, None]:
    check_options(options)
    with _expanded(source) as file:
        head = _head(file)
        # The readers are imported when needed, as a worker that only sees JSON should not pay for Arrow.
        if head.startswith(_PARQUET):
            from ridgeserve.tables.formats.parquet import read_parquet

            yield from read_parquet(file, options, rows, groups)
        elif head.startswith(_WORKBOOK):
            from ridgeserve.tables.formats.workbook import read_workbook

            yield read_workbook(file.read(), options, known)
        else:
            for description, signature in _OTHER_FORMATS.items():
                if signature.match(head):
                    raise UnreadableError("unknown_format", f"The file is {description}. {FORMATS}")
            text = Text(file, options.encoding)
            for index, table in enumerate(_read_text(text, options, known, rows)):
                table.notes[:0] = [] if index else text.notes
                yield table


def _read_text(text: Text, options: ReadOptions, known: Sequence[str], rows: int | None) -> Iterator[Table]:
    head = next(text.chunks(), "")[:_HEAD]
    if len(_CONTROL.findall(head)) > max(1, len(head) / 20):
        raise UnreadableError(
            "unknown_format", f"The file is binary, or text in an unusual encoding; for text, set `encoding`. {FORMATS}"
        )
    if _WRAPPED_JSON.match(head):
        raise UnreadableError("invalid_json", "The JSON comes after a comment or a code fence. Delete those lines.")
    if _JSON_ARRAY.match(head):
        return read_json_array(text, options, rows)
    if _JSON_LINES.match(head):
        return read_json_objects(text, options, known, rows)
    from ridgeserve.tables.formats.delimited import read_delimited

    return read_delimited(text, options, known, rows)


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(_HEAD)
    file.seek(0)
    return head


@contextmanager
def _expanded(file: BinaryIO) -> Iterator[BinaryIO]:
    if not _head(file).startswith(b"\x1f\x8b"):
        yield file
        return
    with SpooledTemporaryFile(16 * CHUNK_BYTES) as plain, gzip.GzipFile(fileobj=file, mode="rb") as packed:
        try:
            while chunk := packed.read(CHUNK_BYTES):
                check_expanded(packed.tell())
                plain.write(chunk)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UnreadableError(
                "damaged_file", f"The gzip file is damaged or cut short ({error}). Send it again."
            ) from None
        yield cast(BinaryIO, plain)
