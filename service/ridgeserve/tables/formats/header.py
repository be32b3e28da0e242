"""Finds where a table starts among the first rows of a file or worksheet, and names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ridgeserve.notes import Note
from ridgeserve.tables.columns.date_spelling import looks_like_date, parse_clock
from ridgeserve.tables.columns.spelling import USUAL_MARKS, any_number, marks_for, unit_of, without_open_end
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import folded, tidy
from ridgeserve.tables.wording import counted, listed, quoted

HEAD_ROWS = 200
_ROWS_COMPARED = 20
_CAPTION_ROWS = 3

Row = list[str]


class Start(NamedTuple):
    """The table's first row, whether that holds names, and how many rows of units or descriptions follow them."""

    row: int
    named: bool
    captions: int = 0

    @property
    def first_data_row(self) -> int:
        return self.row + self.named + self.captions


def filled(row: Row) -> int:
    return len(row) - row.count("")


def usual_width(rows: Sequence[Row]) -> int:
    """The length of row that holds most of the cells."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (width > 1, width * counts[width]), default=0)


def count_known(row: Row, known: frozenset[str]) -> int:
    return len(known.intersection(map(folded, row))) if known else 0


def is_value(cell: str) -> bool:
    """A number, date or time, as opposed to a word."""
    return any_number(cell) is not None or parse_clock(cell) is not None or looks_like_date(cell)


def find_start(rows: Sequence[Row], options: ReadOptions, known: frozenset[str]) -> Start:
    """`rows` has at least one that is not empty; `known` holds folded names."""
    start = _find_header(rows, options.header, known)
    # With `skips` every row keeps its place, and one of units gets a null as any other that holds no numbers.
    if not start.named or options.skips:
        return start
    below = rows[start.row + 1 :]
    count = 0
    while count < min(_CAPTION_ROWS, len(below)) and _is_caption(below[count], below[count + 1 :], options):
        count += 1
    return start._replace(captions=count)


def _is_caption(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Units or a survey's questions: words above columns of numbers, and no number."""
    if any(is_value(without_open_end(cell)) or (unit_of(cell) and " " in cell) for cell in row):
        return False
    below = [other for other in below[:_ROWS_COMPARED] if len(other) >= len(row)]
    columns = [(cell, [other[at] for other in below]) for at, cell in enumerate(row)]
    numeric = [(cell, cells) for cell, cells in columns if _mostly_values(cells[_CAPTION_ROWS - 1 :] or cells[-1:])]
    hides = marks_for(options.missing).hides_value
    words = [cell for cell, cells in numeric if not hides(cell) and cell not in cells]
    if len(words) != 1:
        return len(words) > 1
    # One word may as well be a typo, unless it is brief or has signs, and stands alone.
    return sum(not hides(cell) for cell in row) == 1 < len(row) and (len(words[0]) < 4 or not words[0].isalpha())


def _find_header(rows: Sequence[Row], header: bool | None, known: frozenset[str]) -> Start:
    first = _first_full_row(rows)
    if header is False:
        return Start(first, False)
    named = _row_with_known_names(rows, first, known)
    if named is not None:
        return Start(named, True)
    if header or _holds_names(rows, first, known):
        return Start(first, True)
    # A header of the wrong length is a fault to report, not a title to skip.
    if first and filled(rows[first - 1]) > 1 and len(rows[first - 1]) != len(rows[first]):
        return Start(first - 1, _only_words(rows[first - 1]))
    return Start(first, False)


def _row_with_known_names(rows: Sequence[Row], first: int, known: frozenset[str]) -> int | None:
    def could_be_header(index: int, row: Row) -> bool:
        if index < first:
            return filled(row) > 1 and (count_known(row, known) > 1 or not _holds_names(rows, first, known))
        return index == first or _only_words(row)

    candidates = [
        index
        for index, row in enumerate(rows[: first + _ROWS_COMPARED])
        if count_known(row, known) and could_be_header(index, row)
    ]
    return max(candidates, key=lambda index: count_known(rows[index], known), default=None)


