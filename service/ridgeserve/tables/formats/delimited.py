"""CSV and its relatives. Every cell is read as text; types come later, from whole columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ridgeserve.arrays import Indices
from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.columns.spelling import any_number
from ridgeserve.tables.formats.arrow_cells import ArrowCells, to_numpy
from ridgeserve.tables.formats.grid import LAST_ROWS, Block, Ragged, build_tables, empty_error
from ridgeserve.tables.formats.header import HEAD_ROWS, Row, count_known, find_start, is_value, start_notes, usual_width
from ridgeserve.tables.formats.text import Text
from ridgeserve.tables.limits import PART_BYTES, check_shape, part_rows
from ridgeserve.tables.options import ReadOptions, separator
from ridgeserve.tables.table import Origin, Table, folded
from ridgeserve.tables.wording import counted, quoted

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?\n')
_CODE_FENCE = re.compile(r"```\w*\n")
_ROWS_SPLIT_AT_ONCE = 20_000
_PADDING = " \t\n\0\u00a0\ufeff\x1a"
# A character that text does not contain, to read whole lines as one column.
_UNSPLIT = "\x1f"
_CANDIDATES = "\t;|, "
_HEAD_CHARACTERS = 2**20
_CELLS_SCORED = 500

# Columns of Arrow strings, the line on which each row starts, and the rows of another length.
Body = tuple[list[Any], Indices, dict[int, Ragged]]


def read_delimited(text: Text, options: ReadOptions, known: Sequence[str], rows: int | None) -> Iterator[Table]:
    expected = frozenset(map(folded, known))
    lines, hinted = _unwrap(text)
    head = _read_head(lines, separator(options.delimiter) if options.delimiter else hinted, expected)
    if not any(map(any, head.rows)):
        raise empty_error()
    start = find_start(head.rows, options, expected)
    first = start.first_data_row
    header = _fit_header(head.rows[start.row], head.rows[first:]) if start.named else None
    width = len(header or head.rows[first])

    def bodies() -> Iterator[Body]:
        count, step = 0, part_rows(rows or _ROWS_SPLIT_AT_ONCE, width)
        for body in _read_body(_unwrap(text)[0], head.delimiter, head.offsets[first], width, step):
            count += len(body[1])
            check_shape(count, width, in_parts=rows is not None)
            if len(body[2]) > LAST_ROWS and not options.skips:
                raise body[2][min(body[2])].error
            yield body

    # A file that makes one part is split only once.
    held = list(islice(bodies(), 2)) if rows else [_joined(bodies())]
    whole = [_block(held[0])] if len(held) == 1 else []
    del held
    return build_tables(
        header,
        lambda: whole or map(_block, bodies()),
        options=options,
        origin=Origin(delimiter=head.delimiter),
        known=expected,
        notes=start_notes(head.rows, start, options.header),
    )


def _joined(bodies: Iterable[Body]) -> Body:
    columns, lines, ragged = zip(*bodies, strict=True)
    chunks = ([chunk for piece in pieces for chunk in piece.chunks] for pieces in zip(*columns, strict=True))
    joined = [pa.chunked_array(column, pa.string()) for column in chunks]
    return joined, np.concatenate(lines), dict(chain.from_iterable(map(dict.items, ragged)))


def _block(body: Body) -> Block:
    columns, lines, ragged = body
    present = np.array([to_numpy(pc.binary_length(column)) > 0 for column in columns])
    return Block([ArrowCells(column) for column in columns], present, lines, ragged)


def _unwrap(text: Text) -> tuple[Iterator[str], str | None]:
    """The lines with any wrapping blanked, and the delimiter that Excel's `sep=` line names."""
    lines = text.lines()
    first = next(lines, "\n")
    if _CODE_FENCE.match(first):
        return chain("\n", ("\n" if line.strip() == "```" else line for line in lines)), None
    hint = _EXCEL_HINT.match(first)
    return chain(["\n" if hint else first], lines), hint[1] if hint else None


def _fit_header(header: Row, below: list[Row]) -> Row:
    """Allows for the headers that are shorter or longer than their rows on purpose."""
    width = usual_width(below) or len(header)
    rows = [row for row in below if len(row) == width]
    if len(header) == width + 1 and header[0] == "#":
        return header[1:]
    if len(header) > width:
        return header if any(header[width:]) else header[:width]
    if not any(any(row[len(header) :]) for row in rows):
        return header + [""] * (width - len(header))
    # R leaves out the name of its column of row labels.
    labels = [row[0] for row in rows]
    counts_rows = labels == [str(number + 1) for number in range(len(rows))]
    names_rows = len(set(labels)) == len(labels) and not any(map(is_value, labels))
    has_labels = len(header) == width - 1 and len(rows) > 2 and (counts_rows or names_rows)
    return ["", *header] if has_labels else header


