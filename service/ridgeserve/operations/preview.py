"""A table as training would read it, without training."""

from typing import Any, Literal

import msgspec
import numpy as np

from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.operations.payloads import Payload
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.tables.columns import infer
from ridgeserve.tables.columns.base import Kind
from ridgeserve.tables.fitting import left_out_note, reason_to_leave_out

ROWS_SHOWN = 8
ROWS_READ = 50_000
LONGEST_CELL = 200
MOST_VALUES_LISTED = 10


class PreviewColumn(msgspec.Struct, omit_defaults=True):
    """`left_out` says why training would not use the column, and `problem` why it would refuse it.

    `values` lists the different values of a column that has only a few.
    """

    name: str
    type: Literal[Kind, "unreadable"]
    cells: list[Any]
    missing: int | None = None
    left_out: Note | None = None
    problem: Note | None = None
    values: list[Any] | None = None


class Preview(msgspec.Struct):
    """Types and counts are those of the first `rows` rows, which are all of them if `complete`."""

    rows: int
    complete: bool
    columns: list[PreviewColumn]
    notes: list[Note]


def preview(payload: Payload, options: ReadOptions) -> Preview:
    table, complete = _start_of(payload, options)
    if table.n_rows == 0:
        raise UnusableError("empty_table", "The table has no rows to learn from. Send at least one.")
    for declared in table.categorical:
        table.find(declared, "categorical")
    head, notes = table.take(range(min(table.n_rows, ROWS_SHOWN))), list(table.notes)
    columns = []
    for name in table.names:
        cells = [_shortened(cell) for cell in head.cells(name)]
        try:
            typed = infer(table, name)
        except UnusableError as error:
            columns.append(PreviewColumn(name, "unreadable", cells, problem=Note(error.code, error.message)))
            continue
        reason = None if name in table.text else reason_to_leave_out(name, typed)
        left_out = left_out_note(name, reason) if reason else None
        gaps = np.isnan(typed.values)
        columns.append(PreviewColumn(name, typed.kind, cells, int(gaps.sum()), left_out))
        values, firsts = np.unique(typed.values[~gaps], return_index=True)
        if len(values) <= MOST_VALUES_LISTED and typed.kind != "vector":
            written = table.take(np.flatnonzero(~gaps)[firsts].tolist()).cells(name)
            columns[-1].values = values.tolist() if typed.kind == "number" else [*map(_shortened, written)]
        notes += typed.notes
    return Preview(table.n_rows, complete, columns, notes)


def _start_of(payload: Payload, options: ReadOptions) -> tuple[Table, bool]:
    """A web worker holds only a part of a large file."""
    parts = payload.parts(options)
    first = next(parts)
    return first.take(range(min(first.n_rows, ROWS_READ))), first.n_rows <= ROWS_READ and next(parts, None) is None


def _shortened(cell: Any) -> Any:
    return f"{cell[:LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > LONGEST_CELL else cell
