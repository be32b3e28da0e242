"""A column read as one type, and the errors for the cells that do not fit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Distinct
from ridgeserve.tables.spelling import is_infinite
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import quoted

MISSING = math.nan
UNFIT = math.inf


class Parsed(NamedTuple):
    """`values` is NaN where a cell is missing, and infinite where it does not fit the type."""

    values: Floats
    # How the column was written: its decimal mark, or its order of day and month.
    style: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def unfit(self) -> Mask:
        return np.isinf(self.values)


def spread(distinct: Distinct, values: Sequence[float | None]) -> Floats:
    """One result for each distinct value, None if it does not fit, as one for each row."""
    return np.array([UNFIT if value is None else value for value in values], dtype=np.float64)[distinct.codes]


def unfit_error(table: Table, name: str, row: int, wanted: str, remedy: str) -> UnusableError:
    cell = table.column(name).at(row)
    start = f"Column {quoted(name)} has {quoted(cell)} in {table.place(row)}"
    if is_infinite(cell):
        return UnusableError(
            "not_finite", f"{start}, which is infinite or too large for a 64-bit number. Correct the cell."
        )
    if isinstance(cell, list | dict):
        return UnusableError("nested_value", f"{start}, where a single value belongs. Give each value a column.")
    return UnusableError("invalid_value", f"{start}, which is not {wanted}. {remedy}")


def require_fit(table: Table, name: str, parsed: Parsed, wanted: str, remedy: str) -> Floats:
    unfit = parsed.unfit
    if unfit.any():
        raise unfit_error(table, name, int(unfit.argmax()), wanted, remedy)
    return parsed.values
