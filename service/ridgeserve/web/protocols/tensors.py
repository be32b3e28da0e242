"""The Open Inference Protocol's tensors, as JSON and as little-endian bytes."""

import base64
import math
import struct
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from ridgeserve.errors import UnreadableError
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.wording import counted, quoted

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "BF16", "FP32", "FP64", "BYTES",
]  # fmt: skip
# A tensor's elements, row after row.
Elements = list[Any] | NDArray[Any]
Size = Annotated[int, Meta(ge=0, lt=2**62)]

_DTYPES = {
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BF16": np.dtype("<u2"),
    "BOOL": np.dtype("u1"),
}
_LENGTH = struct.Struct("<I")
_NUMBERS = frozenset({int, float, type(None)})
# MLServer's codec sends an array of mixed objects as BYTES, with its numbers left as they are.
_JSON_TYPES = {"BOOL": frozenset({bool, int, type(None)}), "BYTES": _NUMBERS | {str, bool}}
# MLServer's codecs name the way in which they packed a value into BYTES.
_UNPACKERS: dict[str | None, Callable[[str], Any]] = {
    "pd_json": msgspec.json.decode,
    "base64": lambda text: base64.b64decode(text, validate=True).decode(),
}


class InputParameters(msgspec.Struct, frozen=True):
    binary_data_size: Size | None = None
    content_type: str | None = None


class InputTensor(msgspec.Struct):
    """`data` is flat or nested in rows. A binary tensor has `parameters.binary_data_size` in its place."""

    name: str
    shape: list[Size]
    datatype: Datatype
    data: Any = None
    parameters: InputParameters | None = None


def read_elements(tensors: list[InputTensor], binary: memoryview) -> list[Elements]:
    """`binary` is what follows the JSON. Each tensor takes its share in turn, and nothing may be left."""
    found, offset = [], 0
    for tensor in tensors:
        parameters, count = tensor.parameters or InputParameters(), _count(tensor)
        size = parameters.binary_data_size
        if (size is None) == (tensor.data is None):
            raise _malformed(tensor, "needs either `data` or `parameters.binary_data_size`, and not both")
        if size is None:
            elements: Elements = _from_json(tensor, count)
        elif size > len(binary) - offset:
            raise _malformed(
                tensor,
                f"has a `binary_data_size` of {size:,}, but only {len(binary) - offset:,} bytes are left after the "
                "JSON, whose length goes in the Inference-Header-Content-Length header",
            )
        else:
            read = _strings if tensor.datatype == "BYTES" else _numbers
            elements, offset = read(tensor, count, binary[offset : offset + size]), offset + size
        if tensor.datatype == "BYTES" and parameters.content_type in _UNPACKERS:
            elements = _unpacked(tensor, elements, parameters.content_type)
        found.append(elements)
    if offset < len(binary):
        raise UnreadableError(
            "invalid_tensor",
            f"The body has {counted(len(binary) - offset, 'byte')} after its last tensor. Check each "
            "`binary_data_size`, and the Inference-Header-Content-Length header.",
        )
    return found


def to_binary(datatype: Datatype, elements: list[Any]) -> bytes:
    """A null becomes NaN, or an empty string."""
    if datatype != "BYTES":
        return np.array(elements, dtype=_DTYPES[datatype]).tobytes()
    encoded = [(text or "").encode() for text in elements]
    return b"".join(_LENGTH.pack(len(text)) + text for text in encoded)


def _count(tensor: InputTensor) -> int:
    if len(tensor.shape) > 2:
        raise _malformed(tensor, f"has {len(tensor.shape):,} dimensions, and a table has rows and columns only")
    rows, columns, *_ = *tensor.shape, 1, 1
    check_shape(rows, columns)
    return math.prod(tensor.shape)


def _from_json(tensor: InputTensor, count: int) -> list[Any]:
    elements = tensor.data if isinstance(tensor.data, list) else [tensor.data]
    if elements and isinstance(elements[0], list) and len(tensor.shape) == 2:
        if set(map(type, elements)) != {list} or set(map(len, elements)) != {tensor.shape[1]}:
            raise _malformed(tensor, f"has the shape {tensor.shape}, but not every row in `data` has that length")
        elements = list(chain.from_iterable(elements))
    if len(elements) != count:
        raise _malformed(tensor, f"has the shape {tensor.shape}, but {counted(len(elements), 'value')} in `data`")
    allowed, dtype = _JSON_TYPES.get(tensor.datatype, _NUMBERS), _DTYPES.get(tensor.datatype)
    if not allowed.issuperset(map(type, elements)):
        _refuse_first(tensor, elements, lambda element: type(element) not in allowed)
    if dtype is not None and "INT" in tensor.datatype:
        least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        _refuse_first(tensor, elements, lambda number: number and (number % 1 or not least <= number <= most))
    if tensor.datatype == "BOOL":
        _refuse_first(tensor, elements, lambda truth: truth not in (0, 1, None))
        return [None if truth is None else bool(truth) for truth in elements]
    return elements


def _refuse_first(tensor: InputTensor, elements: list[Any], is_unfit: Callable[[Any], Any]) -> None:
    for index, element in enumerate(elements):
        if is_unfit(element):
            raise _malformed(tensor, f"is {tensor.datatype}, but holds {quoted(element)} at index {index}")


def _numbers(tensor: InputTensor, count: int, raw: memoryview) -> Elements:
    dtype = _DTYPES[tensor.datatype]
    if len(raw) != count * dtype.itemsize:
        raise _malformed(
            tensor,
            f"has {len(raw):,} bytes, but {tensor.datatype} of shape {tensor.shape} takes {count * dtype.itemsize:,}",
        )
    numbers = np.frombuffer(raw, dtype)
    if tensor.datatype == "BOOL":
        if numbers.max(initial=0) > 1:
            raise _malformed(tensor, f"is BOOL, but holds the byte {numbers.max()} at index {numbers.argmax()}")
        return numbers.view(bool)
    if tensor.datatype == "BF16":
        # The upper half of an FP32.
        numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
    if numbers.dtype.kind != "f":
        return numbers
    # Multiplying widens the numbers, and quiets a signalling NaN, which every later step would warn of.
    with np.errstate(invalid="ignore"):
        return np.multiply(numbers, 1.0, dtype=np.float64)


def _strings(tensor: InputTensor, count: int, raw: memoryview) -> Elements:
    if count * _LENGTH.size > len(raw):
        raise _malformed(tensor, f"has {len(raw):,} bytes, too few for the strings of shape {tensor.shape}")
    strings, end = [], 0
    for index in range(count):
        start = end + _LENGTH.size
        if start > len(raw) or (end := start + _LENGTH.unpack_from(raw, end)[0]) > len(raw):
            raise _malformed(tensor, f"is cut short in the string at index {index}; each starts with a 4-byte length")
        try:
            strings.append(str(raw[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise _malformed(tensor, f"has a string that is not UTF-8 at index {index}") from None
    if end < len(raw):
        raise _malformed(tensor, f"has {counted(len(raw) - end, 'byte')} after the strings of shape {tensor.shape}")
    return strings


def _unpacked(tensor: InputTensor, elements: Elements, content_type: str | None) -> list[Any]:
    unpack = _UNPACKERS[content_type]
    try:
        return [unpack(element) if isinstance(element, str) else element for element in elements]
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise _malformed(tensor, f"has the `content_type` {content_type}, but a string that is not that") from None


def _malformed(tensor: InputTensor, fault: str) -> UnreadableError:
    return UnreadableError("invalid_tensor", f"The input {quoted(tensor.name)} {fault}. Correct the tensor.")
