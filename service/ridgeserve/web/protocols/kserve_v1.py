"""KServe's V1 protocol. Its liveness probe is the service's own `GET /`."""

import msgspec
from flask import Request, Response

from ridgeserve.operations import catalog
from ridgeserve.operations.service import Service
from ridgeserve.web.access import visible
from ridgeserve.web.protocols.exchange import PlainError, plain_error, read_whole
from ridgeserve.web.protocols.scoring import Scores, ScoringOptions, ScoringRequest, score_json
from ridgeserve.web.routes import Routes


class ModelNames(msgspec.Struct):
    models: list[str]


class ModelReady(msgspec.Struct):
    name: str
    ready: bool


routes = Routes(error_body=plain_error, error_type=PlainError)


@routes.add(
    "POST", "/v1/models/{ref}:predict", "predict", query=(ScoringOptions,), body=ScoringRequest, replies={200: Scores}
)
def predict(service: Service, request: Request, ref: str) -> Response:
    """Predict `instances`."""
    return score_json(service, request, service.models.get(ref), read_whole(request))


@routes.add("GET", "/v1/models", "predict", replies={200: ModelNames})
def list_names(service: Service, request: Request) -> ModelNames:
    """List the models' names."""
    models = catalog.list_models(service.store).models
    return ModelNames([model.name for model in models if visible(request, model.name)])


@routes.add("GET", "/v1/models/{ref}", "predict", replies={200: ModelReady})
def model_ready(service: Service, request: Request, ref: str) -> ModelReady:
    """Answer 200 if the model can predict."""
    return ModelReady(service.models.get(ref).name, True)
