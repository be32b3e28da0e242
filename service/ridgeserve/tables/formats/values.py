"""Tables from JSON arrays and records, or from a NumPy array."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.errors import UnusableError
from ridgeserve.tables.cells import ValueCells, as_floats, cells_of
from ridgeserve.tables.formats.header import positional_names, unique_names
from ridgeserve.tables.limits import check_shape, part_rows
from ridgeserve.tables.options import DEFAULT_OPTIONS, ReadOptions
from ridgeserve.tables.table import Origin, Table, folded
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
    return _from_lists(rows, _usual_length(rows, width, options), options)


def from_records(rows: list[Any], options: ReadOptions = DEFAULT_OPTIONS) -> Table:
    """A key that a record lacks is a missing value there."""
    if not isinstance(rows, list):
        raise UnusableError("invalid_shape", f'`rows` is {quoted(rows)}. Give a list such as [{{"area": 70}}].')
    return _from_records(rows, None, options)


def from_batches(
    batches: Callable[[], Iterable[list[Any]]], are_records: bool, options: ReadOptions, width: int | None = None
) -> Iterator[Table]:
    """The parts of a long list of records, or of an `X`. A key that a whole part lacks is still a column of it."""
    keys: dict[str, None] = {}
    for batch in batches() if are_records else ():
        keys |= dict.fromkeys(chain.from_iterable(filter(dict.__instancecheck__, batch)))
        check_shape(1, len(keys))
    start, length = 0, None
    for batch in batches():
        if not are_records and length is None and not (batch and isinstance(batch[0], list)):
            yield from_matrix(batch, width=width, options=options)
            start += len(batch)
            continue
        length = len(keys) if are_records else _usual_length(batch, width, options) if length is None else length
        check_shape(start + len(batch), length, in_parts=True)
        step = part_rows(len(batch), length)
        for rows in (batch[at : at + step] for at in range(0, len(batch) or 1, step)):
            if are_records:
                yield _from_records(rows, tuple(keys), options, start)
            else:
                yield _from_lists(rows, length, options, start)
            start += len(rows)


def is_pandas(kinds: Mapping[str, type]) -> bool:
    """Whether a JSON object with values of these types is what `DataFrame.to_json` writes."""
    is_split = {"columns", "data"} <= kinds.keys() <= {"columns", "data", "index"} and set(kinds.values()) == {list}
    is_nested = set(kinds.values()) == {dict} and kinds.keys() not in ({"X"}, {"rows"})
    return is_split or is_nested or kinds == {"schema": dict, "data": list}


def from_pandas(frame: dict[str, Any], options: ReadOptions, known: Sequence[str] = ()) -> Table:
    """The orientations `columns`, `index`, `split` and `table`. Rows keep the order in which they were written."""
    if isinstance(frame.get("columns"), list):
        names, notes = unique_names(list(map(str, frame["columns"])))
        table = _from_lists(frame["data"], len(names), options, key="data")
        table.notes = notes
        return table.renamed(dict(zip(names, table.names, strict=True)))
    if isinstance(frame.get("data"), list):
        return from_records(frame["data"], options)
    inner = dict.fromkeys(chain.from_iterable(frame.values()))
    expected = set(map(folded, known))

    def as_names(keys: Iterable[str]) -> tuple[int, bool]:
        return len(expected.intersection(map(folded, keys))), not all(map(str.isdecimal, keys))

    if as_names(inner) > as_names(frame):
        return from_records(list(frame.values()), options)
    check_shape(len(inner), len(frame))
    columns = list(frame.values())
    return Table(tuple(frame), len(inner), lambda at: ValueCells(list(map(columns[at].get, inner))), options, _RECORDS)


def _from_lists(rows: list[Any], columns: int, options: ReadOptions, start: int = 0, key: str = "X") -> Table:
    def error_for(row: Any, index: int) -> UnusableError:
        found = f"has {counted(len(row), 'value')}" if isinstance(row, list) else f"is {quoted(row)}"
        return UnusableError(
            "ragged_rows",
            f"In `{key}`, row {index + 1} (index {index}) {found}, but should be a list of "
            f"{columns}. Give every row the same length, with null for a missing value.",
        )

    check_shape(len(rows), columns)
    origin = _ARRAY
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {columns}:
        odd = (at for at, row in enumerate(rows) if not isinstance(row, list) or len(row) != columns)
        rows, origin = _emptied(
            rows, odd, [None] * columns, lambda at: error_for(rows[at], start + at), options, origin
        )
    cells = rows[0] if len(rows) == 1 else list(chain.from_iterable(rows))
    numbers = as_floats(cells)
    if numbers is None and key == "X" and not options.skips:
        _refuse_nesting(cells, columns, start)
    matrix = None if numbers is None else numbers.reshape(len(rows), columns)
    names = positional_names(columns)
    return Table(names, len(rows), lambda index: ValueCells(cells[index::columns]), options, origin, (), matrix, rows)


def _from_records(rows: list[Any], names: tuple[str, ...] | None, options: ReadOptions, start: int = 0) -> Table:
    def error_for(at: int) -> UnusableError:
        return UnusableError(
            "invalid_shape",
            f"Row {start + at + 1} (index {start + at}) is {quoted(rows[at])}, not an object. Write each row like "
            '{"area": 70}, or send lists as `X`.',
        )

    origin = _RECORDS
    if odd := [at for at, row in enumerate(rows) if not isinstance(row, dict)]:
        rows, origin = _emptied(rows, odd, {}, error_for, options, origin)
    names = names or tuple(rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows)))
    check_shape(len(rows), len(names))

    def load(index: int) -> ValueCells:
        name = names[index]
        return ValueCells([row.get(name) for row in rows])

    return Table(names, len(rows), load, options, origin, (), None, rows)


def _emptied(
    rows: list[Any],
    odd: Iterable[int],
    empty: Any,
    error_for: Callable[[int], UnusableError],
    options: ReadOptions,
    origin: Origin,
) -> tuple[list[Any], Origin]:
    """The first `odd` row is an error, unless they may all be skipped."""
    faults = {}
    for at in odd:
        faults[at] = error_for(at)
        if not options.skips:
            raise faults[at]
    return [empty if at in faults else row for at, row in enumerate(rows)], origin._replace(faults=faults)


def _usual_length(rows: list[Any], width: int | None, options: ReadOptions) -> int:
    """The first row's, unless that row may itself be the one to skip."""
    if options.skips and any(isinstance(row, list) and len(row) == width for row in rows):
        return width or 0
    return len(rows[0])


def _from_array(array: NDArray[Any], flat_is_row: bool, options: ReadOptions) -> Table:
    if array.ndim not in (1, 2):
        raise UnusableError("invalid_shape", f"`X` has {array.ndim} dimensions. Give rows and columns.")
    grid = array if array.ndim == 2 else array[None, :] if flat_is_row and len(array) else array[:, None]
    check_shape(*grid.shape)
    matrix = grid if grid.dtype.kind in "fiu" and grid.itemsize <= 8 else None
    names = positional_names(grid.shape[1])
    return Table(names, len(grid), lambda index: cells_of(grid[:, index]), options, _ARRAY, (), matrix)


def _refuse_nesting(cells: list[Any], columns: int, start: int) -> None:
    if {list, dict}.isdisjoint(map(type, cells)):
        return
    index = next(index for index, cell in enumerate(cells) if isinstance(cell, list | dict))
    row = start + index // columns
    raise UnusableError(
        "nested_value",
        f"In `X`, row {row + 1} (index {row}) holds {quoted(cells[index])} where a single value belongs. "
        "Give a list of rows of values, or send objects as `rows`.",
    )
