"""Makes a table of the cells below a header, leaving out the empty rows and columns and a row of totals."""

import re
from collections.abc import Sequence

import numpy as np

from ridgeserve.arrays import Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Cells
from ridgeserve.tables.formats.header import Row
from ridgeserve.tables.formats.names import positional_names, unique_names
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.spelling import decimal_votes
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import counted, quoted

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_CELLS_SAMPLED = 5000


def build_table(
    header: Row | None,
    columns: Sequence[Cells],
    present: Mask,
    lines: Indices,
    *,
    options: ReadOptions,
    origin: Origin,
    known: frozenset[str],
    notes: list[Note],
) -> Table:
    """`present[column, row]` says which cells are not empty, and `lines` numbers the rows."""
    used = _used_columns(header, np.asarray(present.any(axis=1)), known)
    columns = [columns[index] for index in used]
    names, renamed = unique_names([header[index] for index in used]) if header else (positional_names(len(used)), [])
    rows = _used_rows(np.asarray(present.any(axis=0)), len(columns))
    notes = notes + renamed
    if len(rows) and (gaps := rows[-1] + 1 - len(rows)):
        notes.append(Note("empty_rows", f"Skipped {counted(gaps, 'empty row')} within the table."))
    if total := _total_label(columns, rows):
        notes.append(Note("total_row", f"Skipped the last row, as {quoted(total)} marks it as a row of totals."))
        rows = rows[:-1]
    decimal = options.decimal or _decimal_mark(columns, rows)
    if decimal == "," and not options.decimal:
        notes.append(Note("decimal_comma", "Numbers were read with a decimal comma. If that is wrong, set `decimal`."))
    origin = origin._replace(named=header is not None, typed=False, decimal=decimal, lines=lines[rows])
    whole = len(rows) == len(lines)
    return Table(names, len(rows), lambda at: columns[at] if whole else columns[at].take(rows), options, origin, notes)


def empty_error() -> UnusableError:
    return UnusableError(
        "empty_table", "The file is empty, or starts with hundreds of empty rows. Send a header and rows."
    )


def _used_columns(header: Row | None, has_values: Mask, known: frozenset[str]) -> list[int]:
    if header is not None:
        return [index for index, name in enumerate(header) if name or has_values[index]]
    # With no names, an empty column holds the place of the next, and the last may be a model's missing value.
    width = len(has_values)
    while width > len(known) and not has_values[width - 1] and f"x{width - 1}" not in known:
        width -= 1
    return list(range(width))


def _used_rows(has_values: Mask, width: int) -> Indices:
    rows = np.flatnonzero(has_values)
    # In a single column an empty row is a missing value, and dropping it would shift the predictions below.
    return np.arange(rows[-1] + 1) if width == 1 and len(rows) else rows


def _total_label(columns: Sequence[Cells], rows: Indices) -> str | None:
    if len(rows) < 3:
        return None
    for column in columns[:3]:
        label = column.at(rows[-1])
        if isinstance(label, str) and _TOTAL.fullmatch(label):
            return label if label not in column.take(rows[:-1]).distinct.values else None
    return None


def _decimal_mark(columns: Sequence[Cells], rows: Indices) -> str | None:
    """The mark that cells from all over the table point to, if they agree."""
    sample = rows[:: len(rows) * len(columns) // _CELLS_SAMPLED + 1]
    votes = decimal_votes(cell for column in columns for cell in column.take(sample).given() if isinstance(cell, str))
    marks = [mark for mark, count in votes.items() if count > sum(votes.values()) / 20]
    return marks[0] if len(marks) == 1 else None
