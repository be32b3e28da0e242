"""Cells held by Arrow, so that a large file needs no Python object for each."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeserve.arrays import Floats, Indices
from ridgeserve.tables.cells import Cells, Distinct, json_safe

_PROBE_ROWS = 100


class ArrowCells(Cells):
    """A chunked array of strings, numbers or booleans."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def take(self, rows: Indices) -> Cells:
        return ArrowCells(self._array.take(rows))

    def given(self) -> list[Any]:
        return [json_safe(cell) for cell in self._array.to_pylist()]

    def plain_numbers(self, decimal: str | None, blanks: Collection[str]) -> Floats | None:
        if pa.types.is_boolean(self._array.type):
            return None
        if not pa.types.is_string(self._array.type):
            return self._array.cast(pa.float64(), safe=False).to_numpy()
        # A cast that fails in every row is slow, so a few rows go first.
        if len(self._array) > _PROBE_ROWS and _parse(self._array[:_PROBE_ROWS], decimal, blanks) is None:
            return None
        return _parse(self._array, decimal, blanks)

    @cached_property
    def distinct(self) -> Distinct:
        encoded = self._array.combine_chunks().dictionary_encode(null_encoding="encode")
        values = [json_safe(cell) for cell in encoded.dictionary.to_pylist()]
        return Distinct(values, encoded.indices.to_numpy().astype(np.intp))


def _parse(text: Any, decimal: str | None, blanks: Collection[str]) -> Floats | None:
    blank = pc.is_in(text, pa.array(list(blanks), pa.string()))
    if pc.any(blank).as_py():
        text = pc.if_else(blank, None, text)
    if decimal != "." and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
