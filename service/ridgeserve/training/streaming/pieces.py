"""Files cut into pieces that can each be read alone, by any worker."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

import msgspec

from ridgeserve.errors import RidgeserveError
from ridgeserve.tables import ReadOptions, Table, TableLimits, limits, read_parts
from ridgeserve.tables.formats.detect import outline
from ridgeserve.tables.wording import quoted

Opener = Callable[[], AbstractContextManager[BinaryIO]]

PIECE_CELLS = 10_000_000


class Piece(msgspec.Struct, frozen=True):
    """A file, or the row `groups` that follow `start` rows of a Parquet file. `rows` and `columns` are estimates.

    `name` is empty if the table has no other file.
    """

    name: str
    open: Opener
    limits: TableLimits
    rows: int = 0
    columns: int = 1
    start: int = 0
    groups: range | None = None

    def parts(self, options: ReadOptions) -> Iterator[Table]:
        limits.set_limits(self.limits)  # a Dask worker has none of the job's settings
        with self.open() as file:
            for part in read_parts(file, options, groups=self.groups):
                part.origin = part.origin._replace(start=self.start + part.origin.start)
                yield part

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except RidgeserveError as error:
            if not self.name:
                raise
            raise type(error)(error.code, f"In {quoted(self.name)}: {error.message}") from None


def cut(whole: Piece) -> list[Piece]:
    limits.set_limits(whole.limits)
    with whole.named_in_errors(), whole.open() as file:
        counts, columns = outline(file)
    pieces, first, start, rows = [], 0, 0, 0
    for stop, count in enumerate(counts or [0], 1):
        rows += count
        if rows * columns >= PIECE_CELLS or stop >= len(counts):
            groups = range(first, stop) if counts else None
            pieces.append(msgspec.structs.replace(whole, rows=rows, columns=columns, start=start, groups=groups))
            first, start, rows = stop, start + rows, 0
    return pieces
