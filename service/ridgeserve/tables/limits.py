"""The largest tables that are read."""

from dataclasses import dataclass

from ridgeserve.errors import TooLargeError

# Every cell of a worksheet, empty or not, becomes a Python object.
MAX_SHEET_CELLS = 30_000_000
# A part of a file has at most this many cells, and about this much text.
_PART_CELLS = 1_000_000
PART_BYTES = 6 * 2**20
# One line of text, or one JSON value that has to be decoded whole.
MOST_DECODED_BYTES = 256 * 2**20


@dataclass(frozen=True)
class TableLimits:
    rows: int = 50_000_000
    columns: int = 20_000
    cells: int = 200_000_000
    expanded_bytes: int = 2**30
    json_depth: int = 64


_limits = TableLimits()


def set_limits(limits: TableLimits) -> None:
    """Applies to every table that this process reads from now on."""
    global _limits
    _limits = limits


def current() -> TableLimits:
    return _limits


def part_rows(rows: int, columns: int) -> int:
    """How many rows a part holds: those asked for, or fewer of a wide table."""
    return max(1, min(rows, min(_limits.cells, _PART_CELLS) // max(columns, 1)))


def check_expanded(size: int) -> None:
    if size > _limits.expanded_bytes:
        raise TooLargeError(
            "file_too_large",
            f"The file expands to more than the limit of {_limits.expanded_bytes:,} bytes. "
            "Send fewer rows or columns, or raise `--max-body-mb`.",
        )


def check_decoded(size: int) -> None:
    if size > MOST_DECODED_BYTES:
        raise TooLargeError(
            "body_too_large",
            f"One line of text, or one JSON object, may have {MOST_DECODED_BYTES // 2**20} MB. Send the rows as CSV, "
            "JSON Lines or Parquet, which are read in parts.",
        )


def check_shape(rows: int, columns: int, *, in_parts: bool = False) -> None:
    """A file read `in_parts` may have any number of cells, since `part_rows` keeps each part within the limit."""
    if columns > _limits.columns:
        raise TooLargeError(
            "too_many_columns",
            f"The table has {columns:,} columns and the limit is {_limits.columns:,}. "
            "Send fewer columns, or raise `--max-columns`.",
        )
    if rows > _limits.rows:
        raise TooLargeError(
            "too_many_rows",
            f"The table has more rows than the limit of {_limits.rows:,}. Send fewer rows, or raise `--max-rows`.",
        )
    if (1 if in_parts else rows) * columns > _limits.cells:
        raise TooLargeError(
            "too_many_cells",
            f"The table has at least {rows:,} rows of {columns:,} columns and the limit is {_limits.cells:,} cells. "
            "Send fewer rows or columns, or raise `--max-cells`.",
        )


def check_sheet(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise TooLargeError(
            "too_many_cells",
            f"A worksheet spans {rows:,} rows and {columns:,} columns and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear stray cells far from the table, or save it as CSV.",
        )
