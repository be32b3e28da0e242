"""Who may call which route, and on which models."""

from flask import Request

KEY = "ridgeserve.key"


def visible(request: Request, name: str | None) -> bool:
    """Whether the request's key may know of this model."""
    key = request.environ.get(KEY)
    return key is None or not key.models or name in key.models
