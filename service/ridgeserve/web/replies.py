"""Replies as JSON, and predictions of any size as JSON or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import msgspec
from flask import Request, Response

from ridgeserve.answers.predict import ROW_FIELDS
from ridgeserve.model.reports import Prediction
from ridgeserve.web.environ import temporary_file, using_temporary_files

JSON = "application/json"
CSV = "text/csv; charset=utf-8"

encode_json = msgspec.json.Encoder().encode
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
_CSV_NAMES = {"predictions": "prediction", "scores": "score", "probabilities": "probability"}


def json_reply(value: Any, status: int = 200) -> Response:
    return Response(encode_json(value), status, content_type=JSON)


def file_reply(request: Request, chunks: Iterable[bytes], content_type: str) -> Response:
    """Written out in full before any of it is sent, so that a fault in the last row still gets its own status."""
    file = temporary_file(request)
    with using_temporary_files():
        file.writelines(chunks)
        file.flush()
    length = file.tell()
    return Response(_contents(file), content_type=content_type, headers={"Content-Length": str(length)})


def json_chunks(request: Request, parts: Iterable[Prediction]) -> Iterator[bytes]:
    """What one Prediction for all the parts' rows would encode to."""
    lists: dict[tuple[str, ...], BinaryIO] = {}
    # Each note's rows are kept as text, in a quarter of the room.
    notes: dict[tuple[str, str], bytearray] = {}
    for part in parts:
        columns: dict[tuple[str, ...], Any] = {(name,): getattr(part, name) for name in ROW_FIELDS}
        for path, values in (columns | {("keep", name): cells for name, cells in (part.keep or {}).items()}).items():
            if values:
                separator = b"," if path in lists else b""
                file = lists[path] = lists.get(path) or temporary_file(request)
                file.write(separator + encode_json(values)[1:-1])
        for note in part.notes:
            rows = notes.setdefault((note.code, note.message), bytearray())
            rows += b"," + encode_json(note.rows)[1:-1] if note.rows else b""
    told = [
        {"code": code, "message": message} | ({"rows": msgspec.Raw(b"[%b]" % bytes(rows[1:]))} if rows else {})
        for (code, message), rows in notes.items()
    ]
    head = {"model": part.model, "version": part.version, "classes": part.classes, "notes": told}
    yield encode_json({name: value for name, value in head.items() if value is not None})[:-1]
    kept = [(path[1], file) for path, file in lists.items() if len(path) == 2]
    for name, file in ((path[0], file) for path, file in lists.items() if len(path) == 1):
        yield from chain([b",", encode_json(name), b":["], _contents(file), [b"]"])
    for index, (name, file) in enumerate(kept):
        yield from chain([b"," if index else b',"keep":{', encode_json(name), b":["], _contents(file), [b"]"])
    yield (b"}" if kept else b"" if lists else b',"predictions":[]') + b"}"


def csv_chunks(parts: Iterable[Prediction], targets: tuple[str, ...]) -> Iterator[bytes]:
    """A note is spelt out at its first row, and given by its code after that. One without rows goes in the first."""
    first_row, told = 0, set[str]()
    for number, part in enumerate(parts):
        columns = [*(part.keep or {}).items(), *_result_columns(part, targets)]
        columns.append(("note", _note_cells(part, first_row, told)))
        text = io.StringIO()
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(_as_text(name) for name, _ in columns)
        writer.writerows(zip(*(map(_as_text, cells) for _, cells in columns), strict=True))
        yield text.getvalue().encode(errors="replace")
        first_row += len(part.predictions)


def _result_columns(part: Prediction, targets: tuple[str, ...]) -> Iterator[tuple[str, list[Any]]]:
    for field in ROW_FIELDS:
        name, values = _CSV_NAMES.get(field, field), getattr(part, field)
        if values is None:
            continue
        if part.classes is None:
            labels: Any = targets if len(targets) > 1 else ()
        else:
            labels = (
                part.classes if field == "probabilities" or (field != "predictions" and len(part.classes) > 2) else ()
            )
        series = {name: values}
        if field == "gradients":
            columns: dict[str, Any] = next(filter(None, values), {})
            series = {f"gradient_{column}": [row and row[column] for row in values] for column in columns}
        for title, cells in series.items():
            if not labels:
                yield title, cells
            for index, label in enumerate(labels):
                yield f"{title}_{_as_text(label)}", [row and row[index] for row in cells]


def _note_cells(part: Prediction, first_row: int, told: set[str]) -> list[str]:
    cells = [""] * len(part.predictions)
    for note in part.notes if cells else []:
        for row in note.rows or [first_row] * (note.message not in told):
            text = note.code if note.message in told else f"{note.code}: {note.message}"
            cells[row - first_row] += f"; {text}" if cells[row - first_row] else text
            told.add(note.message)
    return cells


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return encode_json(cell).decode() if isinstance(cell, bool | list | dict) else cell


def _contents(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, 2**20), b"")
