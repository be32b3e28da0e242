"""Cells held by Arrow, so that a large file needs no Python object for each."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.tables.cells import Cells, Distinct, ValueCells, json_safe

_PROBE_ROWS = 100


class ArrowCells(Cells):
    """A chunked array of strings, numbers or booleans."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def take(self, rows: Indices) -> Cells:
        return ArrowCells(self._array.take(_from_numpy(rows)))

    def given(self) -> list[Any]:
        return [json_safe(cell) for cell in self._array.to_pylist()]

    def plain_numbers(self, decimal: str | None, blanks: Collection[str]) -> Floats | None:
        if pa.types.is_boolean(self._array.type):
            return None
        if not pa.types.is_string(self._array.type):
            return as_floats(self._array)
        # A cast that fails in every row is slow, so a few rows go first.
        if len(self._array) > _PROBE_ROWS and _parse(self._array[:_PROBE_ROWS], decimal, blanks) is None:
            return None
        return _parse(self._array, decimal, blanks)

    def matching(self, pattern: str) -> Mask:
        # Arrow compiles the pattern for each call, which costs more than a few rows do.
        if len(self._array) < _PROBE_ROWS or not pa.types.is_string(self._array.type) or self._array.null_count:
            return super().matching(pattern)
        return to_numpy(pc.match_substring_regex(self._array, pattern).cast(pa.uint8())) > 0

    @cached_property
    def distinct(self) -> Distinct:
        encoded = _joined(self._array).dictionary_encode(null_encoding="encode")
        values = [json_safe(cell) for cell in encoded.dictionary.to_pylist()]
        return Distinct(values, to_numpy(encoded.indices).astype(np.intp))


def concatenated(pieces: Sequence[Cells]) -> Cells:
    arrays = [piece._array for piece in pieces if isinstance(piece, ArrowCells)]
    if len(arrays) == len(pieces) and len({array.type for array in arrays}) == 1:
        return ArrowCells(pa.chunked_array([chunk for array in arrays for chunk in array.chunks], arrays[0].type))
    return ValueCells([cell for piece in pieces for cell in piece.given()])


def _parse(text: Any, decimal: str | None, blanks: Collection[str]) -> Floats | None:
    blank = pc.is_in(text, _strings(blanks))
    if pc.any(blank).as_py():
        text = pc.if_else(blank, pa.nulls(1, pa.string())[0], text)
    if decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        return as_floats(text)
    except pa.ArrowInvalid:
        return None


# Arrow's own conversions import pandas wherever that is installed, which takes longer than most files do.


def to_numpy(array: Any) -> NDArray[Any]:
    """A read-only view of numbers without nulls."""
    return np.from_dlpack(_joined(array) if isinstance(array, pa.ChunkedArray) else array)


def _joined(chunks: Any) -> Any:
    return chunks.combine_chunks() if chunks.num_chunks else pa.nulls(0, chunks.type)


def as_floats(array: Any) -> Floats:
    numbers = array.cast(pa.float64(), safe=False)
    return to_numpy(pc.coalesce(numbers, _from_numpy(np.array([np.nan]))[0]) if numbers.null_count else numbers)


def _from_numpy(values: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def _strings(texts: Collection[str]) -> Any:
    encoded = [text.encode(errors="replace") for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))
