"""MLflow's scoring server. Its clients add their paths to a base URL, which here is /models/{ref}."""

from importlib import metadata

import msgspec
from flask import Request, Response

from ridgeserve.errors import RidgeserveError
from ridgeserve.operations.service import Service
from ridgeserve.tables import read_file
from ridgeserve.web.protocols.common import read_whole
from ridgeserve.web.protocols.frames import with_numbered_columns_named
from ridgeserve.web.protocols.kserve_v1 import ModelReady, model_ready
from ridgeserve.web.protocols.scoring import SCORING, ScoringOptions, score, score_json
from ridgeserve.web.requests import query_settings
from ridgeserve.web.routes import Routes

_FILE_TYPES = ("text/csv", "application/vnd.apache.parquet")
_ERROR_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    429: "REQUEST_LIMIT_EXCEEDED",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


class MlflowError(msgspec.Struct):
    error_code: str
    message: str


def mlflow_error(error: RidgeserveError) -> MlflowError:
    return MlflowError(_ERROR_CODES.get(error.status, "BAD_REQUEST"), error.message)


routes = Routes(tag="MLflow", error_body=mlflow_error, error_type=MlflowError)


@routes.add("POST", "/models/{ref}/invocations", "predict", **SCORING)
def invocations(service: Service, request: Request, ref: str) -> Response:
    """Predict from one of MLflow's JSON forms. With its Content-Type, the body may be CSV or Parquet instead."""
    served, body = service.models.get(ref), read_whole(request)
    if not request.environ.get("CONTENT_TYPE", "").lower().startswith(_FILE_TYPES):
        return score_json(service, request, served, body)
    options = query_settings(ScoringOptions, request)
    if options.header is None:
        # MLflow's CSV always has a header, and one of 0,1,2 would pass for a row.
        options = msgspec.structs.replace(options, header=True)
    needed = served.model.encoder.names
    return score(
        service, served, with_numbered_columns_named(read_file(body, options, known=needed), needed), options, []
    )


routes.add("GET", "/models/{ref}/health", "predict", replies={200: ModelReady})(model_ready)
routes.add("GET", "/models/{ref}/ping", "predict", replies={200: ModelReady})(model_ready)


@routes.add("GET", "/models/{ref}/version", "predict", replies={200: "text/plain"})
def server_version(service: Service, request: Request, ref: str) -> Response:
    """Give ridgeserve's release, where MLflow's server gives its own."""
    service.models.get(ref)
    return Response(metadata.version("ridgeserve"), mimetype="text/plain")
