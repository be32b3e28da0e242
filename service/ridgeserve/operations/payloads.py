"""A request's body, as a JSON object of data and settings or as a file."""

import io
import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO, Literal, NamedTuple

import msgspec

from ridgeserve.errors import UnreadableError
from ridgeserve.settings.inputs import check_length, is_data, no_data_error, table_from, with_lists
from ridgeserve.tables import Encoder, ReadOptions, Table, read_file, read_parts
from ridgeserve.tables.formats.json_text import PIECE_BYTES, batches, check_nesting, too_deep
from ridgeserve.tables.formats.values import from_batches, is_pandas
from ridgeserve.tables.limits import check_decoded, check_shape
from ridgeserve.tables.table import in_order
from ridgeserve.tables.wording import quoted

# Small bodies are held in memory, and large ones in a temporary file.
Body = bytes | BinaryIO
Form = Literal["json", "file"]

# Most small bodies make one part, so that all of a column shows how its dates and numbers are spelt.
SMALL_BODY_ROWS = 200_000

_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=\{)")
_VALUES = msgspec.json.Decoder(dict[str, Any])
_UNDECODED = msgspec.json.Decoder(dict[str, msgspec.Raw])
_KINDS = {ord("["): list, ord("{"): dict}


class Payload(NamedTuple):
    """`data` holds `X` or `rows` and what goes with them, or is None if `body` is a file.

    The lists of a large body are left undecoded, to be read in parts.
    """

    body: Body
    data: dict[str, Any] | None
    settings: dict[str, Any]

    def table(self, options: ReadOptions, encoder: Encoder, also: Sequence[str] = ()) -> Table:
        if self.data is None:
            return read_file(self.body, options, known=(*encoder.names, *also))
        data = {name: decode_json(value) if type(value) is msgspec.Raw else value for name, value in self.data.items()}
        return table_from(data, options, len(encoder.names))

    def parts(self, options: ReadOptions, encoder: Encoder | None = None, also: Sequence[str] = ()) -> Iterator[Table]:
        """The table, as one or more parts that each fit in memory. `also` names columns besides the model's."""
        width = len(encoder.names) if encoder else None
        if self.data is None:
            known = (*(encoder.names if encoder else ()), *also)
            if not isinstance(self.body, bytes):
                return read_parts(self.body, options, known=known)
            return map(_within_limit, read_parts(io.BytesIO(self.body), options, known=known, rows=SMALL_BODY_ROWS))
        if isinstance(self.data.get("X", self.data.get("rows")), msgspec.Raw):
            return in_order(_json_parts(self.data, options, width))
        return iter([table_from(self.data, options, width)])


def open_payload(body: Body, is_setting: Callable[[str], bool] = lambda name: False) -> Payload:
    """For requests that are answered at once. A lone record is one row, but for its keys that are settings."""
    text = _bytes_of(body)
    fields = _json_object(text, _VALUES if isinstance(body, bytes) else _UNDECODED)
    if fields is None or is_pandas(kinds := _kinds(fields)):
        return Payload(body, None, {})
    if not isinstance(body, bytes):
        check_decoded(len(text))
        fields = {
            name: raw if kinds[name] is list and is_data(name, True) else decode_json(raw)
            for name, raw in fields.items()
        }
    if "rows" not in fields and kinds.get("X") not in (list, dict):
        record = {name: value for name, value in fields.items() if not is_setting(name)}
        if record and {list, dict}.isdisjoint(map(kinds.get, record)):
            return Payload(body, {"rows": [record]}, {name: fields[name] for name in fields.keys() - record.keys()})
    data = {name: value for name, value in fields.items() if is_data(name, kinds[name] is list)}
    if ("X" in data) == ("rows" in data):
        raise no_data_error()
    return Payload(body, data, {name: value for name, value in fields.items() if name not in data})


def _within_limit(part: Table) -> Table:
    """Only a large body may have any number of cells, or a few kB could keep a worker busy for an hour."""
    check_shape(part.origin.start + part.n_rows, part.width)
    return part


def _kinds(fields: dict[str, Any]) -> dict[str, type]:
    return {
        name: _KINDS.get(memoryview(value)[0], object) if type(value) is msgspec.Raw else type(value)
        for name, value in fields.items()
    }


def _json_parts(data: dict[str, Any], options: ReadOptions, width: int | None) -> Iterator[Table]:
    key = "X" if "X" in data else "rows"
    lists = {name: value for name, value in data.items() if name != key and isinstance(value, msgspec.Raw)}
    rows = sum(map(len, _batches(data[key]))) if lists else 0
    for name, raw in lists.items():
        check_length(name, sum(map(len, _batches(raw))), rows)
    entries = {name: chain.from_iterable(_batches(raw)) for name, raw in lists.items()}
    for part in from_batches(lambda: _batches(data[key]), key == "rows", options, width):
        yield with_lists(part, data | {name: list(islice(values, part.n_rows)) for name, values in entries.items()})


def _batches(raw: msgspec.Raw) -> Iterator[list[Any]]:
    view = memoryview(raw)
    pieces = (bytes(view[at : at + PIECE_BYTES]) for at in range(0, len(view), PIECE_BYTES))
    try:
        yield from batches(pieces)
    except UnicodeError as error:
        raise _not_json(error) from None


def settings_alone(body: Body) -> dict[str, Any] | None:
    """The settings in a JSON object that has no rows."""
    fields = _json_object(_bytes_of(body), _UNDECODED)
    if fields is None or "X" in fields or "rows" in fields or ("ranges" not in fields and is_pandas(_kinds(fields))):
        return None
    return {name: decode_json(raw) for name, raw in fields.items()}


class Upload(NamedTuple):
    """What a training request says, without its data having been decoded. `lists` names the data's keys."""

    form: Form
    settings: dict[str, Any]
    lists: frozenset[str] = frozenset()


def inspect_upload(body: Body) -> Upload:
    fields = _json_object(_bytes_of(body), _UNDECODED)
    if fields is None or is_pandas(kinds := _kinds(fields)):
        return Upload("file", {})
    lists = frozenset(name for name, kind in kinds.items() if is_data(name, kind is list))
    if ("X" in lists) == ("rows" in lists):
        raise no_data_error()
    return Upload("json", {name: decode_json(raw) for name, raw in fields.items() if name not in lists}, lists)


def read_upload(
    file: BinaryIO, form: Form, options: ReadOptions, known: Sequence[str] = (), width: int | None = None
) -> Table:
    """In an append, `known` are the names in the table so far, and `width` is the model's."""
    if form == "file":
        return read_file(file, options, known=known)
    fields = _json_object(file.read(), _VALUES) or {}
    data = {name: value for name, value in fields.items() if is_data(name, isinstance(value, list))}
    return table_from(data, options, width)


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
        at = re.search(r"\(byte (\d+)\)", str(error))
        raise _not_json(error, text[max(int(at[1]) - 40, 0) : int(at[1]) + 12] if at else b"") from None
    check_nesting(text)
    return fields


def _not_json(error: Exception, near: bytes = b"") -> UnreadableError:
    if isinstance(error, RecursionError):
        return too_deep()
    place = f", near {quoted(near.decode(errors='replace'))}" if near else ""
    return UnreadableError(
        "invalid_json",
        f"The body cannot be read as JSON: {error}{place}. JSON needs double quotes and UTF-8, and has no NaN or "
        "Infinity; write null for a missing value.",
    )


def _bytes_of(body: Body) -> bytes | mmap.mmap:
    return body if isinstance(body, bytes) else mmap.mmap(body.fileno(), 0, access=mmap.ACCESS_READ)
