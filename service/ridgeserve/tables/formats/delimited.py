"""CSV and its relatives. Every cell is read as text; types come later, from whole columns."""

import csv
import io
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ridgeserve.arrays import Indices
from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.formats.arrow_cells import ArrowCells
from ridgeserve.tables.formats.dialect import PADDING, Head, read_head, split_rows
from ridgeserve.tables.formats.grid import build_table, empty_table
from ridgeserve.tables.formats.header import Row, find_start, is_value, start_notes, usual_width
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.options import ReadOptions, separator
from ridgeserve.tables.table import Origin, Table, folded
from ridgeserve.tables.wording import counted, quoted

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?\n')
_CODE_FENCE = re.compile(r"```\w*\n")
_BLOCK_BYTES = 2**24


def read_delimited(text: str, options: ReadOptions, known: Sequence[str]) -> Table:
    text, hinted = _unwrap(text)
    expected = frozenset(map(folded, known))
    head = read_head(text, separator(options.delimiter) if options.delimiter else hinted, expected)
    if not any(map(any, head.rows)):
        return _blank(text, options)
    start = find_start(head.rows, options.header, expected)
    first = start.row + start.named
    header = _fit_header(head.rows[start.row], head.rows[first:]) if start.named else None
    width = len(header or head.rows[first])
    columns, lines = _read_body(text, head, head.offsets[first], width)
    return build_table(
        header,
        [ArrowCells(column) for column in columns],
        np.array([pc.not_equal(column, "").to_numpy() for column in columns], dtype=bool),
        lines,
        options=options,
        origin=Origin(delimiter=head.delimiter),
        known=expected,
        notes=start_notes(head.rows, start, options.header),
    )


def _unwrap(text: str) -> tuple[str, str | None]:
    """The text with plain line ends and no wrapping, and the delimiter that Excel's `sep=` line names."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if fence := _CODE_FENCE.match(text):
        text = text[fence.end() - 1 :].rstrip().removesuffix("```")
    hint = _EXCEL_HINT.match(text)
    return (text[hint.end() - 1 :], hint[1]) if hint else (text, None)


def _blank(text: str, options: ReadOptions) -> Table:
    if text.strip(PADDING + ',;|"'):
        raise UnreadableError("invalid_csv", "The file starts with hundreds of empty lines. Delete them.")
    return empty_table(options)


def _fit_header(header: Row, below: list[Row]) -> Row:
    """Allows for the headers that are shorter or longer than their rows on purpose."""
    width = usual_width(below) or len(header)
    rows = [row for row in below if len(row) == width]
    if header[0].startswith("# "):
        header = (
            [header[0][2:], *header[1:]] if " " not in header[0][2:] and header[0][2:3].islower() else header
        )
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
    return (
        ["", *header]
        if len(header) == width - 1 and len(rows) > 2 and (counts_rows or names_rows)
        else header
    )


def _read_body(text: str, head: Head, offset: int, width: int) -> tuple[list[Any], Indices]:
    """The columns of the rows after `offset` lines, and the line on which each row starts."""
    position = 0
    for _ in range(offset):
        position = text.find("\n", position) + 1 or len(text)
    body, delimiter = text[position:].rstrip("\n"), head.delimiter
    if not body:
        return [pa.chunked_array([], pa.string())] * width, np.empty(0, np.intp)
    line_count = body.count("\n") + 1
    check_shape(line_count, width)
    regular = delimiter != " " and f'{delimiter} "' not in body
    data = (body if regular else _rewrite(body, delimiter)).encode(errors="replace") + b"\n"
    columns, lines, ragged = _parse(data, delimiter, width)
    if ragged is not None or len(lines) != line_count:
        lines = _line_numbers(text, delimiter, offset, width, strict=ragged is None or "\n" in ragged)
    else:
        lines += offset + 1
    if pc.any(pc.ends_with(columns[-1][-1:], "\n")).as_py():
        deque(split_rows(io.StringIO(text), delimiter, strict=True), maxlen=0)
    return [pc.utf8_trim(column, PADDING) for column in columns], lines


def _rewrite(body: str, delimiter: str) -> str:
    """Arrow splits neither on runs of spaces nor before a padded quote, so such text is rewritten."""
    plain = io.StringIO()
    writer = csv.writer(plain, delimiter=delimiter, lineterminator="\n")
    writer.writerows(row for row, _ in split_rows(io.StringIO(body), delimiter))
    return plain.getvalue().removesuffix("\n")


def _parse(data: bytes, delimiter: str, width: int) -> tuple[list[Any], Indices, str | None]:
    """The columns, a count of the rows, and the text of the first row of another length."""
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(PADDING + delimiter):
            return "skip"
        ragged.append(row.text)
        return "error"

    names = [str(index) for index in range(width)]
    try:
        arrow = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise UnreadableError(
                "invalid_csv", f"The file cannot be read ({error}). Close each quote."
            ) from None
        return [], np.empty(0, np.intp), ragged[0]
    return arrow.columns, np.arange(arrow.num_rows), None


def _line_numbers(text: str, delimiter: str, offset: int, width: int, *, strict: bool) -> Indices:
    """The slow count, for when rows and lines differ; it also finds a ragged row or a quote left open."""
    source = io.StringIO(text.rstrip("\n") + "\n")
    lines, start = [], offset + 1
    # The lines above are blanked rather than dropped, so that errors count from the top of the file.
    body = ("\n" if number < offset else line for number, line in enumerate(source))
    for row, end in split_rows(body, delimiter, strict=strict):
        if end <= offset:
            continue
        if len(row) in (0, width):
            lines.append(start)
        elif any(cell.strip(PADDING) for cell in row):
            raise UnusableError(
                "ragged_rows",
                f"Line {start} has {counted(len(row), 'field')}, but the table has {width}: "
                f"{quoted(delimiter.join(row))}. Complete or delete the row, put quotes round a cell that "
                "contains the delimiter, or set `delimiter`.",
            )
        start = end + 1
    return np.array(lines, dtype=np.intp)