def _first_full_row(rows: Sequence[Row]) -> int:
    """Skips titles, export details and group names, which are shorter or emptier than the rows below."""
    width = usual_width(rows)
    sizes = sorted(filled(row) for row in rows if len(row) == width and any(row))
    usual_size = sizes[len(sizes) * 3 // 4]
    used = [index for index, row in enumerate(rows) if any(row)]
    for index in used:
        row = rows[index]
        if filled(row) > 1 and (filled(row) == usual_size or all(map(is_value, filter(None, row)))):
            return index
        if len(row) == width and not _is_padded_title(row, rows[index + 1 :], usual_size):
            return index
    return used[0]


def _is_padded_title(row: Row, below: Sequence[Row], usual_size: int) -> bool:
    """Spreadsheets pad a title with empty cells, so it shows only by the fuller header that follows."""
    if filled(row) == 1 and usual_size > 2 and _only_words(row):
        return True
    reach = _ROWS_COMPARED if filled(row) <= 2 else 1
    return not all(map(_only_words, below[-3:])) and any(
        filled(later) > filled(row) and _only_words(later) for later in below[:reach]
    )


def _only_words(row: Row) -> bool:
    return not any(is_value(cell) or (cell and USUAL_MARKS.hides_category(cell)) for cell in row)


def _holds_names(rows: Sequence[Row], index: int, known: frozenset[str]) -> bool:
    row = rows[index]
    below = [other for other in rows[index + 1 : index + 1 + _ROWS_COMPARED] if len(other) >= len(row)]
    values = [cell for cell in row if is_value(cell)]
    words_above_values = sum(
        not is_value(cell) and not USUAL_MARKS.hides_value(cell) and _mostly_values([other[at] for other in below])
        for at, cell in enumerate(row)
    )
    if not values:
        expects_positions = bool(known) and all(re.fullmatch(r"x\d+", name) for name in known)
        return words_above_values > 0 or not expects_positions
    if row == [str(at) for at in range(len(row))] and below:
        # The header that pandas writes for an array, above columns that do not hold whole numbers.
        fractional = [not any(other[at].lstrip("-").isdigit() for other in below) for at in range(len(row))]
        return len(row) > 2 and (all(fractional[:-1]) or (len(below) >= 10 and any(fractional)))
    # Years and wavelengths are names too, beside a word that stands above numbers.
    numbers = [any_number(cell) or 0 for cell in values]
    rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
    return words_above_values >= (1 if rising else len(values))


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if not USUAL_MARKS.hides_value(cell)]
    return sum(map(is_value, present)) > len(present) / 2


def start_notes(rows: Sequence[Row], start: Start, header: bool | None) -> list[Note]:
    notes = []
    if above := [row for row in rows[: start.row] if any(row)]:
        first = " ".join(filter(None, above[0]))
        message = f"Skipped {counted(len(above), 'row')} above the table, starting with {quoted(first)}."
        notes.append(Note("title_rows", message))
    if start.captions:
        first = " ".join(filter(None, rows[start.row + 1]))
        message = f"Skipped {counted(start.captions, 'row')} of units or descriptions below the names: {quoted(first)}."
        notes.append(Note("caption_rows", message))
    if header is None and not start.named:
        message = (
            f"The first row holds values, so its {len(rows[start.row])} columns are named x0, x1 and so on. "
            "If it holds names, set `header` to true."
        )
        notes.append(Note("no_header", message))
    elif header is None and any(map(is_value, rows[start.row])):
        message = "The first row was read as names, though some are numbers. If it is data, set `header` to false."
        notes.append(Note("header_guessed", message))
    return notes


@lru_cache(maxsize=32)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(width))


def unique_names(header: Sequence[str]) -> tuple[tuple[str, ...], list[Note]]:
    """Empty and repeated names are replaced as pandas does it, so that records sent from there match."""
    given = [tidy(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    taken, names, renamed = set(given), [], []
    repeats: Counter[str] = Counter()
    for name in given:
        unique = name
        while repeats[name] and unique in taken:
            unique = f"{name}.{repeats[name]}"
            repeats[name] += unique in taken
        repeats[name] += 1
        taken.add(unique)
        names.append(unique)
        if unique != name:
            renamed.append(unique)
    message = f"Some columns share a name, so the later ones are called {listed(renamed)}."
    return tuple(names), [Note("duplicate_names", message)] if renamed else []
