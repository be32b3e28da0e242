"""JSON Lines, or one JSON array of records."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import msgspec
import numpy as np

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.cells import ValueCells
from ridgeserve.tables.formats.text import Text
from ridgeserve.tables.formats.values import from_matrix, from_records
from ridgeserve.tables.limits import check_shape, part_rows
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import quoted

# A record, after the number of its line.
Numbered = tuple[int, dict[str, Any]]

_RECORDS_HELD = 500
_STRING_OR_NAN = re.compile(r"""("(?:[^"\\]|\\.)*+"?)|NaN""")


def read_json_array(text: Text, options: ReadOptions) -> Table:
    rows = _decode("".join(text.pieces()))
    return from_matrix(rows, options=options) if rows and isinstance(rows[0], list) else from_records(rows, options)


def read_json_lines(text: Text, options: ReadOptions, rows: int | None) -> Iterator[Table]:
    if rows is None:
        yield _table(_records(text), (), options)
        return
    # A key that a whole part lacks is still a column of that part.
    keys: dict[str, Any] = {}
    for count, (_, record) in enumerate(_records(text), 1):
        keys.update(record)
        check_shape(count, len(keys), in_parts=True)
    records = _records(text)
    while (part := _table(islice(records, part_rows(rows, len(keys))), list(keys), options)).n_rows:
        yield part


def _records(text: Text) -> Iterator[Numbered]:
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            continue
        record = _decode(line, number)
        if not isinstance(record, dict):
            raise UnusableError("invalid_shape", f"Line {number} is {quoted(record)}. Give one object on each line.")
        yield number, record


def _table(records: Iterator[Numbered], names: Sequence[str], options: ReadOptions) -> Table:
    """Keeps columns, in half the memory of records, and as tuples, which the garbage collector soon passes over."""
    pieces: dict[str, list[tuple[Any, ...]]] = {name: [] for name in names}
    lines = array("q")
    while batch := list(islice(records, _RECORDS_HELD)):
        numbers, held = zip(*batch, strict=True)
        added = [key for key in dict.fromkeys(chain.from_iterable(held)) if key not in pieces]
        check_shape(len(lines) + len(held), len(pieces) + len(added))
        pieces |= {name: [(None,) * len(lines)] for name in added}
        for name, column in pieces.items():
            column.append(tuple(map(dict.get, held, repeat(name))))
        lines.extend(numbers)
    names = tuple(pieces)
    cells = [ValueCells(list(chain.from_iterable(pieces.pop(name)))) for name in names]
    return Table(names, len(lines), cells.__getitem__, options, Origin(lines=np.array(lines)))


def _decode(text: str, line: int | None = None) -> Any:
    if "NaN" in text:
        # Python's json module writes a missing number so.
        text = _STRING_OR_NAN.sub(lambda match: match[1] or "null", text)
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UnreadableError(
            "invalid_json",
            f"{f'Line {line}' if line else 'The file'} is not valid JSON ({error}). "
            "Give one object on each line, or one array of objects, with null for a missing value.",
        ) from None
