"""Data in memory as a request's body: JSON, or when it is large Parquet or CSV. All three keep every digit."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from ridgeserve.client.connection import Json
from ridgeserve.errors import UnusableError
from ridgeserve.tables.formats.frames import Column, Frame, array_of, column_of, frame_of, plain, target_frame
from ridgeserve.tables.formats.header import unique_names

# Past this, a file is quicker, and the service scores it in parts.
MOST_JSON_CELLS = 20_000
_SIDE_COLUMNS = ("weights", "groups", "time")
_COLUMN_SETTINGS = ("target", "features", "ignore", "categorical", "keep", *_SIDE_COLUMNS)
_HEADERLESS_CSV = {"header": False, "delimiter": "comma", "decimal": "."}


def payload(data: Any, y: Any, settings: Json, *, trains: bool) -> tuple[Json | bytes, Json]:
    """The body's data, and the settings that it needs."""
    beside = {name: values for name in _SIDE_COLUMNS if _is_vector(values := settings.get(name))}
    settings = {name: value for name, value in settings.items() if name not in beside}
    frame = frame_of(data)
    for name in settings.keys() & _COLUMN_SETTINGS:
        settings[name] = _column_names(settings[name], frame)
    if frame is None:
        return _array_payload(_matrix(data), y, beside, settings, trains)
    _append(frame, y, beside, settings)
    if trains:
        _declare_categories(frame, settings)
    # The query string that goes with a file splits this list at commas.
    has_commas = "," in "".join(map(str, _listed(settings.get("missing"))))
    if frame.n_rows * len(frame.columns) > MOST_JSON_CELLS and not has_commas and (file := _parquet(frame)):
        return file, settings
    rows = zip(*map(_cells, frame.columns.values()), strict=True)
    return {"rows": [dict(zip(frame.columns, row, strict=True)) for row in rows]}, settings


def _append(frame: Frame, y: Any, beside: Json, settings: Json) -> None:
    if y is not None:
        targets = target_frame(y)
        if settings.get("target") is not None and _listed(settings["target"]) != list(targets.columns):
            raise UnusableError("invalid_setting", "`y` already gives the target. Leave `target` or `y` out.")
        for name, column in targets.columns.items():
            if name in frame.columns and _cells(frame.columns[name]) == _cells(column):
                del frame.columns[name]  # or the target would be among its own features
        settings["target"] = [frame.add(name, column) for name, column in targets.columns.items()]
        if targets.categorical:
            frame.categorical += settings["target"]
    for name, values in beside.items():
        settings[name] = frame.add(name, values)
    if "time" in beside:
        settings["ignore"] = [*_listed(settings.get("ignore")), settings["time"]]


def _declare_categories(frame: Frame, settings: Json) -> None:
    labels = [name for name in _listed(settings.get("target")) if _is_digits(frame.columns.get(name))]
    found = [name for name in (*frame.categorical, *labels) if name != settings.get("time")]
    if found:
        settings["categorical"] = list(dict.fromkeys([*_listed(settings.get("categorical")), *found]))


def _array_payload(matrix: NDArray[Any], y: Any, beside: Json, settings: Json, trains: bool) -> tuple[Any, Json]:
    is_large = matrix.size > MOST_JSON_CELLS and matrix.ndim == 2 and matrix.dtype.kind in "fiu"
    if is_large and not trains and y is None and not beside:
        return _csv(matrix), settings | _HEADERLESS_CSV
    body = {"X": _rows(matrix), **{name: _cells(column_of(values)) for name, values in beside.items()}}
    if y is not None:
        targets = target_frame(y)
        columns = list(map(_cells, targets.columns.values()))
        body["y"] = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        if trains and len(columns) == 1 and (targets.categorical or _is_digits(columns[0])):
            settings["categorical"] = [*_listed(settings.get("categorical")), "y"]
    return body, settings


def _matrix(data: Any) -> NDArray[Any]:
    matrix = array_of(data)
    if matrix.ndim not in (1, 2):
        found = f"has {matrix.ndim} dimensions" if matrix.ndim else f"is a {type(data).__name__}"
        message = f"The data {found}. Give a path, a data frame, an array of rows, or a list of dictionaries."
        raise UnusableError("invalid_shape", message)
    return matrix


def _rows(matrix: NDArray[Any]) -> list[Any]:
    if matrix.ndim == 1:
        # Rows of different lengths stay lists, so that the service can say which is ragged.
        return [list(map(plain, row)) if _is_vector(row) else plain(row) for row in matrix]
    if matrix.dtype.kind in "iub" or (matrix.dtype == np.float64 and not np.isinf(matrix).any()):
        return matrix.tolist()
    return [_cells(column_of(row)) for row in matrix]


def _cells(column: Column) -> list[Any]:
    """The JSON encoder writes NaN as null, rightly, but infinity too."""
    if isinstance(column, list):
        return column
    return list(map(plain, column)) if np.isinf(column).any() else column.tolist()


def _parquet(frame: Frame) -> bytes | None:
    """None if the file would alter a name or a cell, as in a column that mixes types."""
    names = tuple(frame.columns)
    lists = [column for column in frame.columns.values() if isinstance(column, list)]
    if unique_names(names)[0] != names or any(len(set(map(type, cells)) - {type(None)}) > 1 for cells in lists):
        return None
    file = io.BytesIO()
    try:
        pyarrow.parquet.write_table(pa.table(frame.columns), file, row_group_size=2**16)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    return file.getvalue()


def _csv(matrix: NDArray[Any]) -> bytes:
    """A file with no header is the only kind whose columns are matched by position."""
    file = io.BytesIO()
    table = pa.table({str(index): column_of(column) for index, column in enumerate(matrix.T)})
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
    return file.getvalue()


def _column_names(value: Any, frame: Frame | None) -> Any:
    """Names go as text, and a number is a position in an array."""
    if value is None or isinstance(value, str):
        return value
    if not _is_vector(value) or (frame and isinstance(value, tuple) and str(value) in frame.columns):
        return f"x{value}" if frame is None and isinstance(value, int | np.integer) else str(value)
    return [_column_names(name, frame) for name in value]


def _is_digits(column: Column | None) -> bool:
    """Labels such as "3" and "007", which the service would take for quantities."""
    given = [cell for cell in column if cell is not None] if isinstance(column, list) else []
    return bool(given) and all(isinstance(cell, str) and cell.isdigit() for cell in given)


def _is_vector(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | dict)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if _is_vector(value) else [value]
