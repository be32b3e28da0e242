"""The protocols of other model servers, as thin adapters over the one prediction operation."""

from ridgeserve.web.protocols import kserve_v1, mlflow, open_inference, open_inference_metadata
from ridgeserve.web.routes import Routes

routes = Routes()
routes += [*open_inference.routes, *open_inference_metadata.routes, *kserve_v1.routes, *mlflow.routes]
