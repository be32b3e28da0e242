"""Parquet files."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.cells import Cells, ValueCells
from ridgeserve.tables.formats.arrow_cells import ArrowCells
from ridgeserve.tables.formats.names import unique_names
from ridgeserve.tables.limits import check_expanded, check_shape
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import quoted

_BATCH_ROWS = 4096


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    try:
        arrow = _load(pq.ParquetFile(pa.BufferReader(data)))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(
            "damaged_file", f"The Parquet file is damaged or cut short ({error}). Send it again."
        ) from None
    names, notes = unique_names(arrow.column_names)
    return Table(names, arrow.num_rows, lambda index: _cells(arrow[index], names[index]), options, Origin(), notes)


def _load(file: Any) -> Any:
    metadata = file.metadata
    check_shape(metadata.num_rows, metadata.num_columns)
    check_expanded(sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)))
    # Repeated values take no room in the file, so the size is also measured as they are read.
    batches, size = [], 0
    for batch in file.iter_batches(_BATCH_ROWS):
        size += batch.nbytes
        check_expanded(size)
        batch.validate(full=True)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _cells(column: Any, name: str) -> Cells:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    try:
        if pa.types.is_nested(kind):
            return ValueCells([None if cell is None else list(map(str, cell)) for cell in column.to_pylist()])
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return ArrowCells(column.cast(kind))
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return ArrowCells(column.cast(pa.float64()))
        if pa.types.is_timestamp(kind):
            column = column.cast(pa.timestamp(kind.unit))  # In UTC, with no need for a database of time zones.
        return ArrowCells(column.cast(pa.string()))
    except pa.ArrowException:
        raise UnusableError(
            "invalid_value",
            f"Column {quoted(name)} has the type {kind}, which cannot be used. List it in `ignore`.",
        ) from None
