"""The rows of a report that are not data: notes below the table, and totals below it or within it."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.tables.cells import Cells, ValueCells
from ridgeserve.tables.columns.spelling import USUAL_MARKS, parse_number, unit_of, without_unit
from ridgeserve.tables.formats.header import is_value

# Both Python and Arrow read this pattern. A label is short, where a review may have such a word by chance.
TOTAL_WORD = (
    r"(?i)^.{0,40}(total(?:e|es|s|t)?\b|totaal|summ[ea]n?\b|\bsuma?\b|gesamt|ergebnis|razem|toplam|итог|всего"
    r"|[合小総总][計计]|[합소총]계).{0,40}$"
)
LABEL_COLUMNS = 4

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total g[eé]n[eé]ral):?")
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|min(imum)?|max(imum)?|std?(\.? ?dev)?|count|mittelwert)\.?:?")
_NOTE = re.compile(r"(?i)((data )?sources?|(foot)?notes?|quelle|fuente|fonte|bron) ?\d*:|[#*†] |©|\(\d+ rows?\b")
_TOLERANCE = 0.005
_NESTED_TOTALS = 200


class LastRow(NamedTuple):
    """One of the last rows that are not empty. `number` counts all rows, and `line` the file's lines."""

    number: int
    line: int
    cells: Sequence[Any]
    is_ragged: bool

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell is not None]

    def at(self, column: int) -> Any:
        return self.cells[column] if column < len(self.cells) else None


def footer_start(rows: Sequence[LastRow]) -> int:
    """The index of the first row of notes, such as "Source: census" or "(120 rows affected)"; else the length."""
    start = len(rows)
    for index in range(len(rows) - 1, 0, -1):
        row, above = rows[index], rows[:index]
        column = next(at for at, cell in enumerate(row.cells) if cell is not None)
        text, others = row.cells[column], _column(above, column)
        is_sparse = len(row.filled) <= max(len(other.filled) for other in above) / 2
        is_marked = isinstance(text, str) and _NOTE.match(text) and not _NOTE.match(others[0] if others else "")
        if not is_marked and (not is_sparse or is_value(str(text)) or not isinstance(text, str)):
            break
        follows_gap = row.number > above[-1].number + 1 and (index < 2 or above[-1].number == above[-2].number + 1)
        words = len(text.split())
        is_wordier = len(row.filled) == 1 and words > 2 * max((len(other.split()) for other in others), default=0)
        if is_marked or follows_gap or (words > 2 and (row.is_ragged or is_wordier or _are_values(others))):
            start = index
    return start


def summary_labels(rows: Sequence[LastRow]) -> list[tuple[int, str]]:
    """The column and label of the last rows, if these are a Total and the like. "Average" alone may be a rating."""
    labels: list[tuple[int, str]] = []
    for row in reversed(rows[2:]):
        texts = [(at, cell) for at, cell in enumerate(row.cells[:LABEL_COLUMNS]) if isinstance(cell, str)]
        if not (found := [(at, text) for at, text in texts if _TOTAL.fullmatch(text) or _STATISTIC.fullmatch(text)]):
            break
        labels.insert(0, found[0])
    while (
        labels and not _TOTAL.fullmatch(labels[0][1]) and not _are_values(_column(rows[: -len(labels)], labels[0][0]))
    ):
        del labels[0]
    return labels


def may_end_in_sums(rows: Sequence[LastRow], decimal: str) -> bool:
    """A quick test, which spares most tables the adding up."""
    for column, cell in enumerate(rows[-1].cells if len(rows) > 3 else ()):
        if size := abs(_number(cell, decimal)):
            above = (abs(_number(row.at(column), decimal)) for row in rows[:-1])
            if size == size and not any(2 * other >= size for other in above):
                return True
    return False


class Adder:
    """Finds the rows that hold the sums of rows above them: from the top, or from an earlier such row."""

    def __init__(self, rows: Sequence[LastRow], width: int, decimal: str) -> None:
        self._decimal = decimal
        self._columns = [at for at in range(width) if np.isfinite(self._numbers(ValueCells(_cells(rows, at)))).any()]
        self._sums, self._largest = np.zeros((2, len(self._columns)))
        self._starts: deque[Floats] = deque(maxlen=_NESTED_TOTALS)
        self._credit = 100

    def totals(self, columns: Sequence[Cells], rows: Indices, labelled: Mask, has_last: bool) -> Iterable[int]:
        """Among these next `rows`. Only those that are `labelled` as totals are tried, and the table's last."""
        if not self._columns or self._credit < 0:
            return
        values = np.column_stack([self._numbers(columns[at].take(rows)) for at in self._columns])
        added = 0
        for row in np.union1d(np.flatnonzero(labelled), np.arange(len(rows))[len(rows) - has_last :]).tolist():
            self._add(values[added:row])
            is_total = self._is_total(values[row], labelled[row])
            added = row + is_total
            # A category that is merely called Total is soon given up on.
            self._credit += 1 if is_total else -1
            if is_total:
                self._starts.append(self._sums)
                yield row
            elif self._credit < 0:
                return
        self._add(values[added:])

    @np.errstate(over="ignore", invalid="ignore")
    def _add(self, values: Floats) -> None:
        self._sums = self._sums + np.nansum(values, axis=0)
        self._largest = np.fmax(self._largest, np.fmax.reduce(np.abs(values), axis=0, initial=0))

    @np.errstate(over="ignore", invalid="ignore")
    def _is_total(self, values: Floats, is_labelled: bool) -> bool:
        """Other columns may hold means or a year, so not all need add up. Without a label, no chance may explain it."""
        sums = self._sums - np.array([0 * self._sums, *(self._starts if is_labelled else ())])
        agree = (np.abs(sums - values) <= _TOLERANCE * np.abs(values)) & (values != 0)
        if not is_labelled:
            agree &= np.abs(values) > 2 * self._largest
        count, given = agree.sum(axis=1).max(), np.count_nonzero(np.abs(values) > 0)
        if is_labelled:
            # Flags of 1 often agree by chance.
            telling = (agree & (np.abs(values) != 1)).any()
            return bool((count >= 2 and telling) or count == given > 0)
        return bool(count >= max(2, given / 2) or (count == given == 1 and np.isnan(values).any()))

    def _numbers(self, cells: Cells) -> Floats:
        numbers = cells.plain_numbers(self._decimal, USUAL_MARKS.spellings)
        if numbers is None:
            return np.array([_number(cell, self._decimal) for cell in cells.distinct.values])[cells.distinct.codes]
        return numbers


def _number(cell: Any, decimal: str) -> float:
    if isinstance(cell, str):
        cell = parse_number(without_unit(cell, unit) if (unit := unit_of(cell)) else cell, decimal)
    return float(cell) if type(cell) in (int, float) else np.nan


def _cells(rows: Sequence[LastRow], column: int) -> list[Any]:
    return [row.at(column) for row in rows]


def _column(rows: Sequence[LastRow], column: int) -> list[str]:
    return [str(cell) for cell in _cells(rows, column) if cell is not None]


def _are_values(cells: list[str]) -> bool:
    return sum(map(is_value, cells)) > len(cells) / 2
