"""A column's cells before they have a type.

Typing takes one of two routes: `plain_numbers` converts a clean column at once, and anything else is
worked out for each of its `distinct` values.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats, Indices, Mask

_NUMBER_OR_NULL = {int, float, type(None)}


class Distinct(NamedTuple):
    """Row i holds `values[codes[i]]`."""

    values: list[Any]
    codes: Indices

    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.values))


class Cells(ABC):
    @abstractmethod
    def take(self, rows: Indices) -> "Cells": ...

    @abstractmethod
    def given(self) -> list[Any]:
        """Every cell as a JSON value, None for an empty one."""

    @abstractmethod
    def plain_numbers(self, decimal: str | None, blanks: Collection[str]) -> Floats | None:
        """The column as numbers, or None if that needs a closer look. No `decimal` allows no mark at all."""

    @cached_property
    def distinct(self) -> Distinct:
        cells = self.given()
        # The type is part of the key because True == 1; lists and objects cannot be keys themselves.
        keys = [(type(cell), None if isinstance(cell, list | dict) else cell) for cell in cells]
        values = dict(zip(keys, cells, strict=True))
        code_of = {key: code for code, key in enumerate(values)}
        return Distinct(list(values.values()), np.fromiter(map(code_of.get, keys), np.intp, len(keys)))

    def matching(self, pattern: str) -> Mask:
        """The cells of text in which a regular expression is found."""
        found = [isinstance(cell, str) and bool(re.search(pattern, cell)) for cell in self.distinct.values]
        return np.array(found, dtype=bool)[self.distinct.codes]

    def at(self, row: int) -> Any:
        return self.take(np.array([row])).given()[0]


class ArrayCells(Cells):
    """A NumPy vector of numbers."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    def take(self, rows: Indices) -> Cells:
        return ArrayCells(self._values[rows])

    def given(self) -> list[Any]:
        return [json_safe(cell) for cell in self._values.tolist()]

    def plain_numbers(self, decimal: str | None, blanks: Collection[str]) -> Floats:
        return np.ascontiguousarray(self._values, dtype=np.float64)


class ValueCells(Cells):
    """Python values, from JSON or a worksheet."""

    def __init__(self, values: list[Any]) -> None:
        self._values = values

    def take(self, rows: Indices) -> Cells:
        return ValueCells([self._values[row] for row in rows.tolist()])

    def given(self) -> list[Any]:
        return [json_safe(cell) for cell in self._values]

    def plain_numbers(self, decimal: str | None, blanks: Collection[str]) -> Floats | None:
        return as_floats(self._values)


def as_floats(values: list[Any]) -> Floats | None:
    """Numbers and nulls as an array. NumPy alone would also convert "1.5" and True."""
    if not set(map(type, values)) <= _NUMBER_OR_NULL:
        return None
    try:
        return np.array(values, dtype=np.float64)
    except OverflowError:
        return None


def cells_of(values: list[Any] | NDArray[Any]) -> Cells:
    if isinstance(values, list):
        return ValueCells(values)
    if values.ndim == 1 and values.dtype.kind in "fiu":
        return ArrayCells(values)
    return ValueCells((values.astype(str) if values.dtype.kind in "MS" else values).tolist())


def json_safe(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
    if cell is None or isinstance(cell, int | list | dict):
        return cell
    return json_safe(cell.item()) if isinstance(cell, np.number | np.bool_) else str(cell)
