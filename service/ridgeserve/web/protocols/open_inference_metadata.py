"""The Open Inference Protocol's probes and descriptions, with Triton's configuration and repository routes."""

from importlib import metadata

import msgspec
from flask import Request, Response

from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.operations import catalog
from ridgeserve.operations.service import Service
from ridgeserve.tables.formats.header import positional_names
from ridgeserve.web.access import visible
from ridgeserve.web.protocols import outputs
from ridgeserve.web.protocols.common import PlainError, decode_object, plain_error, read_whole
from ridgeserve.web.protocols.kserve_v1 import ModelNames, ModelReady, list_names, model_ready
from ridgeserve.web.protocols.tensors import Datatype
from ridgeserve.web.replies import json_reply
from ridgeserve.web.routes import Routes

PLATFORM = "ridgeserve"
_DATATYPES: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL"}


class ServerLive(msgspec.Struct):
    live: bool


class ServerReady(msgspec.Struct):
    ready: bool


class ServerMetadata(msgspec.Struct):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(msgspec.Struct):
    """In `shape`, -1 stands for the number of rows."""

    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(msgspec.Struct):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class TensorConfig(msgspec.Struct):
    name: str
    data_type: str
    dims: list[int]


class ModelConfig(msgspec.Struct):
    """To Triton's clients, a `max_batch_size` of 0 means that `dims` includes the rows."""

    name: str
    platform: str
    backend: str
    max_batch_size: int
    input: list[TensorConfig]
    output: list[TensorConfig]


class IndexEntry(msgspec.Struct):
    name: str
    version: str
    state: str
    reason: str


routes = Routes(tag="Open Inference Protocol", error_body=plain_error, error_type=PlainError)


@routes.add("GET", "/v2/health/live", "open", replies={200: ServerLive})
def server_live(service: Service, request: Request) -> ServerLive:
    """Answer as long as the process does."""
    return ServerLive(True)


@routes.add("GET", "/v2/health/ready", "open", replies={200: ServerReady})
def server_ready(service: Service, request: Request) -> ServerReady:
    """Answer 200 if the store can be used, else 503."""
    service.check_ready()
    return ServerReady(True)


@routes.add("GET", "/v2", "predict", replies={200: ServerMetadata})
def server_metadata(service: Service, request: Request) -> ServerMetadata:
    """Name the server and the protocol's extensions that it has."""
    return ServerMetadata(PLATFORM, metadata.version("ridgeserve"), ["binary_tensor_data", "model_configuration"])


routes.add("GET", "/v2/models", "predict", replies={200: ModelNames})(list_names)
routes.add_versioned("GET", "/v2/models/{ref}/ready", "predict", replies={200: ModelReady})(model_ready)


@routes.add_versioned("GET", "/v2/models/{ref}", "predict", replies={200: ModelMetadata})
def model_metadata(service: Service, request: Request, ref: str) -> ModelMetadata:
    """Describe a model's inputs and outputs."""
    name, _, model = service.models.get(ref)
    versions = [str(stored.version) for stored in catalog.list_versions(service.store, name).versions]
    return ModelMetadata(name, versions, PLATFORM, _inputs(model), _outputs(model))


@routes.add_versioned("GET", "/v2/models/{ref}/config", "predict", replies={200: ModelConfig})
def model_config(service: Service, request: Request, ref: str) -> ModelConfig:
    """Describe a model's inputs and outputs in Triton's terms."""
    name, _, model = service.models.get(ref)
    return ModelConfig(name, PLATFORM, PLATFORM, 0, _as_config(_inputs(model)), _as_config(_outputs(model)))


@routes.add("POST", "/v2/repository/index", "predict", replies={200: list[IndexEntry]})
def repository_index(service: Service, request: Request) -> Response:
    """List every version of every model."""
    models = [model for model in catalog.list_models(service.store).models if visible(request, model.name)]
    return json_reply(
        [IndexEntry(model.name, str(number), "READY", "") for model in models for number in model.versions]
    )


@routes.add("POST", "/v2/repository/models/{ref}/load", "predict", replies={200: ModelReady})
def load(service: Service, request: Request, ref: str) -> ModelReady:
    """Load a stored model. No client needs to, since a model loads when it is first used."""
    body = read_whole(request)
    if body and decode_object(body).get("parameters"):
        raise UnusableError(
            "unsupported", "A model cannot be loaded from files or with a configuration. Train or import it instead."
        )
    return model_ready(service, request, ref)


def _inputs(model: Model) -> list[TensorMetadata]:
    columns = model.info.columns
    if model.encoder.names == positional_names(len(columns)) and all(column.type == "number" for column in columns):
        return [TensorMetadata("input-0", "FP64", [-1, len(columns)])]
    return [TensorMetadata(column.name, _DATATYPES.get(column.type, "BYTES"), [-1, 1]) for column in columns]


def _outputs(model: Model) -> list[TensorMetadata]:
    layouts = {name: outputs.layout_of(name, model) for name in outputs.offered(model)}
    return [TensorMetadata(name, datatype, [-1, width]) for name, (datatype, width) in layouts.items()]


def _as_config(tensors: list[TensorMetadata]) -> list[TensorConfig]:
    return [
        TensorConfig(tensor.name, f"TYPE_{tensor.datatype}".replace("BYTES", "STRING"), tensor.shape)
        for tensor in tensors
    ]
