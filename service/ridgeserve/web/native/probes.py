"""Routes that say whether the service is up."""

import msgspec
from flask import Request

from ridgeserve.operations.service import Service
from ridgeserve.web.routes import Routes


class Health(msgspec.Struct):
    status: str


routes = Routes(replies={200: Health})


@routes.add("GET", "/health", "open")
def health(service: Service, request: Request) -> Health:
    """Answer as long as the process does."""
    return Health("ok")


@routes.add("GET", "/ready", "open")
def ready(service: Service, request: Request) -> Health:
    """Answer 200 if the store can be used, else 503."""
    service.check_ready()
    return Health("ready")
