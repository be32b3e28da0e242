"""The protocols of other model servers, as thin adapters over the one prediction operation."""

import re
from collections.abc import Callable

import msgspec

from ridgeserve.errors import RidgeserveError
from ridgeserve.web.protocols import kserve_v1, mlflow, open_inference, open_inference_metadata
from ridgeserve.web.protocols.common import plain_error
from ridgeserve.web.routes import native_error

routes = [*open_inference.routes, *open_inference_metadata.routes, *kserve_v1.routes, *mlflow.routes]


def error_body_at(path: str) -> Callable[[RidgeserveError], msgspec.Struct]:
    """For a request that matches no route: the shape that the client of such a path can read."""
    if re.match(r"/v[12](/|$)", path):
        return plain_error
    return mlflow.mlflow_error if path.endswith("/invocations") else native_error
