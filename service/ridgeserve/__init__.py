"""Kernel models as a microservice. Each name loads when first used, so the client needs neither SciPy nor Flask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ridgeserve.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    RequestTimeoutError,
    RidgeserveError,
    TooBusyError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    UnreadableError,
    UnusableError,
)

if TYPE_CHECKING:
    from ridgeserve.client import Client
    from ridgeserve.client.results import (
        Comparison,
        CvReport,
        Drift,
        Evaluation,
        Explanations,
        Forecast,
        Job,
        Model,
        Prediction,
        Suggestions,
    )
    from ridgeserve.estimator import KernelClassifier, KernelRegressor
    from ridgeserve.exported import ExportedModel, load
    from ridgeserve.notes import Note

    __version__: str

__all__ = [
    "Client",
    "Comparison",
    "ConflictError",
    "CvReport",
    "Drift",
    "Evaluation",
    "Explanations",
    "ExportedModel",
    "ForbiddenError",
    "Forecast",
    "Job",
    "KernelClassifier",
    "KernelRegressor",
    "Model",
    "NotFoundError",
    "Note",
    "Prediction",
    "RequestTimeoutError",
    "RidgeserveError",
    "Suggestions",
    "TooBusyError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "UnreadableError",
    "UnusableError",
    "__version__",
    "load",
]

_HOMES = {"Client": "client", "KernelClassifier": "estimator", "KernelRegressor": "estimator", "Note": "notes"}
_HOMES |= {"ExportedModel": "exported", "load": "exported"}


def __dir__() -> list[str]:
    return __all__


# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'client.results')}"), name)
