"""The largest tables that are read."""

from ridgeserve.errors import TooLargeError

MAX_EXPANDED_BYTES = 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
# Every cell of a worksheet, empty or not, becomes a Python object.
MAX_SHEET_CELLS = 30_000_000


def check_expanded(size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        raise TooLargeError(
            "file_too_large",
            f"The file expands to more than the limit of {MAX_EXPANDED_BYTES:,} bytes. Send fewer rows or columns.",
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLargeError(
            "too_many_columns",
            f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. Send fewer columns.",
        )
    if rows * columns > MAX_CELLS:
        raise TooLargeError(
            "too_many_cells",
            f"The table has {rows:,} rows of {columns:,} columns and the limit is {MAX_CELLS:,} cells. "
            "Send fewer rows or columns.",
        )


def check_sheet(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise TooLargeError(
            "too_many_cells",
            f"A worksheet spans {rows:,} rows and {columns:,} columns and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear stray cells far from the table, or save it as CSV.",
        )
