"""Makes a table of the cells below a header, leaving out the empty rows and columns and a row of totals."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.arrays import Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Cells
from ridgeserve.tables.columns.spelling import decimal_votes
from ridgeserve.tables.formats.header import Row, positional_names, unique_names
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import counted, quoted

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_CELLS_SAMPLED = 5000


class Block(NamedTuple):
    """Some rows. `present[column, row]` says which cells are not empty, and `lines` numbers the rows."""

    columns: Sequence[Cells]
    present: Mask
    lines: Indices


class _Survey:
    """What one pass over all the blocks shows."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.has_values: Any = False
        # The rows that are not empty, and all rows up to the last of those.
        self.filled = self.spanned = 0
        self.last_line = 0
        self.last_cells: list[Any] = []
        self._votes: Counter[str] = Counter()
        above = 0
        for block in blocks:
            self.has_values = self.has_values | block.present.any(axis=1)
            rows = np.flatnonzero(block.present.any(axis=0))
            if len(rows):
                self.filled += len(rows)
                self.spanned, self.last_line = above + rows[-1] + 1, block.lines[rows[-1]]
                self._sample(block.columns, rows)
            above += len(block.lines)

    def _sample(self, columns: Sequence[Cells], rows: Indices) -> None:
        sample = np.union1d(rows[:: len(rows) * len(columns) // _CELLS_SAMPLED + 1], rows[-1:])
        cells = [column.take(sample).given() for column in columns]
        self.last_cells = [column[-1] for column in cells]
        self._votes.update(decimal_votes(cell for column in cells for cell in column if isinstance(cell, str)))

    def decimal_mark(self) -> str | None:
        """The mark that cells from all over the table point to, if they agree."""
        marks = [mark for mark, count in self._votes.items() if count > self._votes.total() / 20]
        return marks[0] if len(marks) == 1 else None


def build_tables(
    header: Row | None,
    blocks: Callable[[], Iterable[Block]],
    *,
    options: ReadOptions,
    origin: Origin,
    known: frozenset[str],
    notes: list[Note],
) -> Iterator[Table]:
    """A table for each block that has rows, or one with none. All is decided first, from every block."""
    survey = _Survey(blocks())
    used = _used_columns(header, survey.has_values, known)
    names, renamed = unique_names([header[index] for index in used]) if header else (positional_names(len(used)), [])
    notes = notes + renamed
    # In a single column an empty row is a missing value, and dropping it would shift the predictions below.
    keep_empty = len(used) == 1
    if not keep_empty and (gaps := survey.spanned - survey.filled):
        notes.append(Note("empty_rows", f"Skipped {counted(gaps, 'empty row')} within the table."))
    if total := _total_label(survey, used, blocks):
        notes.append(Note("total_row", f"Skipped the last row, as {quoted(total)} marks it as a row of totals."))
    decimal = options.decimal or survey.decimal_mark()
    if decimal == "," and not options.decimal:
        notes.append(Note("decimal_comma", "Numbers were read with a decimal comma. If that is wrong, set `decimal`."))
    origin = origin._replace(named=header is not None, typed=False, decimal=decimal)

    def table(block: Block, rows: Indices, notes: list[Note]) -> Table:
        def load(at: int) -> Cells:
            column = block.columns[used[at]]
            return column if len(rows) == len(block.lines) else column.take(rows)

        return Table(names, len(rows), load, options, origin._replace(lines=block.lines[rows]), notes)

    for block in blocks():
        within = block.lines < survey.last_line + (total is None)
        rows = np.flatnonzero(within & (keep_empty | block.present.any(axis=0)))
        if len(rows) or not survey.filled:
            yield table(block, rows, notes)
            notes = []
        if not within.all():
            return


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


def _total_label(survey: _Survey, used: list[int], blocks: Callable[[], Iterable[Block]]) -> str | None:
    """A word such as "Total" near the start of the last row, unless other rows have it there too."""
    for index in used[:3] if survey.filled >= 3 else ():
        label = survey.last_cells[index]
        if isinstance(label, str) and _TOTAL.fullmatch(label):
            above = (block.columns[index].take(np.flatnonzero(block.lines < survey.last_line)) for block in blocks())
            return None if any(label in cells.distinct.values for cells in above) else label
    return None
