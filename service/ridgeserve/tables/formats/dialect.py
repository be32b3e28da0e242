"""Works out which delimiter a text uses, from its first rows."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ridgeserve.errors import UnreadableError
from ridgeserve.tables.formats.header import HEAD_ROWS, Row, count_known, usual_width
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.spelling import any_number

PADDING = " \t\n\0\u00a0\ufeff\x1a"
# A character that text does not contain, to read whole lines as one column.
UNSPLIT = "\x1f"
_CANDIDATES = "\t;|, "
_HEAD_CHARACTERS = 2**20
_CELLS_SCORED = 500


class Head(NamedTuple):
    """The first rows of a text, and the number of lines above each row and above the rest."""

    delimiter: str
    rows: list[Row]
    offsets: list[int]


def split_rows(
    lines: Iterable[str], delimiter: str, offset: int = 0, *, strict: bool = False
) -> Iterator[tuple[Row, int]]:
    """Each row, with the count of lines read so far. A space stands for any run of spaces and tabs."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    end = 0
    try:
        for row in reader:
            end = reader.line_num
            yield row, end
    except csv.Error as error:
        raise UnreadableError(
            "invalid_csv",
            f"The row at line {offset + end + 1} cannot be read ({error}). "
            "Close each quote, and double a quote inside a cell.",
        ) from None


def read_head(source: Iterable[str], delimiter: str | None, known: frozenset[str]) -> Head:
    lines, size = [], 0
    for line in islice(source, 5 * HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS:
            break
    if delimiter:
        return _split_head(lines, delimiter)
    heads, faults = [], []
    for candidate in _CANDIDATES:
        if any(candidate in line for line in lines):
            try:
                heads.append(_split_head(lines, candidate))
            except UnreadableError as fault:
                faults.append(fault)
    best = max(heads, key=lambda head: _score(head, known), default=None)
    if best is not None and _splits(best, known):
        return best
    if faults:
        raise faults[0]
    return _split_head(lines, UNSPLIT)


def _split_head(lines: list[str], delimiter: str) -> Head:
    rows, offsets = [], [0]
    for row, end in islice(split_rows(lines, delimiter), HEAD_ROWS):
        check_shape(1, len(row))
        rows.append([cell.strip(PADDING) for cell in row])
        offsets.append(end)
    return Head(delimiter, rows, offsets)


def _score(head: Head, known: frozenset[str]) -> tuple[bool, float]:
    """A good delimiter gives the expected names, rows of one length, and cells that are numbers."""
    rows = [row for row in head.rows if any(row)]
    width = usual_width(rows)
    if width < 2:
        return False, 0.0
    regular = [row for row in rows if len(row) == width]
    cells = [cell for row in regular[-_CELLS_SCORED:] for cell in row][-_CELLS_SCORED:]
    numbers = sum(any_number(cell) is not None for cell in cells) / len(cells)
    # Words are full of spaces, so those must do clearly better than a real delimiter.
    score = len(regular) / len(rows) + numbers / 2 - (0.2 if head.delimiter == " " else 0)
    return any(len(row) > 1 and count_known(row, known) for row in rows[:20]) and len(regular) > len(rows) / 3, score


def _splits(head: Head, known: frozenset[str]) -> bool:
    """False for one column whose cells or name happen to contain the delimiter."""
    rows = [row for row in head.rows if any(row)]
    if usual_width(rows) < 2:
        return False
    if len(known) == 1 and not any(len(row) > 1 and count_known(row, known) for row in rows[:20]):
        return not any(count_known([(head.delimiter + gap).join(row)], known) for row in rows[:20] for gap in ("", " "))
    return head.delimiter != " " or sum(len(row) > 1 for row in rows) > len(rows) / 2
