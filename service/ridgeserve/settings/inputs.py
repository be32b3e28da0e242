"""JSON bodies, in which data and settings stand side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ridgeserve.errors import UnusableError
from ridgeserve.settings.roles import SIDE_COLUMNS
from ridgeserve.tables import ReadOptions, Table, from_matrix, from_records
from ridgeserve.tables.wording import quoted

DATA_KEYS = frozenset({"X", "y", "rows"})


def is_data(name: str, is_list: bool) -> bool:
    """`weights`, `groups` and `time` are data as lists, and settings as column names."""
    return name in DATA_KEYS or (is_list and name in SIDE_COLUMNS)


def table_from(data: Mapping[str, Any], options: ReadOptions, width: int | None = None) -> Table:
    """`data` holds `X` or `rows`, and lists or arrays to go beside them. `width` is the model's, in a prediction."""
    if ("X" in data) == ("rows" in data):
        raise no_data_error()
    table = from_matrix(data["X"], width=width, options=options) if "X" in data else from_records(data["rows"], options)
    return with_lists(table, data) if len(data) > 1 else table


def with_lists(table: Table, data: Mapping[str, Any]) -> Table:
    for key in ("y", *SIDE_COLUMNS):
        for name, cells in _columns(key, data.get(key), table).items():
            if name in table.names:
                message = f"`{key}` is both a list and a column of `rows`. Rename the column, or drop the list."
                raise UnusableError("invalid_shape", message)
            table = table.with_column(name, cells)
    return table


def check_length(key: str, length: int, rows: int) -> None:
    if length != rows:
        message = f"The data has {rows} rows, and `{key}` has {length}. Give `{key}` one entry for each row."
        raise UnusableError("length_mismatch", message)


def no_data_error() -> UnusableError:
    return UnusableError(
        "no_data",
        'The body needs either `X`, as in {"X": [[1, 2]]}, or `rows`, as in {"rows": [{"area": 70}]}, and not both.',
    )


def _columns(key: str, values: Any, table: Table) -> dict[str, Any]:
    if values is None:
        return {}
    if not isinstance(values, list | np.ndarray):
        raise UnusableError("invalid_shape", f"`{key}` is {quoted(values)}. Give a list with one entry for each row.")
    check_length(key, len(values), table.n_rows)
    first: Any = next((entry for entry in values if entry is not None), None)
    if key != "y" or not isinstance(first, list | np.ndarray):
        return {key: values}
    width = len(first)
    rows = [[None] * width if entry is None else entry for entry in values] if isinstance(values, list) else values
    try:
        targets = from_matrix(rows)
    except UnusableError as error:
        raise UnusableError(error.code, error.message.replace("`X`", "`y`")) from None
    if not width:
        raise UnusableError("invalid_shape", "The rows of `y` are empty. Give each row its target.")
    return {"y" if width == 1 else f"y{index}": targets.cells(name) for index, name in enumerate(targets.names)}
