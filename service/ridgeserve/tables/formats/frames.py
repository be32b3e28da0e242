"""Python's own tables (data frames, arrays, records) as plain columns, for the client and the estimators.

No frame library is imported: each is known by the methods that it has.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from enum import Enum
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.errors import UnusableError
from ridgeserve.tables.cells import cells_of, json_safe
from ridgeserve.tables.formats.header import positional_names
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import listed

# A vector of numbers, or JSON values.
Column = NDArray[Any] | list[Any]


@dataclass
class Frame:
    """Columns of one length. `categorical` names those whose type says that they hold categories."""

    columns: dict[str, Column]
    categorical: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def add(self, name: str, values: Any) -> str:
        """Appends a column, under another name if this one is taken, and gives the name."""
        column = column_of(values)
        if self.columns and len(column) != self.n_rows:
            message = f"The data has {self.n_rows} rows, and `{name}` has {len(column)}. Give one entry for each row."
            raise UnusableError("length_mismatch", message)
        while name in self.columns:
            name += "_"
        self.columns[name] = column
        if is_categorical(values):
            self.categorical.append(name)
        return name

    def table(self, options: ReadOptions) -> Table:
        columns = list(self.columns.values())
        return Table(tuple(self.columns), self.n_rows, lambda at: cells_of(columns[at]), options, Origin())


def frame_of(data: Any) -> Frame | None:
    """None for data whose columns have no names, such as an array."""
    pairs = _named_columns(data)
    if pairs is None:
        return None
    repeated = [name for name, count in Counter(str(name) for name, _ in pairs).items() if count > 1]
    if repeated:
        raise UnusableError("duplicate_names", f"Several columns are called {listed(repeated)}. Rename them.")
    frame = Frame({})
    for name, values in pairs:
        frame.add(str(name), values)
    return frame


def frame_of_matrix(matrix: NDArray[Any]) -> Frame:
    return Frame(dict(zip(positional_names(matrix.shape[1]), map(column_of, matrix.T), strict=True)))


def target_frame(y: Any) -> Frame:
    """Targets keep their own names, and otherwise are y, or y0, y1 and so on."""
    if (frame := frame_of(y) if hasattr(y, "columns") or isinstance(y, Mapping) else None) is not None:
        return frame
    frame, values = Frame({}), array_of(y)
    if values.ndim == 1:
        frame.add(_own_name(y) or "y", y)
    elif values.ndim == 2 and values.shape[1]:
        for index, column in enumerate(values.T):
            frame.add("y" if values.shape[1] == 1 else f"y{index}", column)
    else:
        raise UnusableError("invalid_shape", f"`y` has the shape {values.shape}. Give a value or a list for each row.")
    return frame


def array_of(values: Any) -> NDArray[Any]:
    """Lists become arrays of objects, since NumPy would turn the numbers beside a word into text."""
    if hasattr(values, "toarray"):
        return values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values))
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def column_of(values: Any) -> Column:
    if isinstance(values, list | tuple):
        return list(map(plain, values))
    array = array_of(values)
    if array.ndim > 1 and hasattr(values, "to_list"):  # a Polars column of structs or arrays
        return column_of(values.to_list())
    if array.ndim != 1:
        raise UnusableError("invalid_shape", f"A column has the shape {array.shape}. Give one value for each row.")
    # Whole numbers with a gap come out of a frame as floats, which would round the large ones.
    whole = "int" in _type_name(values) or is_categorical(values)
    if array.dtype.kind in "iu" or (array.dtype.kind == "f" and not whole):
        return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array
    if array.dtype.kind == "M":
        # Polars and Arrow give times that have a zone in UTC.
        zone = "Z" if re.search("time_zone='|tz=", _type_name(values)) else ""
        return [text and text + zone for text in _dates(array, "us" if zone else "auto")]
    listing = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name)), None)
    return list(map(plain, getattr(values, listing)() if listing and array.dtype.kind != "m" else array))


def plain(value: Any) -> Any:
    """A JSON value. Dates become ISO text, durations seconds, and infinity a word that the reader refuses."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time | timedelta | np.datetime64 | np.timedelta64):
        return _moment(value)
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if isinstance(value, Number):
        if isinstance(value, complex | np.complexfloating):
            raise UnusableError("invalid_value", "Complex data not supported. Give each part a column of its own.")
        return json_safe(float(value))  # type: ignore[arg-type]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    # Numbers are a vector. The reader refuses any other nested cell, but only in a column that is used.
    entries = value.tolist() if isinstance(value, np.ndarray) and value.ndim else value
    return [plain(entry) if isinstance(entry, Number) else str(entry) for entry in entries]


def is_categorical(values: Any) -> bool:
    return _type_name(values).startswith(("categor", "enum", "dictionary"))


def _moment(value: Any) -> str | float | None:
    if isinstance(value, np.datetime64):
        return _dates(np.array([value]))[0]
    if isinstance(value, np.timedelta64):
        seconds = float(value / np.timedelta64(1, "s"))
        return None if math.isnan(seconds) else seconds
    return value.total_seconds() if isinstance(value, timedelta) else value.isoformat()


def _dates(moments: NDArray[Any], unit: Any = "auto") -> list[str | None]:
    return [None if text == "NaT" else text for text in np.datetime_as_string(moments, unit).tolist()]


def _type_name(values: Any) -> str:
    return str(getattr(values, "dtype", getattr(values, "type", ""))).lower()


def _own_name(series: Any) -> str | None:
    name = getattr(series, "name", None)
    return name if isinstance(name, str) and name else None


def _named_columns(data: Any) -> list[tuple[Any, Any]] | None:
    if hasattr(data, "collect_schema") and not hasattr(data, "get_columns"):
        data = data.collect()  # a Polars LazyFrame
    if hasattr(data, "get_columns"):  # Polars
        return [(column.name, column) for column in data.get_columns()]
    if hasattr(data, "column_names"):  # Arrow
        return list(zip(data.column_names, data.columns, strict=True))
    if hasattr(data, "iloc") and data.ndim == 2:
        return list(data.items())
    if isinstance(data, np.ndarray):
        return [(name, data[name]) for name in data.dtype.names] if data.dtype.names else None
    if name := _own_name(data):
        return [(name, data)]
    if hasattr(data, "iloc") and len(data) and all(isinstance(label, str) for label in data.index):
        return _record_columns([dict(data.items())])  # one row of a pandas frame
    if isinstance(data, Mapping):
        is_record = any(isinstance(value, str | bytes) or not hasattr(value, "__len__") for value in data.values())
        return _record_columns([data]) if is_record else list(data.items())
    is_records = isinstance(data, list | tuple) and any(isinstance(row, Mapping) for row in data[:1])
    return _record_columns(data) if is_records else None


def _record_columns(records: Any) -> list[tuple[Any, Any]]:
    for index, record in enumerate(records):
        if not isinstance(record, Mapping):
            message = f"Row {index + 1} (index {index}) is not a dictionary, as the first is. Give every row alike."
            raise UnusableError("invalid_shape", message)
    return [(name, [record.get(name) for record in records]) for name in dict.fromkeys(chain.from_iterable(records))]
