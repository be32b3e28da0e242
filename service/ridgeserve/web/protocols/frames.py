"""Tables from the shapes in which data frames and arrays travel."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from ridgeserve.errors import UnusableError
from ridgeserve.tables import ReadOptions, Table, from_matrix, from_records
from ridgeserve.tables.cells import cells_of
from ridgeserve.tables.encoder import FEW_ROWS
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.table import Origin
from ridgeserve.tables.wording import counted, quoted
from ridgeserve.web.protocols.tensors import Elements

Names = tuple[str, ...]


def from_columns(names: Names, columns: Sequence[Elements], options: ReadOptions) -> Table:
    rows = len(columns[0]) if columns else 0
    check_shape(rows, len(names))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise UnusableError("duplicate_column", f"Several columns are named {quoted(repeated)}. Send each once.")
    _check_lengths(names, columns)
    # The encoder reads a few records faster than whole columns.
    records = _records(names, columns) if rows <= FEW_ROWS else None
    return Table(names, rows, lambda index: cells_of(columns[index]), options, Origin(), rows=records)


def from_rows(key: str, rows: Any, width: int, options: ReadOptions) -> Table:
    with _called(key):
        return from_matrix(rows, width=width, options=options)


def from_objects(key: str, rows: Any, options: ReadOptions) -> Table:
    with _called(key):
        return from_records(rows, options)


def from_split(frame: Any, width: int, options: ReadOptions) -> Table:
    """pandas' `split` orientation."""
    if not isinstance(frame, dict) or "data" not in frame or not frame.keys() <= {"columns", "data", "index"}:
        raise _misshapen("`dataframe_split` takes `columns`, `data` and `index`, and needs `data`")
    names, rows = frame.get("columns"), frame["data"]
    if names is None:
        return from_rows("data", rows, width, options)
    if not isinstance(names, list) or not isinstance(rows, list) or not {str, int}.issuperset(map(type, names)):
        raise _misshapen("In `dataframe_split`, `columns` is a list of names and `data` a list of rows")
    check_shape(len(rows), len(names))
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(names) or not row:
            raise UnusableError(
                "ragged_rows",
                f"In `data`, row {index + 1} (index {index}) is not a list of {counted(len(names), 'value')}. Give "
                "one for each of `columns`, with null for a missing value.",
            )
    columns = [[row[index] for row in rows] for index in range(len(names))]
    return from_columns(tuple(map(str, names)), columns, options)


def from_instances(key: str, data: Any, needed: Names, options: ReadOptions) -> Table:
    """What KServe and MLflow take as `instances` or `inputs`: rows, records, an object of columns, or several."""
    if isinstance(data, dict):
        return _from_object(key, data, needed, options)
    first = data[0] if isinstance(data, list) and data else None
    if _is_columns(first):
        if not all(map(_is_columns, data)):
            raise _misshapen(f"The first entry of `{key}` is an object of lists, so each must be")
        for frame in data:
            _check_lengths(tuple(frame), list(frame.values()))
        records = (_records(tuple(frame), list(frame.values())) for frame in data)
        return from_objects(key, list(chain.from_iterable(records)), options)
    if isinstance(first, list) and first and isinstance(first[0], dict) and set(map(type, data)) == {list}:
        return from_objects(key, list(chain.from_iterable(data)), options)
    return from_objects(key, data, options) if isinstance(first, dict) else from_rows(key, data, len(needed), options)


def with_numbered_columns_named(table: Table, needed: Names) -> Table:
    """A data frame made from an array has the columns 0, 1, …, which stand for the model's, in order."""
    if "0" not in table.names or not set(needed).isdisjoint(table.names):
        return table
    if {name for name in table.names if name.isdigit()} != set(map(str, range(len(needed)))):
        return table
    return Table(needed, table.n_rows, lambda index: table.column(str(index)), table.options, table.origin, table.notes)


def _from_object(key: str, data: dict[str, Any], needed: Names, options: ReadOptions) -> Table:
    if not _is_columns(data):
        return from_objects(key, [data], options)
    (name, values), *others = data.items()
    if not others and values and isinstance(values[0], list) and len(values[0]) == len(needed) > 1:
        return from_rows(name, values, len(needed), options)
    # A column may come as an array of shape [n, 1].
    columns = [[cell[0] if type(cell) is list and len(cell) == 1 else cell for cell in data[name]] for name in data]
    return from_columns(tuple(data), columns, options)


def _is_columns(entry: Any) -> bool:
    return isinstance(entry, dict) and set(map(type, entry.values())) == {list}


def _check_lengths(names: Names, columns: Sequence[Elements]) -> None:
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise UnusableError(
                "length_mismatch",
                f"Column {quoted(name)} has {counted(len(column), 'value')}, and {quoted(names[0])} has "
                f"{len(columns[0]):,}. Give every column one value for each row.",
            )


def _records(names: Names, columns: Sequence[Elements]) -> list[dict[str, Any]]:
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]


@contextmanager
def _called(key: str) -> Iterator[None]:
    """The readers' messages name the keys of the native body."""
    try:
        yield
    except UnusableError as error:
        message = error.message.replace(", or send lists as `X`", "").replace(", or send objects as `rows`", "")
        raise UnusableError(error.code, message.replace("`rows`", "`X`").replace("`X`", f"`{key[:80]}`")) from None


def _misshapen(rule: str) -> UnusableError:
    return UnusableError("invalid_shape", f"{rule}. Correct the body.")