class Head(NamedTuple):
    """The first rows of a text, and the number of lines above each row and above the rest."""

    delimiter: str
    rows: list[Row]
    offsets: list[int]


def _split_rows(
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


def _read_head(source: Iterable[str], delimiter: str | None, known: frozenset[str]) -> Head:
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
    return _split_head(lines, _UNSPLIT)


def _split_head(lines: list[str], delimiter: str) -> Head:
    rows, offsets = [], [0]
    for row, end in islice(_split_rows(lines, delimiter), HEAD_ROWS):
        check_shape(1, len(row))
        rows.append([cell.strip(_PADDING) for cell in row])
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


def _read_body(source: Iterator[str], delimiter: str, offset: int, width: int, rows: int) -> Iterator[Body]:
    """The rows after `offset` lines, at most `rows` at a time. With none, it gives one empty row."""
    source = islice(source, offset, None)
    lines = _next_lines(source, rows) or ["\n"]
    while lines:
        body = "".join(lines)
        if '"' in body and any(line.count('"') % 2 for line in lines):
            _finish_last_row(lines, source, delimiter, offset)
            body = "".join(lines)
        yield _split(body, len(lines), delimiter, offset, width)
        offset += len(lines)
        lines = _next_lines(source, rows)


def _next_lines(source: Iterator[str], count: int) -> list[str]:
    """Fewer if they are long."""
    lines: list[str] = []
    size = 0
    while size < PART_BYTES and (more := list(islice(source, min(count - len(lines), 32)))):
        lines += more
        size += sum(map(len, more))
    return lines


def _finish_last_row(lines: list[str], source: Iterator[str], delimiter: str, offset: int) -> None:
    """Adds the lines that a quoted cell runs on to."""

    def more() -> Iterator[str]:
        for line in source:
            lines.append(line)
            yield line

    count = len(lines)
    for _, end in _split_rows(chain(lines[:], more()), delimiter, offset):
        if end >= count:
            return


def _split(body: str, line_count: int, delimiter: str, offset: int, width: int) -> Body:
    # Arrow splits neither on runs of spaces nor before a padded quote.
    is_plain = delimiter != " " and f'{delimiter} "' not in body
    split = () if is_plain else _split_rows(io.StringIO(body), delimiter, offset)
    plain = body if is_plain else _written((row for row, _ in split), delimiter)
    arrow, lines = _parse(plain, delimiter, width), np.arange(line_count) + offset + 1
    ragged: dict[int, Ragged] = {}
    if arrow is None or arrow.num_rows != line_count:
        rows, ragged = _numbered_rows(body, delimiter, offset, width)
        lines = np.fromiter(rows, np.intp)
        arrow = arrow or _parse(_written(rows.values(), delimiter), delimiter, width)
    if arrow is None or arrow.num_rows != len(lines):
        raise UnreadableError(
            "invalid_csv",
            "The rows cannot be told apart. Close each quote, and double a quote inside a cell.",
        )
    return [pc.utf8_trim(column, _PADDING) for column in arrow.columns], lines, ragged


def _written(rows: Iterable[Row], delimiter: str) -> str:
    plain = io.StringIO()
    csv.writer(plain, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return plain.getvalue()


def _parse(text: str, delimiter: str, width: int) -> Any:
    """An Arrow table, or None if a row has another length."""
    data = text.encode(errors="replace")
    names = [str(index) for index in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(len(data) + 1, 2**30), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _numbered_rows(body: str, delimiter: str, offset: int, width: int) -> tuple[dict[int, Row], dict[int, Ragged]]:
    """The slow reading, for when rows and lines differ. A ragged row is left empty, and an open quote is an error."""
    source = io.StringIO(body).readlines()
    rows, ragged, start = {}, {}, 0
    for row, end in _split_rows(source, delimiter, offset):
        if end > start + 1:
            # A quote left open swallows the rows below it, which only the strict reading notices.
            next(_split_rows(source[start:end], delimiter, offset + start, strict=True))
        line = offset + start + 1
        rows[line] = row if len(row) == width else []
        if len(row) != width and any(cells := [cell.strip(_PADDING) for cell in row]):
            error = UnusableError(
                "ragged_rows",
                f"Line {line} has {counted(len(row), 'field')}, but the table has "
                f"{counted(width, 'column')}: {quoted(source[start].strip())}. Complete or delete the row, "
                "put quotes round a cell that contains the delimiter, or set `delimiter`.",
            )
            ragged[line] = Ragged(cells, error)
        start = end
    return rows, ragged
