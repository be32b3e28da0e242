"""JSON Lines, one JSON array, or the object that pandas writes."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.tables.cells import ValueCells
from ridgeserve.tables.formats.json_text import batches, decode
from ridgeserve.tables.formats.text import Text
from ridgeserve.tables.formats.values import from_batches, from_matrix, from_pandas, from_records, is_pandas
from ridgeserve.tables.limits import PART_BYTES, check_decoded, check_shape, part_rows
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table
from ridgeserve.tables.wording import quoted

# A line's number, its record, its length, and why the record is empty if the line is to be skipped.
Line = tuple[int, dict[str, Any], int, UnusableError | None]

_RECORDS_HELD = 500


def read_json_array(text: Text, options: ReadOptions, rows: int | None) -> Iterator[Table]:
    are_records = not next(text.chunks()).lstrip()[1:].lstrip().startswith("[")
    if rows is not None:
        return from_batches(
            lambda: batches(chunk.encode(errors="replace") for chunk in text.chunks()), are_records, options
        )
    whole = decode("".join(text.chunks()), "The file")
    return iter([from_records(whole, options) if are_records else from_matrix(whole, options=options)])


def read_json_objects(text: Text, options: ReadOptions, known: Sequence[str], rows: int | None) -> Iterator[Table]:
    first, *others = (line.strip() for line in islice((line for line in text.lines() if not line.isspace()), 2))
    if not others or first == "{":
        whole = _decode_whole(text)
        if is_pandas({name: type(value) for name, value in whole.items()}):
            yield from_pandas(whole, options, known)
            return
        if others:
            yield from_records([whole], options)
            return
    if rows is None:
        yield _table(_lines(text, options), (), options)
        return
    # A key that a whole part lacks is still a column of that part.
    keys: dict[str, Any] = {}
    for count, (_, record, _, _) in enumerate(_lines(text, options), 1):
        keys.update(record)
        check_shape(count, len(keys), in_parts=True)
    lines = _lines(text, options)
    while (part := _table(_next_lines(lines, part_rows(rows, len(keys))), list(keys), options)).n_rows:
        yield part


def _decode_whole(text: Text) -> dict[str, Any]:
    chunks, size = [], 0
    for chunk in text.chunks():
        chunks.append(chunk)
        check_decoded(size := size + len(chunk))
    return decode("".join(chunks), "The file")


def _lines(text: Text, options: ReadOptions) -> Iterator[Line]:
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            continue
        fault = None
        try:
            if not isinstance(record := decode(line, f"Line {number}"), dict):
                raise UnusableError(
                    "invalid_shape", f"Line {number} is {quoted(record)}. Give one object on each line."
                )
        except (UnreadableError, UnusableError) as error:
            if not options.skips:
                raise
            record, fault = {}, UnusableError(error.code, error.message)
        yield number, record, len(line), fault


def _next_lines(lines: Iterator[Line], count: int) -> Iterator[Line]:
    """Fewer if they are long."""
    size = 0
    for line in islice(lines, count):
        yield line
        if (size := size + line[2]) > PART_BYTES:
            return


def _table(records: Iterator[Line], names: Sequence[str], options: ReadOptions) -> Table:
    """Keeps columns, in half the memory of records, and as tuples, which the garbage collector soon passes over."""
    pieces: dict[str, list[tuple[Any, ...]]] = {name: [] for name in names}
    lines, faults = array("q"), dict[int, UnusableError]()
    while batch := list(islice(records, _RECORDS_HELD)):
        numbers, held, _, errors = zip(*batch, strict=True)
        faults |= {len(lines) + at: error for at, error in enumerate(errors) if error}
        added = [key for key in dict.fromkeys(chain.from_iterable(held)) if key not in pieces]
        check_shape(len(lines) + len(held), len(pieces) + len(added))
        pieces |= {name: [(None,) * len(lines)] for name in added}
        for name, column in pieces.items():
            column.append(tuple(map(dict.get, held, repeat(name))))
        lines.extend(numbers)
    names = tuple(pieces)
    cells = [ValueCells(list(chain.from_iterable(pieces.pop(name)))) for name in names]
    return Table(names, len(lines), cells.__getitem__, options, Origin(lines=np.array(lines), faults=faults))
