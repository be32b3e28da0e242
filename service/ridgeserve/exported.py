"""Predictions from a JSON export, with no service. Data takes the same way as from the client to the route."""

import os
from pathlib import Path
from typing import IO, Any

import httpx
import msgspec

from ridgeserve.answers.predict import ROW_FIELDS, in_blocks, predict_as_asked
from ridgeserve.client.files import Upload, uploading
from ridgeserve.client.requests import table_request
from ridgeserve.client.results import Prediction
from ridgeserve.errors import UnreadableError
from ridgeserve.model.export import import_model
from ridgeserve.model.model import Model
from ridgeserve.notes import Note
from ridgeserve.operations.payloads import open_payload
from ridgeserve.settings.parsing import describe, from_text, parse
from ridgeserve.settings.spec import PredictOptions


class ExportedModel:
    """What `load` gives. `features` names the columns that it needs."""

    def __init__(self, model: Model, name: str) -> None:
        self._model, self.name, self.features = model, name, list(model.encoder.names)

    def __repr__(self) -> str:
        return f"ExportedModel({self.name!r})"

    def predict(self, data: Any, **options: Any) -> Prediction:
        """As `Client.predict`, without its `ref`. An export has no version, so the reply's is 0."""
        model = self._model
        with table_request(data, None, options) as (query, body):
            content = body.rewound().read() if isinstance(body, Upload) else msgspec.json.encode(body)
        payload = open_payload(content, lambda name: name in describe(PredictOptions) and not model.encoder.knows(name))
        texts = httpx.QueryParams(query)
        given = from_text(PredictOptions, {name: texts.get_list(name) for name in texts})
        asked = parse(PredictOptions, payload.settings | given)
        tables = in_blocks(model, payload.parts(asked, model.encoder), asked.skips)
        parts = (msgspec.json.encode(predict_as_asked(model, table, asked)) for table in tables)
        whole = _joined(*map(msgspec.json.decode, parts))
        return msgspec.convert(whole | {"model": self.name, "version": 0}, Prediction)


def load(path: str | os.PathLike[str] | IO[bytes] | bytes | dict[str, Any]) -> ExportedModel:
    """Open a JSON export: a file, its content, or the dictionary that `Client.export` gave."""
    name, document = Path(path).stem if isinstance(path, str | os.PathLike) else "export", path
    if not isinstance(path, dict):
        with uploading(path) as upload:
            try:
                document = msgspec.json.decode(upload.rewound().read())
            except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
                message = f"{name!r} is not a JSON export: {error}. Export the model again, with the format json."
                raise UnreadableError("invalid_json", message) from None
    return ExportedModel(import_model(document), name)


def _joined(whole: dict[str, Any], *others: dict[str, Any]) -> dict[str, Any]:
    """A long table is predicted in parts, and the same note in several of them is one."""
    for part in others:
        for name in part.keys() & {*ROW_FIELDS, "notes"}:
            whole[name] += part[name]
        for name, cells in part.get("keep", {}).items():
            whole["keep"][name] += cells
    rows: dict[tuple[str, str], list[int]] = {}
    for note in whole["notes"]:
        rows.setdefault((note["code"], note["message"]), []).extend(note.get("rows") or ())
    return whole | {"notes": [Note(*said, own or None) for said, own in rows.items()]}
