"""Tables that were saved in different ways, as one whose cells all have a plain spelling."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.tables.cells import cells_of
from ridgeserve.tables.columns.base import Column, RawColumn
from ridgeserve.tables.columns.date import DateColumn
from ridgeserve.tables.columns.date_spelling import format_date
from ridgeserve.tables.encoder import Encoder
from ridgeserve.tables.table import Origin, Table

Values = Floats | list[Any]


def plain_columns(table: Table, encoder: Encoder) -> dict[str, Values]:
    """The encoder's columns, read as a prediction would read them."""
    return {
        column.name: _plain(column, raw)
        for column, raw in zip(encoder.columns, encoder.raw_columns(table), strict=True)
    }


def _plain(column: Column, raw: RawColumn) -> Values:
    values, kind = raw.require(column.parse(raw), column.wanted), column.describe().type
    if kind == "number":
        return values
    if isinstance(column, DateColumn):
        return [None if x != x else format_date(x, column.offset) for x in values.tolist()]
    if kind == "boolean":
        return [None if x != x else bool(x) for x in values.tolist()]
    return [None if x != x else cell for x, cell in zip(values.tolist(), raw.cells.given(), strict=True)]


def stacked(first: Table, parts: Sequence[Mapping[str, Values]], encoder: Encoder) -> Table:
    """The rows of `parts`, laid out as `first` is. The encoder's columns keep their types; absent ones are empty."""
    rows = sum(len(part[encoder.names[0]]) for part in parts)

    def joined(name: str) -> Values:
        pieces = [part[name] for part in parts] if name in parts[0] else [np.full(rows, np.nan)]
        return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else list(chain.from_iterable(pieces))

    kinds = {column.name: column.describe().type for column in encoder.columns}
    worded = {column.name for column in encoder.columns if column.scorer}
    categories = [name for name, kind in kinds.items() if kind == "category" and name not in worded]
    options = msgspec.structs.replace(first.options, date_format=None, decimal=None, categorical=categories)
    known = {column.name: column for column in encoder.columns if kinds[column.name] in ("number", "date", "boolean")}
    origin = Origin(named=first.origin.named, columns=known)
    table = Table(first.names, rows, lambda index: cells_of(joined(first.names[index])), options, origin)
    table.width = first.width
    return table
