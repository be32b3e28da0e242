"""JSON text within bounds: on its nesting, and on how much of a long array is decoded at once."""

import mmap
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from ridgeserve.errors import UnreadableError
from ridgeserve.tables import limits

PIECE_BYTES = 2**20

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
# Python's json module writes a missing number as NaN. Infinity becomes text, to be refused with its row and column.
_STRING_OR_CONSTANT = re.compile(r"""("(?:[^"\\]|\\.)*+"?)|NaN|(-?Infinity)""")
_IS_MARK = np.isin(np.arange(256), list(b'"[]{},'))


def decode(text: str, place: str) -> Any:
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_CONSTANT.sub(lambda match: match[1] or (f'"{match[2]}"' if match[2] else "null"), text)
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UnreadableError(
            "invalid_json",
            f"{place} is not valid JSON ({error}). "
            "Give one object on each line, or one array of objects, with null for a missing value.",
        ) from None
    if text.count("[") + text.count("{") > limits.current().json_depth:
        check_nesting(text.encode())
    return value


def batches(chunks: Iterable[bytes]) -> Iterator[list[Any]]:
    """The entries of one array, about a chunk at a time."""
    count = 0
    for array in _shorter_arrays(chunks):
        batch = decode(array.decode(), f"The text after row {count:,}" if count else "The file")
        if batch or not count:
            yield batch
        count += len(batch)


def _shorter_arrays(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held, searched = b"", 0
    for chunk in chunks:
        # While one long entry goes on, the searches get rarer.
        if len(held) > 2 * searched and (searched := len(held)) and (cut := _last_comma(held)):
            yield held[:cut] + b"]"
            held, searched = b"[" + held[cut + 1 :], 0
        held += chunk
        limits.check_decoded(len(held))
    yield held


def _last_comma(text: bytes) -> int | None:
    """Of those between the entries of the array that the text starts."""
    codes = np.frombuffer(text.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    places = np.flatnonzero(_IS_MARK[codes])
    marks = codes[places]
    outside = ~np.logical_xor.accumulate(marks == ord('"'))
    commas = places[outside & (marks == ord(",")) & (np.cumsum(_STEPS[marks] * outside, dtype=np.int32) == 1)]
    return int(commas[-1]) if len(commas) else None


def check_nesting(text: bytes | mmap.mmap) -> None:
    if is_deeper(text, limits.current().json_depth):
        raise too_deep()


def too_deep() -> UnreadableError:
    depth = limits.current().json_depth
    return UnreadableError(
        "invalid_json",
        f"The JSON is nested too deeply: the limit is {depth} levels. Flatten it, or raise --max-json-depth.",
    )


def is_deeper(text: bytes | mmap.mmap, most: int) -> bool:
    """`text` is valid JSON, and `[]` has a depth of 1."""
    depth, in_string, escape = 0, False, b""
    for start in range(0, len(text), PIECE_BYTES):
        piece = escape + text[start : start + PIECE_BYTES]
        if b"\\" in piece:
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        marks = piece.translate(None, _NOT_MARKS).replace(b'""', b"")
        if len(marks) <= most and len(text) <= PIECE_BYTES:
            return False
        if marks:
            codes = np.frombuffer(marks, np.uint8)
            quoted = np.logical_xor.accumulate(codes == ord('"')) ^ in_string
            depths = depth + np.cumsum(_STEPS[codes] * ~quoted, dtype=np.int32)
            if depths.max() > most:
                return True
            depth, in_string = int(depths[-1]), bool(quoted[-1])
    return False
