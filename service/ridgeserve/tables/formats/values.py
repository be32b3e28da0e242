"""Tables from JSON arrays and records, or from a NumPy array."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.errors import UnusableError
from ridgeserve.tables.cells import ValueCells, as_floats, cells_of
from ridgeserve.tables.formats.header import positional_names
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.options import DEFAULT_OPTIONS, ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import counted, quoted

_ARRAY = Origin(named=False)
_RECORDS = Origin()


def from_matrix(
    X: list[Any] | NDArray[Any], *, width: int | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> Table:
    """A flat X is one column, except that it is one row for a model whose `width` is above 1."""
    flat_is_row = width is not None and width != 1
    if isinstance(X, np.ndarray):
        return _from_array(np.asarray(X), flat_is_row, options)
    if not isinstance(X, list):
        raise UnusableError("invalid_shape", f"`X` is {quoted(X)}. Give a list of rows, such as [[1, 2], [3, 4]].")
    if not X:
        return _from_array(np.empty((0, width or 0)), flat_is_row, options)
    rows = X if isinstance(X[0], list) else [X] if flat_is_row else [[cell] for cell in X]
    columns = _row_length(rows)
    check_shape(len(rows), columns)
    cells = rows[0] if len(rows) == 1 else list(chain.from_iterable(rows))
    numbers = as_floats(cells)
    if numbers is None:
        _refuse_nesting(cells, columns)
    matrix = None if numbers is None else numbers.reshape(len(rows), columns)
    names = positional_names(columns)
    return Table(names, len(rows), lambda index: ValueCells(cells[index::columns]), options, _ARRAY, (), matrix, rows)


def from_records(rows: list[Any], options: ReadOptions = DEFAULT_OPTIONS) -> Table:
    """A key that a record lacks is a missing value there."""
    if not isinstance(rows, list):
        raise UnusableError("invalid_shape", f'`rows` is {quoted(rows)}. Give a list such as [{{"area": 70}}].')
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise UnusableError(
                "invalid_shape",
                f"Row {index + 1} (index {index}) is {quoted(row)}, not an object. Write each row like "
                '{"area": 70}, or send lists as `X`.',
            )
    names = tuple(rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows)))
    check_shape(len(rows), len(names))

    def load(index: int) -> ValueCells:
        name = names[index]
        return ValueCells([row.get(name) for row in rows])

    return Table(names, len(rows), load, options, _RECORDS, (), None, rows)


def _from_array(array: NDArray[Any], flat_is_row: bool, options: ReadOptions) -> Table:
    if array.ndim not in (1, 2):
        raise UnusableError("invalid_shape", f"`X` has {array.ndim} dimensions. Give rows and columns.")
    grid = array if array.ndim == 2 else array[None, :] if flat_is_row and len(array) else array[:, None]
    check_shape(*grid.shape)
    matrix = grid if grid.dtype.kind in "fiu" and grid.itemsize <= 8 else None
    names = positional_names(grid.shape[1])
    return Table(names, len(grid), lambda index: cells_of(grid[:, index]), options, _ARRAY, (), matrix)


def _row_length(rows: list[Any]) -> int:
    length = len(rows[0])
    if len(rows) > 1 and (set(map(type, rows)) != {list} or set(map(len, rows)) != {length}):
        for index, row in enumerate(rows):
            if not isinstance(row, list) or len(row) != length:
                found = f"has {counted(len(row), 'value')}" if isinstance(row, list) else f"is {quoted(row)}"
                raise UnusableError(
                    "ragged_rows",
                    f"In `X`, row {index + 1} (index {index}) {found}, but the first row is a list of "
                    f"{length}. Give every row the same length, with null for a missing value.",
                )
    return length


def _refuse_nesting(cells: list[Any], columns: int) -> None:
    if {list, dict}.isdisjoint(map(type, cells)):
        return
    index = next(index for index, cell in enumerate(cells) if isinstance(cell, list | dict))
    row = index // columns
    raise UnusableError(
        "nested_value",
        f"In `X`, row {row + 1} (index {row}) holds {quoted(cells[index])} where a single value belongs. "
        "Give a list of rows of values, or send objects as `rows`.",
    )
