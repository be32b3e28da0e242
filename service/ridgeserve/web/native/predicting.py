"""Routes that send rows to a model."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from flask import Request, Response

from ridgeserve.answers.compare import Comparison
from ridgeserve.answers.compare import compare as compare_models
from ridgeserve.answers.evaluate import evaluate_parts
from ridgeserve.answers.explain import check_size
from ridgeserve.answers.explain import explain as explain_model
from ridgeserve.answers.forecast import Forecast
from ridgeserve.answers.forecast import forecast as forecast_series
from ridgeserve.answers.predict import in_blocks
from ridgeserve.answers.suggest import Suggestions
from ridgeserve.answers.suggest import suggest as suggest_rows
from ridgeserve.errors import ForbiddenError, UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Evaluation, Explanations, Prediction
from ridgeserve.notes import Note
from ridgeserve.operations.catalog import versions_to_compare
from ridgeserve.operations.evaluations import record
from ridgeserve.operations.payloads import Body, Payload, open_payload, settings_alone
from ridgeserve.operations.references import checked_name
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import (
    CompareOptions,
    ExplainOptions,
    ForecastOptions,
    PredictOptions,
    RecordingOptions,
    SuggestOptions,
)
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.web.access import has_role
from ridgeserve.web.environ import using_temporary_files
from ridgeserve.web.replies import CSV, JSON, csv_chunks, file_reply, json_chunks
from ridgeserve.web.requests import (
    SENDING_A_FILE,
    Texts,
    is_typed_line,
    query_texts,
    read_payload,
    read_table_request,
    settings_of,
)
from ridgeserve.web.routes import Routes

Options = TypeVar("Options", bound=ReadOptions)

routes = Routes(tag="predicting", takes_table=True)


@routes.add(
    "POST",
    "/models/{ref}/predict",
    "predict",
    query=(PredictOptions,),
    replies={200: Prediction},
    also_answers=(CSV,),
    direct=True,
)
def predict(service: Service, request: Request, ref: str) -> Response | Prediction:
    """Predict rows. With `Accept: text/csv` the answer is CSV."""
    served = service.models.get(ref)
    model, as_csv = served.model, _prefers_csv(request)
    payload, options = read_payload(PredictOptions, request, model.encoder, may_be_one_row=True)
    tables = in_blocks(model, _parts(request, payload, options, model), options.skips)
    first = list(islice(tables, 2))
    if len(first) > 1:
        parts = (service.predict(served, table, options) for table in chain(first, tables))
        chunks = csv_chunks(parts, model.target.names) if as_csv else json_chunks(request, parts)
        return file_reply(request, chunks, CSV if as_csv else JSON)
    prediction = service.predict(served, first[0], options)
    return Response(b"".join(csv_chunks([prediction], model.target.names)), content_type=CSV) if as_csv else prediction


@routes.add("POST", "/models/{ref}/evaluate", "predict", query=(RecordingOptions,), replies={200: Evaluation})
def evaluate(service: Service, request: Request, ref: str) -> Evaluation:
    """Measure a model's error on rows whose targets are known. Recording it needs the train role."""
    name, version, model = service.models.get(ref)
    payload, options = read_payload(RecordingOptions, request, model.encoder, may_be_one_row=True)
    if options.record and not has_role(request, "train"):
        raise ForbiddenError("role_too_low", "`record` needs a key with the train role. Send one, or leave it out.")
    parts = _parts(request, payload, options, model, model.target.names)
    with using_temporary_files():
        reply = evaluate_parts(model, parts, options)
    if options.record:
        record(service.store, name, version, reply)
    reply.model, reply.version = name, version
    return reply


