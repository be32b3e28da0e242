"""JSON Lines, or one JSON array of records."""

from typing import Any

import msgspec
import numpy as np

from ridgeserve.errors import UnreadableError
from ridgeserve.tables.formats.values import from_matrix, from_records
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.table import Origin, Table


def read_json_records(text: str, options: ReadOptions) -> Table:
    if text.lstrip().startswith("["):
        rows = _decode(text, "The file")
        if rows and isinstance(rows[0], list):
            return from_matrix(rows, options=options)
        return from_records(rows, options)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    rows = [_decode(lines[number - 1], f"Line {number}") for number in numbers]
    return from_records(rows, options, Origin(lines=np.array(numbers)))


def _decode(text: str, place: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise UnreadableError(
            "invalid_json",
            f"{place} is not valid JSON ({error}). Give one object on each line, or one array of objects, "
            "with null for a missing value.",
        ) from None
