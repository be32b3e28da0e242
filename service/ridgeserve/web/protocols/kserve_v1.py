"""KServe's V1 protocol. Its liveness probe is the service's own `GET /`."""

import msgspec
from flask import Request, Response

from ridgeserve.answers.explain import explain as explain_model
from ridgeserve.model.reports import Explanations
from ridgeserve.operations import catalog
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import ExplainOptions
from ridgeserve.web.access import visible
from ridgeserve.web.protocols.common import PlainError, plain_error, read_whole, with_notes
from ridgeserve.web.protocols.scoring import SCORING, ScoringRequest, read_json, score_json
from ridgeserve.web.replies import json_reply
from ridgeserve.web.routes import Routes


class ModelNames(msgspec.Struct):
    models: list[str]


class ModelReady(msgspec.Struct):
    name: str
    ready: bool


routes = Routes(tag="KServe V1", error_body=plain_error, error_type=PlainError)


@routes.add("POST", "/v1/models/{ref}:predict", "predict", **SCORING)
def predict(service: Service, request: Request, ref: str) -> Response:
    """Predict `instances`."""
    return score_json(service, request, service.models.get(ref), read_whole(request))


@routes.add(
    "POST",
    "/v1/models/{ref}:explain",
    "train",
    query=(ExplainOptions,),
    body=ScoringRequest,
    replies={200: Explanations},
)
def explain(service: Service, request: Request, ref: str) -> Response:
    """Explain the predictions of `instances`."""
    name, version, model = service.models.get(ref)
    table, options, notes = read_json(ExplainOptions, request, read_whole(request), model.encoder.names)
    reply = explain_model(model, table, options)
    reply.model, reply.version, reply.notes = name, version, notes + reply.notes
    return with_notes(json_reply(reply), reply.notes)


@routes.add("GET", "/v1/models", "predict", replies={200: ModelNames})
def list_names(service: Service, request: Request) -> ModelNames:
    """List the models' names."""
    models = catalog.list_models(service.store).models
    return ModelNames([model.name for model in models if visible(request, model.name)])


@routes.add("GET", "/v1/models/{ref}", "predict", replies={200: ModelReady})
def model_ready(service: Service, request: Request, ref: str) -> ModelReady:
    """Answer 200 if the model can predict."""
    return ModelReady(service.models.get(ref).name, True)
