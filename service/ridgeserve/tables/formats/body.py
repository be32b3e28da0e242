"""Splits the rows of delimited text into columns of strings."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ridgeserve.arrays import Indices
from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.formats.dialect import PADDING, split_rows
from ridgeserve.tables.wording import counted, quoted

# Columns of Arrow strings, and the line on which each row starts.
Body = tuple[list[Any], Indices]


def read_body(source: Iterator[str], delimiter: str, offset: int, width: int, rows: int) -> Iterator[Body]:
    """The rows after `offset` lines, at most `rows` at a time. With none, it gives one empty row."""
    lines = list(islice(source, offset, offset + rows)) or ["\n"]
    while lines:
        body = "".join(lines)
        if '"' in body and any(line.count('"') % 2 for line in lines):
            _finish_last_row(lines, source, delimiter, offset)
            body = "".join(lines)
        yield _split(body, len(lines), delimiter, offset, width)
        offset += len(lines)
        lines = list(islice(source, rows))


def _finish_last_row(lines: list[str], source: Iterator[str], delimiter: str, offset: int) -> None:
    """Adds the lines that a quoted cell runs on to."""

    def more() -> Iterator[str]:
        for line in source:
            lines.append(line)
            yield line

    count = len(lines)
    for _, end in split_rows(chain(lines[:], more()), delimiter, offset):
        if end >= count:
            return


def _split(body: str, line_count: int, delimiter: str, offset: int, width: int) -> Body:
    # Arrow splits neither on runs of spaces nor before a padded quote.
    plain = _rewrite(body, delimiter, offset) if delimiter == " " or f'{delimiter} "' in body else body
    arrow = _parse(plain.encode(errors="replace"), delimiter, width)
    if arrow is not None and arrow.num_rows == line_count:
        lines = np.arange(line_count) + offset + 1
    else:
        lines = _line_numbers(body, delimiter, offset, width)
    if arrow is None or arrow.num_rows != len(lines):
        raise UnreadableError(
            "invalid_csv",
            "The rows cannot be told apart. Close each quote, and double a quote inside a cell.",
        )
    return [pc.utf8_trim(column, PADDING) for column in arrow.columns], lines


def _rewrite(body: str, delimiter: str, offset: int) -> str:
    plain = io.StringIO()
    writer = csv.writer(plain, delimiter=delimiter, lineterminator="\n")
    writer.writerows(row for row, _ in split_rows(io.StringIO(body), delimiter, offset))
    return plain.getvalue()


def _parse(data: bytes, delimiter: str, width: int) -> Any:
    """An Arrow table, or None if a row with something in it has another length."""
    names = [str(index) for index in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(len(data) + 1, 2**30), use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: "skip" if _is_blank(row.text, delimiter) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _is_blank(text: str, delimiter: str) -> bool:
    return not text.strip(f'{PADDING}{delimiter}"')


def _line_numbers(body: str, delimiter: str, offset: int, width: int) -> Indices:
    """The slow count, for when rows and lines differ. It finds a ragged row or a quote left open."""
    source = io.StringIO(body).readlines()
    lines, start = [], 0
    for row, end in split_rows(source, delimiter, offset):
        if end > start + 1:
            # A quote left open swallows the rows below it, which only the strict reading notices.
            next(split_rows(source[start:end], delimiter, offset + start, strict=True))
        if len(row) in (0, width):
            lines.append(offset + start + 1)
        elif not _is_blank("".join(row), delimiter):
            raise UnusableError(
                "ragged_rows",
                f"Line {offset + start + 1} has {counted(len(row), 'field')}, but the table has "
                f"{counted(width, 'column')}: {quoted(source[start].strip())}. Complete or delete the row, "
                "put quotes round a cell that contains the delimiter, or set `delimiter`.",
            )
        start = end
    return np.array(lines, dtype=np.intp)
