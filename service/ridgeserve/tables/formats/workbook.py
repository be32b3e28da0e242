"""Excel workbooks, xlsx and xls."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import ValueCells
from ridgeserve.tables.columns.date_spelling import format_clock
from ridgeserve.tables.formats.grid import Block, build_tables, empty_error
from ridgeserve.tables.formats.header import HEAD_ROWS, Row, count_known, find_start, start_notes
from ridgeserve.tables.limits import check_expanded, check_shape, check_sheet
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table, folded
from ridgeserve.tables.wording import listed, quoted

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,12})["'][^<>]*(?<!/)>""")


def read_workbook(data: bytes, options: ReadOptions, known: Sequence[str]) -> Table:
    expected = frozenset(map(folded, known))
    try:
        if data.startswith(b"PK"):
            _check_archive(zipfile.ZipFile(io.BytesIO(data)))
        sheet, notes = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet, expected)
        if not sheet or not any(map(any, _head(sheet))):
            raise empty_error()
        check_shape(sheet.height, sheet.width)
        rows = _unmerged(sheet)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OSError,
    ) as error:
        raise UnreadableError(
            "damaged_file", f"The workbook is damaged or protected ({error}). Save it again, or as CSV."
        ) from None
    head = _as_text(rows[:HEAD_ROWS])
    start = find_start(head, options, expected)
    first = start.first_data_row
    columns = [[_cell(row[index]) for row in rows[first:]] for index in range(len(head[0]))]
    block = Block(
        [ValueCells(column) for column in columns],
        np.array([[cell is not None for cell in column] for column in columns], dtype=bool),
        np.arange(first, len(rows)) + sheet.start[0] + 1,
    )
    (table,) = build_tables(
        head[start.row] if start.named else None,
        lambda: [block],
        options=options,
        origin=Origin(line_word="sheet row"),
        known=expected,
        notes=notes + start_notes(head, start, options.header),
    )
    return table


def _check_archive(archive: zipfile.ZipFile) -> None:
    """Measures the sheets first, because the reader allocates the whole rectangle that their cells span."""
    if "xl/workbook.xml" not in archive.namelist():
        raise UnreadableError(
            "unknown_format",
            "The file is a zip archive but not an xlsx workbook. Send the table itself, or in gzip.",
        )
    check_expanded(sum(entry.file_size for entry in archive.infolist()))
    for entry in archive.infolist():
        letters, last_row = {b"A"}, 0
        with archive.open(entry) as part:
            carried = b""
            while chunk := part.read(2**22):
                if cells := _FILLED_CELL.findall(carried + chunk):
                    columns, rows = zip(*cells, strict=True)
                    letters.update(columns)
                    last_row = max(last_row, *map(int, rows))
                carried = chunk[-200:]
        check_sheet(last_row, max(map(_column_number, letters)))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _choose_sheet(book: Any, wanted: str | None, known: frozenset[str]) -> tuple[Any, list[Note]]:
    """The sheet asked for, or else the first visible one with the most of the expected columns."""
    if wanted is not None:
        return book.get_sheet_by_name(_find_sheet(book.sheet_names, wanted)), []
    best, best_rank, names = None, (-1, False), []
    for entry in book.sheets_metadata:
        if entry.typ != SheetTypeEnum.WorkSheet or entry.visible != SheetVisibleEnum.Visible:
            continue
        sheet = book.get_sheet_by_name(entry.name)
        if head := _head(sheet):
            names.append(entry.name)
            rank = max(count_known(row, known) for row in head[:20]), sheet.width > 1 and sheet.height > 1
            if rank > best_rank:
                best, best_rank = sheet, rank
    if best is None or len(names) == 1:
        return best, []
    message = f"Read the sheet {quoted(best.name)}. To choose another of {listed(names)}, set `sheet`."
    return best, [Note("sheet_chosen", message)]


def _find_sheet(names: list[str], wanted: str) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)} | {folded(name): name for name in names}
    if folded(wanted) not in choices:
        raise UnusableError(
            "invalid_setting", f"`sheet` is {quoted(wanted)}, but the workbook's sheets are {listed(names)}."
        )
    return choices[folded(wanted)]


def _head(sheet: Any) -> list[Row]:
    return _as_text(sheet.to_python(nrows=HEAD_ROWS))


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down over several rows belongs to each of them."""
    rows, (top, left) = sheet.to_python(), sheet.start
    # Ranges cannot overlap in a sound file, and are not allowed to multiply the work in another.
    done: dict[int, int] = {}
    for (first, column), (last, _) in sorted(sheet.merged_cell_ranges or ()):
        if done.get(column, top) <= first < top + len(rows) and 0 <= column - left < len(rows[0]):
            done[column] = last + 1
            for row in rows[first - top + 1 : max(last - top + 1, 0)]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _as_text(rows: list[list[Any]]) -> list[Row]:
    return [["" if cell is None else str(cell) for cell in map(_cell, row)] for row in rows]


def _cell(cell: Any) -> Any:
    """A JSON value. Excel stores 3 as 3.0, and dates become ISO text."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, timedelta):
        return format_clock(cell.total_seconds())
    return cell if isinstance(cell, int) else cell.isoformat()