@routes.add("POST", "/models/{name}/compare", "predict", query=(CompareOptions,), replies={200: Comparison})
def compare(service: Service, request: Request, name: str) -> Comparison:
    """Score versions on the same rows, with an interval for the difference between the best two."""
    checked_name(name)
    payload, options = read_payload(CompareOptions, request, may_be_one_row=True)
    wanted = options.versions or versions_to_compare(service.store, name)
    models = {each.version: each.model for each in (service.models.get(f"{name}@{version}") for version in wanted)}
    if len(models) < 2:
        message = f"Only version {min(models)} is there to compare. Name two different `versions`, or evaluate it."
        raise UnusableError("invalid_setting", message)
    last = [*models.values()][-1]
    reply = compare_models(models, payload.table(options, last.encoder, last.target.names), options)
    reply.model = name
    return reply


@routes.add("POST", "/models/{ref}/explain", "train", query=(ExplainOptions,), replies={200: Explanations})
def explain(service: Service, request: Request, ref: str) -> Explanations:
    """Show the training points and the columns behind each prediction."""
    name, version, model = service.models.get(ref)
    payload, options = read_payload(ExplainOptions, request, model.encoder, may_be_one_row=True)
    check_size(model, sum(part.n_rows for part in payload.parts(options, model.encoder)), options.top)
    reply, *others = (explain_model(model, part, options) for part in _parts(request, payload, options, model))
    for other in others:
        reply.explanations += other.explanations
        reply.notes += other.notes
    reply.model, reply.version = name, version
    return reply


@routes.add("POST", "/models/{ref}/suggest", "train", query=(SuggestOptions,), replies={200: Suggestions})
def suggest(service: Service, request: Request, ref: str) -> Suggestions:
    """Give the rows to try next. They are picked from the rows that are sent, or else found within `ranges`."""
    name, version, model = service.models.get(ref)
    body, texts = read_table_request(request)
    table, options = _optional_table(model, body, texts, SuggestOptions)
    reply = suggest_rows(model, table, options)
    reply.model, reply.version = name, version
    return reply


@routes.add(
    "POST", "/models/{ref}/forecast", "predict", query=(ForecastOptions,), replies={200: Forecast}, also_answers=(CSV,)
)
def forecast(service: Service, request: Request, ref: str) -> Response | Forecast:
    """Forecast the next steps. Rows are needed only to give the future values of other columns."""
    name, version, model = service.models.get(ref)
    has_body = request.content_length or "HTTP_TRANSFER_ENCODING" in request.environ
    body, texts = read_table_request(request) if has_body else (b"{}", query_texts(request))
    table, options = _optional_table(model, body, texts, ForecastOptions)
    reply = forecast_series(model, table, options)
    reply.model, reply.version = name, version
    if not _prefers_csv(request):
        return reply
    keys: dict[str, list[Any]] = ({"series": reply.series} if reply.series else {}) | {"time": reply.times}
    rows = Prediction(predictions=reply.predictions, lower=reply.lower, upper=reply.upper, keep=keys, notes=reply.notes)
    return Response(b"".join(csv_chunks([rows], model.target.names)), content_type=CSV)


def _optional_table(model: Model, body: Body, texts: Texts, kind: type[Options]) -> tuple[Table | None, Options]:
    """The rows and the settings, for a route whose body may hold settings alone."""
    if (settings := settings_alone(body)) is not None:
        return None, settings_of(kind, texts, settings)
    payload = open_payload(body)
    options = settings_of(kind, texts, payload.settings)
    return payload.table(options, model.encoder), options


def _parts(
    request: Request, payload: Payload, options: ReadOptions, model: Model, targets: Sequence[str] = ()
) -> Iterator[Table]:
    for table in payload.parts(options, model.encoder, targets):
        # Rows that `curl -d` ran together leave one number, or too many.
        may_be_joined = table.width == 1 or table.width > len(model.encoder.names) + len(targets)
        if may_be_joined and is_typed_line(request, payload.body):
            table.notes.append(Note("one_line_body", f"The body is a single line, read as one row. {SENDING_A_FILE}"))
        yield table


def _prefers_csv(request: Request) -> bool:
    accept = request.environ.get("HTTP_ACCEPT", "")
    return "csv" in accept and request.accept_mimetypes.best_match([JSON, "text/csv", CSV]) in ("text/csv", CSV)
