"""Every input becomes a `Table`; an `Encoder` turns a table into a matrix of features."""

from ridgeserve.tables.columns.base import ColumnInfo
from ridgeserve.tables.columns.number import sentinel_notes
from ridgeserve.tables.encoder import Encoded, Encoder
from ridgeserve.tables.fitting import fit_encoder, naming_bad_columns
from ridgeserve.tables.formats.detect import read_file, read_parts
from ridgeserve.tables.formats.values import from_matrix, from_records
from ridgeserve.tables.limits import TableLimits, set_limits
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Table
from ridgeserve.tables.targets import column_kind, read_labels, read_numbers, read_order

__all__ = [
    "ColumnInfo",
    "Encoded",
    "Encoder",
    "ReadOptions",
    "Table",
    "TableLimits",
    "column_kind",
    "fit_encoder",
    "from_matrix",
    "from_records",
    "naming_bad_columns",
    "read_file",
    "read_labels",
    "read_numbers",
    "read_order",
    "read_parts",
    "sentinel_notes",
    "set_limits",
]
