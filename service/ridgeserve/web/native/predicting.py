"""Routes that send rows to a model."""

from flask import Request, Response

from ridgeserve.modeling import evaluation, explanation
from ridgeserve.modeling.reports import Evaluation, Explanations, Prediction
from ridgeserve.modeling.spec import EvaluateOptions, ExplainOptions, PredictOptions
from ridgeserve.operations.payloads import open_payload
from ridgeserve.operations.service import Service
from ridgeserve.web.replies import CSV, JSON, csv_chunks, file_reply, json_chunks
from ridgeserve.web.requests import read_table_request, settings_of
from ridgeserve.web.routes import Routes

routes = Routes(takes_table=True)


@routes.add(
    "POST", "/models/{ref}/predict", "predict", query=(PredictOptions,), replies={200: Prediction}, also_answers=(CSV,)
)
def predict(service: Service, request: Request, ref: str) -> Response | Prediction:
    """Predict rows. With `Accept: text/csv` the answer is CSV."""
    served = service.models.get(ref)
    body, texts = read_table_request(request)
    payload, model = open_payload(body), served.model
    options = settings_of(PredictOptions, texts, payload.settings)
    as_csv = _prefers_csv(request)
    if payload.is_large_file:
        parts = (service.predict(served, table, options) for table in payload.parts(options, model.encoder))
        return (
            file_reply(csv_chunks(parts, model.outputs.names), CSV) if as_csv else file_reply(json_chunks(parts), JSON)
        )
    prediction = service.predict(served, payload.table(options, model.encoder), options)
    return Response(b"".join(csv_chunks([prediction], model.outputs.names)), content_type=CSV) if as_csv else prediction


@routes.add("POST", "/models/{ref}/evaluate", "predict", query=(EvaluateOptions,), replies={200: Evaluation})
def evaluate(service: Service, request: Request, ref: str) -> Evaluation:
    """Measure a model's error on rows whose targets are known."""
    name, version, model = service.models.get(ref)
    body, texts = read_table_request(request)
    payload = open_payload(body)
    options = settings_of(EvaluateOptions, texts, payload.settings)
    reply = evaluation.evaluate(model, payload.table(options, model.encoder, model.outputs.names), options)
    reply.model, reply.version = name, version
    return reply


@routes.add("POST", "/models/{ref}/explain", "train", query=(ExplainOptions,), replies={200: Explanations})
def explain(service: Service, request: Request, ref: str) -> Explanations:
    """Show the training points and the columns behind each prediction."""
    name, version, model = service.models.get(ref)
    body, texts = read_table_request(request)
    payload = open_payload(body)
    options = settings_of(ExplainOptions, texts, payload.settings)
    reply = explanation.explain(model, payload.table(options, model.encoder), options)
    reply.model, reply.version = name, version
    return reply


def _prefers_csv(request: Request) -> bool:
    accept = request.environ.get("HTTP_ACCEPT", "")
    return "csv" in accept and request.accept_mimetypes.best_match([JSON, "text/csv", CSV]) in ("text/csv", CSV)
