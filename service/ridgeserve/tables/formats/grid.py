"""Makes a table of the cells below a header, leaving out empty rows and columns, totals and footers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.arrays import Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Cells
from ridgeserve.tables.columns.spelling import decimal_votes
from ridgeserve.tables.formats import footers
from ridgeserve.tables.formats.footers import LastRow
from ridgeserve.tables.formats.header import Row, positional_names, unique_names
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import counted, quoted

_CELLS_SAMPLED = 5000
# A footer may have about this many.
LAST_ROWS = 40


class Ragged(NamedTuple):
    """A row of the wrong length, which is a fault unless it proves to be a footer."""

    cells: Row
    error: UnusableError


class Block(NamedTuple):
    """Some rows. `present[column, row]` says which cells are not empty, and `lines` numbers the rows.

    The rows that are `ragged`, by their lines, are empty in `columns`.
    """

    columns: Sequence[Cells]
    present: Mask
    lines: Indices
    ragged: Mapping[int, Ragged] = {}

    @property
    def filled(self) -> Mask:
        return self.present.any(axis=0) | np.isin(self.lines, list(self.ragged))

    @property
    def labelled_total(self) -> Mask:
        labels = self.columns[: footers.LABEL_COLUMNS]
        return np.logical_or.reduce([cells.matching(footers.TOTAL_WORD) for cells in labels])


Blocks = Callable[[], Iterable[Block]]


class _Survey:
    """What one pass over all the blocks shows. `last` are the last rows that are not empty."""

    def __init__(self, blocks: Iterable[Block], skips: bool) -> None:
        self.has_values: Any = False
        self.filled = self.labelled = 0
        self._votes: Counter[str] = Counter()
        self._fault: tuple[int, UnusableError] | None = None
        recent: list[tuple[Block, Indices, int]] = []
        above = 0
        for block in blocks:
            self.has_values = self.has_values | block.present.any(axis=1)
            rows = np.flatnonzero(block.filled)
            if len(rows):
                self.filled += len(rows)
                self.labelled += int(block.labelled_total.sum())
                self._sample(block.columns, rows)
                recent.append((block, rows[-LAST_ROWS:], above))
                while sum(len(rows) for _, rows, _ in recent[1:]) >= LAST_ROWS:
                    del recent[0]
                if block.ragged and not (self._fault or skips):
                    self._fault = min(block.ragged), block.ragged[min(block.ragged)].error
                self.refuse_ragged(before=recent[0][0].lines[recent[0][1][0]])
            above += len(block.lines)
        self.last = [row for held in recent for row in _last_rows(*held)][-LAST_ROWS:]

    def refuse_ragged(self, before: int) -> None:
        if self._fault and self._fault[0] < before:
            raise self._fault[1]

    def _sample(self, columns: Sequence[Cells], rows: Indices) -> None:
        sample = np.union1d(rows[:: len(rows) * len(columns) // _CELLS_SAMPLED + 1], rows[-1:])
        cells = (cell for column in columns for cell in column.take(sample).given())
        self._votes.update(decimal_votes(cell for cell in cells if isinstance(cell, str)))

    def decimal_mark(self) -> str | None:
        """The mark that cells from all over the table point to, if they agree."""
        marks = [mark for mark, count in self._votes.items() if count > self._votes.total() / 20]
        return marks[0] if len(marks) == 1 else None


def _last_rows(block: Block, rows: Indices, above: int) -> Iterator[LastRow]:
    for row, *cells in zip(rows.tolist(), *(column.take(rows).given() for column in block.columns), strict=True):
        ragged = block.ragged.get(line := int(block.lines[row]))
        yield LastRow(above + row, line, [cell or None for cell in ragged.cells] if ragged else cells, bool(ragged))


def build_tables(
    header: Row | None,
    blocks: Blocks,
    *,
    options: ReadOptions,
    origin: Origin,
    known: frozenset[str],
    notes: list[Note],
) -> Iterator[Table]:
    """A table for each block that has rows, or one with none. All is decided first, from every block."""
    survey = _Survey(blocks(), options.skips)
    used = _used_columns(header, survey.has_values, known)
    names, renamed = unique_names([header[index] for index in used]) if header else (positional_names(len(used)), [])
    decimal = options.decimal or survey.decimal_mark()
    end, totals, left_out = _find_end(survey, blocks, decimal or ".")
    survey.refuse_ragged(before=end + 1)
    # In a single column an empty row is a missing value, and dropping it would shift the predictions below.
    keep_empty = len(used) == 1
    notes = notes + renamed
    notes += [note for note in left_out if note.code != "empty_rows" or not (keep_empty or options.skips)]
    if decimal == "," and not options.decimal:
        notes.append(Note("decimal_comma", "Numbers were read with a decimal comma. If that is wrong, set `decimal`."))
    origin = origin._replace(named=header is not None, typed=False, decimal=decimal)

    def table(block: Block, rows: Indices, is_data: Mask) -> Table:
        def load(at: int) -> Cells:
            column = block.columns[used[at]]
            return column if len(rows) == len(block.lines) else column.take(rows)

        faults = {row: _fault(block, rows[row], origin.line_word) for row in np.flatnonzero(~is_data[rows]).tolist()}
        return Table(names, len(rows), load, options, origin._replace(lines=block.lines[rows], faults=faults), notes)

    for block in blocks():
        within = block.lines <= end
        is_data = (keep_empty | block.present.any(axis=0)) & ~np.isin(block.lines, [*totals, *block.ragged])
        rows = np.flatnonzero(within & (is_data | options.skips))
        if len(rows) or not survey.filled:
            yield table(block, rows, is_data)
            notes = []
        if not within.all():
            return


def _fault(block: Block, row: int, line_word: str) -> UnusableError:
    if ragged := block.ragged.get(line := int(block.lines[row])):
        return ragged.error
    what = "a row of totals" if block.present[:, row].any() else "empty"
    return UnusableError("missing_value", f"{line_word.capitalize()} {line} is {what}. Its result is null.")


def _find_end(survey: _Survey, blocks: Blocks, decimal: str) -> tuple[int, list[int], list[Note]]:
    """The table's last line, the lines of the totals up to there, and notes on what is left out."""
    if not survey.last:
        return 0, [], []
    start = footers.footer_start(survey.last)
    rows, footer = survey.last[:start], survey.last[start:]
    labels = footers.summary_labels(rows)
    if labels and _occurs_above(*labels[0], rows[-len(labels)].line, blocks):
        labels = []
    rows, summary = rows[: len(rows) - len(labels)], rows[len(rows) - len(labels) :]
    totals = []
    if survey.labelled > bool(labels) or footers.may_end_in_sums(rows, decimal):
        totals = _sums(blocks, footers.Adder(rows, len(survey.has_values), decimal), rows[-1].line)
    notes = []
    if gaps := rows[-1].number + 1 - (survey.filled - len(footer) - len(summary)):
        notes.append(Note("empty_rows", f"Skipped {counted(gaps, 'empty row')} within the table."))
    if lines := totals + [row.line for row in summary]:
        which = f"on line {lines[0]}" if totals else f"labelled {quoted(labels[0][1])}"
        notes.append(Note("total_row", f"Skipped {counted(len(lines), 'row')} of totals. The first is {which}."))
    if footer:
        first = quoted(" ".join(map(str, footer[0].filled)))
        notes.append(Note("footer_rows", f"Skipped {counted(len(footer), 'row')} below the table, from {first} on."))
    return rows[-1].line, totals, notes


def _sums(blocks: Blocks, adder: footers.Adder, end: int) -> list[int]:
    lines = []
    for block in blocks():
        if len(rows := np.flatnonzero(block.lines <= end)):
            found = adder.totals(block.columns, rows, block.labelled_total[rows], bool(block.lines[rows[-1]] == end))
            lines += block.lines[list(found)].tolist()
    return lines


def _occurs_above(column: int, label: str, line: int, blocks: Blocks) -> bool:
    rows = ((block, np.flatnonzero(block.lines < line)) for block in blocks() if column < len(block.columns))
    return any(label in block.columns[column].take(above).distinct.values for block, above in rows)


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
