"""What the protocols share: reading a body, taking settings from it, and reporting notes and errors."""

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from flask import Request, Response

from ridgeserve.errors import RidgeserveError, TooLargeError, UnreadableError
from ridgeserve.notes import Note
from ridgeserve.operations.payloads import decode_json
from ridgeserve.settings.parsing import describe
from ridgeserve.tables.limits import MOST_DECODED_BYTES
from ridgeserve.tables.wording import listed
from ridgeserve.web.requests import Settings, query_texts, read_body, settings_of

NOTES_HEADER = "Ridgeserve-Notes"

# An open string runs to the end of the text, so that no part of it is scanned twice.
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)
# Clients add these of their own accord, and none bears on a prediction.
_ROUTINE = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout", "signature_name"})


class PlainError(msgspec.Struct):
    error: str


def plain_error(error: RidgeserveError) -> PlainError:
    return PlainError(error.message)


def read_whole(request: Request) -> bytes:
    limit = min(request.max_content_length or MOST_DECODED_BYTES, MOST_DECODED_BYTES)
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    if request.environ.get("HTTP_CONTENT_ENCODING", "").lower() == "deflate":
        body = _inflated(request.get_data(), limit)
    else:
        spooled = read_body(request)
        body = spooled if isinstance(spooled, bytes) else spooled.read(limit + 1)
    if len(body) > limit:
        raise _too_large(limit)
    return body


def decode_object(text: bytes) -> dict[str, Any]:
    """Python's JSON writers give a missing number as a bare NaN, and the servers that they talk to accept it."""
    if b"NaN" in text:
        text = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", text)
    fields = decode_json(text)
    if not isinstance(fields, dict):
        raise UnreadableError("invalid_json", "The body must be a JSON object, with the data under one of its keys.")
    return fields


def settings_among(kind: type[Settings], request: Request, given: Mapping[str, Any]) -> tuple[Settings, list[Note]]:
    """Parameters meant for another server are no error, so that its callers keep working, but they get a note."""
    known = describe(kind)
    settings = settings_of(kind, query_texts(request), {name: given[name] for name in given if name in known})
    ignored = [name for name in given if name not in known and name not in _ROUTINE]
    return settings, [Note("parameters_ignored", f"Ignored the parameters {listed(ignored)}.")] if ignored else []


def note_codes(notes: Iterable[Note]) -> str:
    return ", ".join(dict.fromkeys(note.code for note in notes))


def with_notes(reply: Response, notes: list[Note]) -> Response:
    if notes:
        reply.headers[NOTES_HEADER] = note_codes(notes)
    return reply


def _inflated(packed: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(packed, limit + 1)
    except zlib.error as error:
        raise UnreadableError("damaged_file", f"The body is not valid deflate ({error}). Send it again.") from None
    if len(body) <= limit and (inflater.unused_data or not inflater.eof):
        raise UnreadableError("damaged_file", "The body is not one whole deflate stream. Send it again.")
    return body


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        "body_too_large",
        f"The body is past this route's limit of {limit // 2**20:,} MB. Send the rows in several requests.",
    )
