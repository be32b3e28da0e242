"""CSV and its relatives. Every cell is read as text; types come later, from whole columns."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ridgeserve.tables.formats.arrow_cells import ArrowCells, to_numpy
from ridgeserve.tables.formats.body import read_body
from ridgeserve.tables.formats.dialect import read_head
from ridgeserve.tables.formats.grid import build_table, empty_error
from ridgeserve.tables.formats.header import Row, find_start, is_value, start_notes, usual_width
from ridgeserve.tables.options import ReadOptions, separator
from ridgeserve.tables.table import Origin, Table, folded

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?\n')
_CODE_FENCE = re.compile(r"```\w*\n")


def read_delimited(text: str, options: ReadOptions, known: Sequence[str]) -> Table:
    text, hinted = _unwrap(text)
    expected = frozenset(map(folded, known))
    head = read_head(text, separator(options.delimiter) if options.delimiter else hinted, expected)
    if not any(map(any, head.rows)):
        raise empty_error()
    start = find_start(head.rows, options.header, expected)
    first = start.row + start.named
    header = _fit_header(head.rows[start.row], head.rows[first:]) if start.named else None
    width = len(header or head.rows[first])
    columns, lines = read_body(text, head.delimiter, head.offsets[first], width)
    return build_table(
        header,
        [ArrowCells(column) for column in columns],
        np.array([to_numpy(pc.binary_length(column)) > 0 for column in columns]),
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
