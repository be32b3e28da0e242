"""The JSON bodies that KServe V1 and MLflow share, and the reply that both expect."""

from typing import Annotated, Any, TypeVar

import msgspec
from flask import Request, Response
from msgspec import Meta

from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.operations.service import Service
from ridgeserve.operations.service.cache import LoadedModel
from ridgeserve.settings.spec import PredictOptions
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.web.protocols import frames, outputs
from ridgeserve.web.protocols.common import decode_object, settings_among, with_notes
from ridgeserve.web.replies import json_reply

Options = TypeVar("Options", bound=ReadOptions)

FORMS = ("instances", "inputs", "dataframe_split", "dataframe_records")
_PARAMETERS = ("params", "parameters")


class ScoringOptions(PredictOptions, kw_only=True, frozen=True):
    output: Annotated[
        str, Meta(description="What `predictions` holds: predict (the default), predict_proba or decision_function.")
    ] = "predict"


class ScoringRequest(msgspec.Struct):
    """The rows, in one of the first four fields. `params` or `parameters` may hold the settings of predict."""

    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    dataframe_split: dict[str, Any] | None = None
    dataframe_records: list[Any] | None = None
    params: dict[str, Any] | None = None
    parameters: dict[str, Any] | None = None


class Scores(msgspec.Struct, omit_defaults=True):
    """Only `predictions`, unless a setting asks for more."""

    predictions: list[Any]
    lower: list[Any] | None = None
    upper: list[Any] | None = None
    std: list[Any] | None = None
    keep: dict[str, list[Any]] | None = None
    gradients: list[Any] | None = None


# The fields of a Route that scores.
SCORING = {"query": (ScoringOptions,), "body": ScoringRequest, "replies": {200: Scores}, "direct": True}


def score_json(service: Service, request: Request, served: LoadedModel, body: bytes) -> Response:
    return score(service, served, *read_json(ScoringOptions, request, body, served.model.encoder.names))


def read_json(
    kind: type[Options], request: Request, body: bytes, needed: frames.Names
) -> tuple[Table, Options, list[Note]]:
    fields = decode_object(body)
    forms = [form for form in FORMS if fields.get(form) is not None]
    if len(forms) != 1:
        raise UnusableError(
            "no_data",
            'The body needs exactly one of `instances`, as in {"instances": [[1, 2]]}, `inputs`, `dataframe_split` '
            "and `dataframe_records`.",
        )
    options, notes = settings_among(kind, request, _parameters(fields))
    return (
        frames.with_numbered_columns_named(_table(forms[0], fields[forms[0]], needed, options), needed),
        options,
        notes,
    )


def score(service: Service, served: LoadedModel, table: Table, options: ScoringOptions, notes: list[Note]) -> Response:
    prediction = service.predict(served, table, options)
    rows = outputs.rows_of(options.output, prediction, served.model)
    scores = Scores(rows, prediction.lower, prediction.upper, prediction.std, prediction.keep, prediction.gradients)
    return with_notes(json_reply(scores), notes + prediction.notes)


def _parameters(fields: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if name not in FORMS and name not in _PARAMETERS}
    for key in _PARAMETERS:
        nested = fields.get(key) or {}
        if not isinstance(nested, dict) or not given.keys().isdisjoint(nested):
            raise UnusableError(
                "invalid_setting", f'`{key}` must be an object, such as {{"interval": 0.9}}. Give each setting once.'
            )
        given |= nested
    return given


def _table(form: str, data: Any, needed: frames.Names, options: ReadOptions) -> Table:
    if form == "dataframe_split":
        return frames.from_split(data, len(needed), options)
    if form == "dataframe_records":
        return frames.from_objects(form, data, options)
    return frames.from_instances(form, data, needed, options)
