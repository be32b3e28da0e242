"""CSV and its relatives. Every cell is read as text; types come later, from whole columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeserve.tables.formats.arrow_cells import ArrowCells, to_numpy
from ridgeserve.tables.formats.body import Body, read_body
from ridgeserve.tables.formats.dialect import read_head
from ridgeserve.tables.formats.grid import Block, build_tables, empty_error
from ridgeserve.tables.formats.header import Row, find_start, is_value, start_notes, usual_width
from ridgeserve.tables.formats.text import Text
from ridgeserve.tables.limits import check_shape, part_rows
from ridgeserve.tables.options import ReadOptions, separator
from ridgeserve.tables.table import Origin, Table, folded

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?\n')
_CODE_FENCE = re.compile(r"```\w*\n")
_ROWS_SPLIT_AT_ONCE = 20_000


def read_delimited(text: Text, options: ReadOptions, known: Sequence[str], rows: int | None) -> Iterator[Table]:
    expected = frozenset(map(folded, known))
    lines, hinted = _unwrap(text)
    head = read_head(lines, separator(options.delimiter) if options.delimiter else hinted, expected)
    if not any(map(any, head.rows)):
        raise empty_error()
    start = find_start(head.rows, options.header, expected)
    first = start.row + start.named
    header = _fit_header(head.rows[start.row], head.rows[first:]) if start.named else None
    width = len(header or head.rows[first])

    def bodies() -> Iterator[Body]:
        count, step = 0, part_rows(rows or _ROWS_SPLIT_AT_ONCE, width)
        for body in read_body(_unwrap(text)[0], head.delimiter, head.offsets[first], width, step):
            count += len(body[1])
            check_shape(count, width, in_parts=rows is not None)
            yield body

    whole = [] if rows else [_block(_joined(bodies()))]
    return build_tables(
        header,
        lambda: whole or map(_block, bodies()),
        options=options,
        origin=Origin(delimiter=head.delimiter),
        known=expected,
        notes=start_notes(head.rows, start, options.header),
    )


def _joined(bodies: Iterable[Body]) -> Body:
    columns, lines = zip(*bodies, strict=True)
    chunks = ([chunk for piece in pieces for chunk in piece.chunks] for pieces in zip(*columns, strict=True))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.concatenate(lines)


def _block(body: Body) -> Block:
    columns, lines = body
    present = np.array([to_numpy(pc.binary_length(column)) > 0 for column in columns])
    return Block([ArrowCells(column) for column in columns], present, lines)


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
