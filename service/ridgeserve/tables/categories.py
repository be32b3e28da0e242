"""Reads a column as categories or as truth values."""

import math
from collections.abc import Callable
from typing import Any

from ridgeserve.tables.marks import Marks
from ridgeserve.tables.parsed import MISSING, Parsed, spread
from ridgeserve.tables.spelling import level_name, parse_truth, to_float
from ridgeserve.tables.table import Table

_BITS = {"0": 0.0, "f": 0.0, "n": 0.0, "1": 1.0, "t": 1.0, "y": 1.0}


def is_single_value(cell: Any) -> bool:
    return isinstance(cell, str) or (isinstance(cell, int | float) and math.isfinite(to_float(cell)))


def level_names(table: Table, name: str, marks: Marks) -> list[str]:
    cells = table.column(name).distinct.values
    return sorted({level_name(cell) for cell in cells if is_single_value(cell) and not marks.hides_category(cell)})


def parse_categories(table: Table, name: str, marks: Marks, code_of: Callable[[str], float]) -> Parsed:
    def code(cell: Any) -> float | None:
        if marks.hides_category(cell):
            return MISSING
        return code_of(level_name(cell)) if is_single_value(cell) else None

    distinct = table.column(name).distinct
    return Parsed(spread(distinct, [code(cell) for cell in distinct.values]))


def parse_booleans(table: Table, name: str, marks: Marks, *, bits: bool) -> Parsed:
    """With `bits`, 0 and 1, f and t, and n and y also count as false and true."""

    def truth(cell: Any) -> float | None:
        if marks.hides_category(cell):
            return MISSING
        value = parse_truth(cell)
        if value is None and bits and is_single_value(cell):
            return MISSING if marks.hides_value(cell) else _BITS.get(level_name(cell).lower())
        return value

    distinct = table.column(name).distinct
    return Parsed(spread(distinct, [truth(cell) for cell in distinct.values]))
