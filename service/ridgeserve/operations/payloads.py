"""A request's body, as a JSON object of data and settings or as a file."""

import mmap
import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

import msgspec

from ridgeserve.errors import TooLargeError, UnreadableError
from ridgeserve.operations.limits import check_nesting, too_deep
from ridgeserve.settings.inputs import is_data, no_data_error, table_from
from ridgeserve.tables import Encoder, ReadOptions, Table, read_file, read_parts

# Small bodies are held in memory, and large ones in a temporary file.
Body = bytes | BinaryIO
Form = Literal["json", "file"]

# Decoded JSON takes about four times the size of its text, in the web worker.
MOST_DECODED_BYTES = 256 * 2**20

_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=\{)")
_VALUES = msgspec.json.Decoder(dict[str, Any])
_UNDECODED = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Payload(NamedTuple):
    """`data` holds `X` or `rows` and what goes with them, or is None if `body` is a file."""

    body: Body
    data: dict[str, Any] | None
    settings: dict[str, Any]

    def table(self, options: ReadOptions, encoder: Encoder, also_known: Sequence[str] = ()) -> Table:
        if self.data is not None:
            return table_from(self.data, options, len(encoder.names))
        return read_file(self.body, options, known=(*encoder.names, *also_known))

    def parts(self, options: ReadOptions, encoder: Encoder) -> Iterator[Table]:
        assert not isinstance(self.body, bytes)
        return read_parts(self.body, options, known=encoder.names)

    @property
    def is_large_file(self) -> bool:
        return self.data is None and not isinstance(self.body, bytes)


def open_payload(body: Body) -> Payload:
    """For requests that are answered at once. A lone object of plain values is JSON Lines with one row."""
    text = _bytes_of(body)
    if len(text) > MOST_DECODED_BYTES and _json_object(text, _UNDECODED) is not None:
        raise TooLargeError(
            "body_too_large",
            f"A JSON object of rows may have {MOST_DECODED_BYTES // 2**20} MB. Send the rows as CSV, JSON Lines or "
            "Parquet, which are scored in parts.",
        )
    fields = _json_object(text, _VALUES)
    if fields is None:
        return Payload(body, None, {})
    if fields and "rows" not in fields and {list, dict}.isdisjoint(map(type, fields.values())):
        return Payload(body, {"rows": [fields]}, {})
    data = _data_among(fields)
    if ("X" in data) == ("rows" in data):
        raise no_data_error()
    return Payload(body, data, {name: value for name, value in fields.items() if name not in data})


class Upload(NamedTuple):
    """What a training request says, without its data having been decoded. `lists` names the data's keys."""

    form: Form
    settings: dict[str, Any]
    lists: frozenset[str] = frozenset()


def inspect_upload(body: Body) -> Upload:
    fields = _json_object(_bytes_of(body), _UNDECODED)
    if fields is None:
        return Upload("file", {})
    lists = frozenset(name for name, raw in fields.items() if is_data(name, memoryview(raw)[0] == ord("[")))
    if ("X" in lists) == ("rows" in lists):
        raise no_data_error()
    return Upload("json", {name: decode_json(raw) for name, raw in fields.items() if name not in lists}, lists)


def read_upload(
    file: BinaryIO, form: Form, options: ReadOptions, known: Sequence[str] = (), width: int | None = None
) -> Table:
    """In an append, `known` are the names in the table so far, and `width` is the model's."""
    if form == "file":
        return read_file(file, options, known=known)
    return table_from(_data_among(_json_object(file.read(), _VALUES) or {}), options, width)


def _data_among(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if is_data(name, isinstance(value, list))}


def decode_json(text: bytes | msgspec.Raw) -> Any:
    try:
        value = msgspec.json.decode(text.removeprefix(b"\xef\xbb\xbf") if isinstance(text, bytes) else text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise _not_json(error) from None
    check_nesting(bytes(text))
    return value


def _json_object(text: bytes | mmap.mmap, decoder: msgspec.json.Decoder[Any]) -> dict[str, Any] | None:
    """None if the text is a file: anything but one JSON object, such as the several of JSON Lines."""
    start = _OBJECT_START.match(text)
    if start is None:
        return None
    try:
        fields = decoder.decode(memoryview(text)[start.end() :] if start.end() else text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        trailing = re.search(r"trailing characters \(byte (\d+)\)", str(error))
        if trailing and b"\n" in text[max(int(trailing[1]) - 200, 0) : start.end() + int(trailing[1])]:
            return None
        raise _not_json(error) from None
    check_nesting(text)
    return fields


def _not_json(error: Exception) -> UnreadableError:
    if isinstance(error, RecursionError):
        return too_deep()
    return UnreadableError(
        "invalid_json",
        f"The body cannot be read as JSON: {error}. JSON needs double quotes and UTF-8, and has no NaN or Infinity; "
        "write null for a missing value.",
    )


def _bytes_of(body: Body) -> bytes | mmap.mmap:
    return body if isinstance(body, bytes) else mmap.mmap(body.fileno(), 0, access=mmap.ACCESS_READ)
