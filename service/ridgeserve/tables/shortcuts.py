"""Reads a few ordinary JSON rows cell by cell, where working on whole columns costs more than it saves."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ridgeserve.tables.date_spelling import parse_clock, parse_iso
from ridgeserve.tables.features import BooleanColumn, CategoryColumn, Column, DateColumn, NumberColumn
from ridgeserve.tables.marks import Marks

FEW_ROWS = 16
_LARGEST = 1e300

# Gives a cell's features, or None to leave the table to the general route.
Shortcut = Callable[[Any], Sequence[float] | None]


def shortcut_for(column: Column, marks: Marks) -> Shortcut:
    if isinstance(column, CategoryColumn):
        return _category(column)
    flag = (0.0,) if column.may_be_missing else ()
    if isinstance(column, NumberColumn):
        gap = (column.median, 1.0) if column.may_be_missing else None

        def number(cell: Any) -> Sequence[float] | None:
            if (type(cell) is float or type(cell) is int) and -_LARGEST < cell < _LARGEST:
                return gap if cell in marks.numbers else (cell, *flag)
            return gap if cell is None else None

        return number
    if isinstance(column, BooleanColumn):
        return lambda cell: (float(cell), *flag) if type(cell) is bool else None
    parse = parse_iso if isinstance(column, DateColumn) else parse_clock

    def moment(cell: Any) -> Sequence[float] | None:
        seconds = parse(cell) if type(cell) is str and not marks.declares(cell) else None
        return None if seconds is None else [feature.item() for feature in column.expand(np.array([seconds]))]

    # A format of the model's own may give an ISO-looking date another meaning.
    return (lambda cell: None) if isinstance(column, DateColumn) and "%Y-%d" in (column.style or "") else moment


def _category(column: CategoryColumn) -> Shortcut:
    codes = column.codes

    def category(cell: Any) -> Sequence[float] | None:
        if type(cell) is int and -_LARGEST < cell < _LARGEST:
            cell = str(cell)
        code = codes.get(cell) if type(cell) is str else None
        return None if code is None else (code,)

    return category


def read_rows(rows: list[Any], readers: Sequence[tuple[Any, Shortcut]]) -> list[float] | None:
    """The features of every row, end to end. Each reader comes with its key or index in a row."""
    values: list[float] = []
    try:
        for row in rows:
            for key, read in readers:
                features = read(row[key])
                if features is None:
                    return None
                values += features
    except KeyError:
        return None
    return values
