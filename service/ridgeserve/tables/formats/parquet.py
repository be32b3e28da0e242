"""Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables import limits
from ridgeserve.tables.cells import ArrayCells, Cells, ValueCells
from ridgeserve.tables.formats.arrow_cells import ArrowCells, as_floats
from ridgeserve.tables.formats.header import unique_names
from ridgeserve.tables.limits import PART_BYTES, check_expanded, check_shape, part_rows
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import quoted

_BATCH_ROWS = 4096
_LEAST_DELTA_ROWS = 32
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(file: BinaryIO, options: ReadOptions, rows: int | None, groups: range | None) -> Iterator[Table]:
    with _unless_damaged():
        for index, arrow in enumerate(_load(file, rows, groups)):
            yield _table(arrow, options, first=index == 0)


def row_groups(file: BinaryIO) -> tuple[list[int], int]:
    """The rows in each, and the number of columns."""
    with _unless_damaged():
        metadata = pq.read_metadata(file)
    return [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)], metadata.num_columns


@contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(
            "damaged_file", f"The Parquet file is damaged or cut short ({error}). Send it again."
        ) from None


def _load(source: BinaryIO, rows: int | None, wanted: range | None) -> Iterator[Any]:
    file = pq.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
    metadata = file.metadata
    groups = {index: metadata.row_group(index) for index in wanted or range(metadata.num_row_groups)}
    check_shape(sum(group.num_rows for group in groups.values()), metadata.num_columns, in_parts=rows is not None)
    check_expanded(sum(group.total_byte_size for group in groups.values()))
    sizes = {index: _most_bytes(source, metadata, index) for index in groups}
    if sum(sizes.values()) > limits.current().expanded_bytes:
        # It may be too large, which is better found out without keeping what has been read.
        for _ in _batches(file, sizes):
            pass
    step = part_rows(rows, metadata.num_columns) if rows else metadata.num_rows
    batches: list[Any] = []
    held = size = 0
    for batch, length in _batches(file, sizes):
        if rows and size > PART_BYTES:
            yield pa.Table.from_batches(batches)
            batches, held, size = [], 0, 0
        batches.append(batch)
        held, size = held + len(batch), size + length
        while held > step > 0:
            arrow = pa.Table.from_batches(batches)
            yield arrow[:step]
            batches, held, size = arrow[step:].to_batches(), held - step, length
    yield pa.Table.from_batches(batches) if batches else file.schema_arrow.empty_table()


def _batches(file: Any, sizes: dict[int, int]) -> Iterator[tuple[Any, int]]:
    """Few enough rows at a time that they cannot unpack to much, each with its size."""
    total = 0
    for index, size in sizes.items():
        rows = max(1, min(_BATCH_ROWS, PART_BYTES * file.metadata.row_group(index).num_rows // max(size, 1)))
        for packed in file.iter_batches(rows, [index], use_threads=False):
            arrays = [a.dictionary_decode() if isinstance(a, pa.DictionaryArray) else a for a in packed.columns]
            batch = pa.RecordBatch.from_arrays(arrays, packed.schema.names)
            check_expanded(total := total + (length := batch.nbytes))
            batch.validate(full=True)
            yield batch, length


def _most_bytes(source: BinaryIO, metadata: Any, index: int) -> int:
    """What a row group may unpack to. The file stores a repeated value once, so its own sizes do not tell."""
    group, size, texts = metadata.row_group(index), 0, {}
    for at in range(metadata.num_columns):
        chunk, column = group.column(at), metadata.schema.column(at)
        size += chunk.total_uncompressed_size + chunk.num_values * max(8, column.length)
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            size += chunk.num_values * min(chunk.total_uncompressed_size, PART_BYTES // _LEAST_DELTA_ROWS)
        elif chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in name for name in chunk.encodings):
            texts[column.path] = chunk.num_values
    if texts:
        # Read as a dictionary, the first row brings all the values that the others can repeat.
        coded = pq.ParquetFile(
            source, metadata=metadata, read_dictionary=list(texts), buffer_size=2**16, pre_buffer=False
        )
        for path, count in texts.items():
            first = next(coded.iter_batches(1, [index], [path], use_threads=False), None)
            size += count * sum(map(_longest, first.columns)) if first else 0
    return size


def _longest(array: Any) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.max(pc.binary_length(array.dictionary)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_longest, array.flatten()))
    return _longest(array.values) if hasattr(array, "values") else 0


def _table(arrow: Any, options: ReadOptions, *, first: bool) -> Table:
    # pandas saves its index last, where it would be taken for the target.
    order = sorted(range(arrow.num_columns), key=lambda at: not _PANDAS_INDEX.fullmatch(arrow.field(at).name))
    arrow = arrow.select(order)
    names, notes = unique_names(arrow.column_names)
    return Table(names, len(arrow), lambda at: _cells(arrow[at], names[at]), options, Origin(), notes if first else ())


def _cells(column: Any, name: str) -> Cells:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    try:
        entries = getattr(kind, "value_type", pa.null())
        if pa.types.is_floating(entries) or pa.types.is_integer(entries) or pa.types.is_boolean(entries):
            return ValueCells(column.to_pylist())
        if pa.types.is_nested(kind):
            return ValueCells([None if cell is None else list(map(str, cell)) for cell in column.to_pylist()])
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return ArrowCells(column.cast(kind))
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return ArrowCells(column.cast(pa.float64()))
        if pa.types.is_duration(kind):
            return ArrayCells(as_floats(column.cast(pa.int64())) / _PER_SECOND[kind.unit])
        if pa.types.is_timestamp(kind) and kind.tz:
            with suppress(pa.ArrowInvalid):
                return ArrowCells(column.cast(pa.string()))
            # The machine has no database of time zones.
            return ArrowCells(
                pc.utf8_replace_slice(column.cast(pa.timestamp(kind.unit)).cast(pa.string()), 99, 99, "Z")
            )
        return ArrowCells(column.cast(pa.string()))
    except MemoryError:
        raise
    except pa.ArrowException:
        raise UnusableError(
            "invalid_value",
            f"Column {quoted(name)} has the type {kind}, which cannot be used. List it in `ignore`.",
        ) from None
