"""Reading a request: its body, however it is packed, and its settings, from the query, a form or beside JSON data."""

import gzip
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import IO, Any, TypeVar, cast

import msgspec
from flask import Request
from werkzeug.exceptions import RequestEntityTooLarge

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.operations.payloads import Body, Payload, decode_json, open_payload
from ridgeserve.settings.parsing import describe, from_text, parse
from ridgeserve.tables import Encoder
from ridgeserve.web.environ import temporary_file, using_temporary_files

Settings = TypeVar("Settings", bound=msgspec.Struct)
Texts = dict[str, list[str]]

# No limit on the body can be set below this.
SMALL_BYTES = 2**20
HELD_BYTES = 4 * 2**20
CHUNK_BYTES = 2**20
SENDING_A_FILE = (
    "To send a file with curl, write --data-binary @table.csv: without the @ it sends the name, and -d drops the "
    "line breaks."
)

_NOT_A_LINE = re.compile(rb"[\n\r\0{[]")
_NUMBERS = re.compile(rb"[-+.,;\t ]*\d[-+.,;\t \deE]*")


def read_payload(
    kind: type[Settings], request: Request, encoder: Encoder | None = None, *, may_be_one_row: bool = False
) -> tuple[Payload, Settings]:
    """For a request that is answered at once. A lone record may hold settings that are no column of the `encoder`."""
    body, texts = read_table_request(request, may_be_one_row=may_be_one_row)
    payload = open_payload(body, lambda name: name in describe(kind) and not (encoder is None or encoder.knows(name)))
    return payload, settings_of(kind, texts, payload.settings)


def read_table_request(
    request: Request, *, may_be_one_row: bool = False, may_be_empty: bool = False
) -> tuple[Body, Texts]:
    """The table, from the body or from a form's one file, and the settings that came as text."""
    texts = query_texts(request)
    content_type = request.environ.get("CONTENT_TYPE", "").lower()
    if not content_type.startswith("multipart/form-data"):
        body = read_body(request)
    else:
        uploads = [upload for _, upload in request.files.items(multi=True)]
        if len(uploads) != 1:
            raise UnreadableError(
                "no_file", f"The form has {len(uploads)} files, and must have one. With curl, write -F file=@table.csv."
            )
        for name, values in request.form.lists():
            # A browser sends the fields that were left blank.
            if given := [value for value in values if value]:
                texts.setdefault(name, []).extend(given)
        body = _spooled(request, uploads[0].stream)
    if isinstance(body, bytes) and not body.startswith(b"{") and (body or not may_be_empty):
        _check_small_body(body, content_type)
        if is_typed_line(request, body) and not (may_be_one_row and _NUMBERS.fullmatch(body)):
            raise UnreadableError("one_line_body", f"The body is a single line. {SENDING_A_FILE}")
    return body, texts


def is_typed_line(request: Request, body: Body) -> bool:
    """What `curl -d` sends for a row that was typed, but also for a file, whose line breaks it drops."""
    is_form = request.environ.get("CONTENT_TYPE", "").lower() == "application/x-www-form-urlencoded"
    return is_form and isinstance(body, bytes) and not _NOT_A_LINE.search(body)


def read_body(request: Request) -> Body:
    """Up to HELD_BYTES in memory, and more in a temporary file that goes with the request."""
    coding = request.environ.get("HTTP_CONTENT_ENCODING", "identity").lower()
    if coding in ("identity", ""):
        length = request.environ.get("CONTENT_LENGTH", "")
        if length.isdecimal() and int(length) <= SMALL_BYTES:
            return _read_small(request.environ["wsgi.input"], int(length))
        return _spooled(request, request.stream, request.content_length)
    if coding != "gzip":
        raise UnreadableError("unknown_encoding", "The Content-Encoding must be gzip, or be left out.")
    try:
        return _spooled(request, cast(IO[bytes], gzip.GzipFile(fileobj=request.stream)))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableError("damaged_file", f"The body is not whole gzip ({error}). Send it again.") from None


def read_json(request: Request) -> Any:
    body = read_body(request)
    return decode_json(body if isinstance(body, bytes) else body.read())


def read_typed(request: Request, kind: type[Settings], remedy: str) -> Settings:
    try:
        return msgspec.convert(read_json(request), kind)
    except msgspec.ValidationError as error:
        raise UnusableError("invalid_setting", f"{str(error)[:200]}. {remedy}") from None


def _read_small(stream: IO[bytes], expected: int) -> bytes:
    body = b""
    with suppress(OSError):
        while len(body) < expected and (chunk := stream.read(expected - len(body))):
            body += chunk
    if len(body) < expected:
        raise _cut_short(len(body), expected)
    return body


def _cut_short(size: int, expected: int) -> UnreadableError:
    return UnreadableError("body_cut_short", f"The body ended after {size:,} of {expected:,} bytes. Send it again.")


def _spooled(request: Request, stream: IO[bytes], expected: int | None = None) -> Body:
    chunks, size, file, limit = [], 0, None, request.max_content_length
    while size != expected and (
        chunk := stream.read(CHUNK_BYTES if expected is None else min(expected - size, CHUNK_BYTES))
    ):
        chunks.append(chunk)
        size += len(chunk)
        if limit is not None and size > limit:
            raise RequestEntityTooLarge
        if size > HELD_BYTES:
            file = file or temporary_file(request)
            with using_temporary_files():
                file.writelines(chunks)
                file.flush()
            chunks.clear()
    if expected is not None and size < expected:
        raise _cut_short(size, expected)
    if file is None:
        return b"".join(chunks)
    file.seek(0)
    return file


def _check_small_body(body: bytes, content_type: str) -> None:
    if not body or body.isspace():
        if content_type.startswith("multipart/form-data"):
            raise UnreadableError("empty_body", "The file has no data. Check that it was saved, or choose another.")
        raise UnreadableError(
            "empty_body", "The request has no data. Send JSON, or with curl --data-binary @table.csv."
        )
    if content_type.startswith("application/json") and not body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        decode_json(body)
        raise UnreadableError("invalid_json", 'The body must be a JSON object, such as {"X": [[1, 2]]}.')


def query_texts(request: Request) -> Texts:
    return dict(request.args.lists()) if request.query_string else {}


def query_settings(kind: type[Settings], request: Request) -> Settings:
    return settings_of(kind, query_texts(request), {})


def settings_of(kind: type[Settings], texts: Texts, beside: Mapping[str, Any]) -> Settings:
    return parse(kind, merged(kind, texts, beside)) if texts or beside else _defaults(kind)


def merged(kind: type[msgspec.Struct], texts: Texts, beside: Mapping[str, Any]) -> dict[str, Any]:
    for name in texts:
        if beside.get(name) is not None:
            raise UnusableError("invalid_setting", f"`{name}` is in both the query string and the body. Give it once.")
    return {**beside, **from_text(kind, texts)}


@cache
def _defaults(kind: type[msgspec.Struct]) -> Any:
    return kind()
