"""Reads a column as numbers, settling its decimal mark."""

from typing import Any, NamedTuple

import numpy as np

from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.marks import Marks
from ridgeserve.tables.parsed import MISSING, Parsed, spread
from ridgeserve.tables.spelling import decimal_votes, parse_number, to_float, without_open_end, without_unit
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import counted, quoted


class Habit(NamedTuple):
    """What training showed about a column, for prediction data too small to speak for itself."""

    decimal: str | None
    low: float
    high: float

    def allows(self, number: float) -> bool:
        """Whether the number is within a factor of ten of the magnitudes seen."""
        least = 0.0 if self.low <= 0 <= self.high else min(abs(self.low), abs(self.high))
        return least / 10 <= abs(number) <= max(abs(self.low), abs(self.high)) * 10


def parse_numbers(
    table: Table, name: str, marks: Marks, unit: str = "", habit: Habit | None = None, *, open_ends: bool = False
) -> Parsed:
    notes: tuple[Note, ...] = ()
    decimal = table.options.decimal or table.settled("decimal", name) or table.origin.decimal
    presumed = decimal or (None if _points_may_group(table, habit) else ".")
    values = table.column(name).plain_numbers(presumed, marks.spellings)
    if values is None:
        values, decimal, notes = _parse_distinct(table, name, marks, unit, habit, open_ends)
    if table.origin.settled is not None and _has_marks(table, name, marks) and (used := decimal or presumed):
        table.settle("decimal", name, used)
    if marks.numbers:
        values = np.where(np.isin(values, list(marks.numbers)), MISSING, values)
    return Parsed(values, decimal, notes)


def _has_marks(table: Table, name: str, marks: Marks) -> bool:
    return table.column(name).plain_numbers(None, marks.spellings) is None


def _points_may_group(table: Table, habit: Habit | None) -> bool:
    delimiter = table.origin.delimiter
    return delimiter == ";" or (delimiter not in (None, ",") and habit is not None and habit.decimal == ",")


def _parse_distinct(table: Table, name: str, marks: Marks, unit: str, habit: Habit | None, open_ends: bool) -> Parsed:
    distinct = table.column(name).distinct
    given = [None if marks.hides_value(cell) else cell for cell in distinct.values]
    cells = [without_open_end(cell) if open_ends and isinstance(cell, str) else cell for cell in given]
    is_open = np.array([cell is not other for cell, other in zip(cells, given, strict=True)], dtype=bool)
    if unit:
        cells = [without_unit(cell.strip(), unit) if isinstance(cell, str) else cell for cell in cells]
    decimal = table.options.decimal or _decimal_mark(table, name, cells, habit)
    values = spread(distinct, [_number(cell, decimal or ".") for cell in cells])
    rows = np.flatnonzero(is_open[distinct.codes] & np.isfinite(values))
    if not len(rows):
        return Parsed(values, decimal)
    message = (
        f"Column {quoted(name)} has an open end in {counted(len(rows), 'row')}. Each was read as its limit, such as "
        f"{quoted(given[distinct.codes[rows[0]]])} in {table.place(rows[0])} as {values[rows[0]]:g}."
    )
    return Parsed(values, decimal, (Note("open_ended_numbers", message, table.positions[rows].tolist()),))


def _number(cell: Any, decimal: str) -> float | None:
    if isinstance(cell, str):
        return parse_number(cell, decimal)
    if cell is None:
        return MISSING
    return to_float(cell) if type(cell) in (int, float) else None


def _decimal_mark(table: Table, name: str, cells: list[Any], habit: Habit | None) -> str | None:
    """The column's own evidence comes first, in this part or an earlier one, then the file's, then the model's."""
    texts = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
    votes = decimal_votes(texts)
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if earlier := table.settled("decimal", name):
        return earlier
    doubtful = [text for text in texts if parse_number(text, ".") is not None]
    if table.origin.decimal or not doubtful or len(doubtful) < len(texts) / 2:
        return table.origin.decimal
    if not _points_may_group(table, habit) and not any("," in text for text in doubtful):
        return "."
    if habit is not None and (mark := _by_habit(doubtful, habit)):
        return mark
    text = doubtful[0]
    row = int(np.argmax(table.column(name).distinct.codes == cells.index(text)))
    raise UnusableError(
        "ambiguous_decimal",
        f"Column {quoted(name)} has {quoted(text)} in {table.place(row)}, which may be "
        f"{parse_number(text, '.'):g} or {parse_number(text, ','):g}. Set `decimal` to '.' or ','.",
    )


def _by_habit(doubtful: list[str], habit: Habit) -> str | None:
    likely = [mark for mark in ".," if all(habit.allows(parse_number(text, mark) or 0) for text in doubtful)]
    if len(likely) == 1:
        return likely[0]
    return habit.decimal if habit.decimal and all(habit.decimal in text for text in doubtful) else None
