"""Parquet files."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.cells import Cells, ValueCells
from ridgeserve.tables.formats.arrow_cells import ArrowCells
from ridgeserve.tables.formats.header import unique_names
from ridgeserve.tables.limits import check_expanded, check_shape, part_rows
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import quoted

_BATCH_ROWS = 4096


def read_parquet(file: BinaryIO, options: ReadOptions, rows: int | None) -> Iterator[Table]:
    try:
        for index, arrow in enumerate(_load(pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False), rows)):
            yield _table(arrow, options, first=index == 0)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(
            "damaged_file", f"The Parquet file is damaged or cut short ({error}). Send it again."
        ) from None


def _load(file: Any, rows: int | None) -> Iterator[Any]:
    metadata = file.metadata
    check_shape(metadata.num_rows, metadata.num_columns, in_parts=rows is not None)
    check_expanded(sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)))
    step = part_rows(rows, metadata.num_columns) if rows else metadata.num_rows
    # Repeated values take no room in the file, so the size is also measured as they are read.
    batches, held, size = [], 0, 0
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        size += batch.nbytes
        check_expanded(size)
        batch.validate(full=True)
        batches.append(batch)
        held += len(batch)
        while held > step > 0:
            arrow = pa.Table.from_batches(batches)
            yield arrow[:step]
            batches, held = arrow[step:].to_batches(), held - step
    yield pa.Table.from_batches(batches, file.schema_arrow)


def _table(arrow: Any, options: ReadOptions, *, first: bool) -> Table:
    names, notes = unique_names(arrow.column_names)
    return Table(names, len(arrow), lambda at: _cells(arrow[at], names[at]), options, Origin(), notes if first else ())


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
