"""Routes that say whether the service is up, and how it is doing."""

from functools import partial

import msgspec
from flask import Request, Response

from ridgeserve.operations.service import Service
from ridgeserve.web.access import visible
from ridgeserve.web.routes import Routes


class Health(msgspec.Struct):
    status: str


routes = Routes(tag="probes", replies={200: Health})


@routes.add("GET", "/health", "open")
def health(service: Service, request: Request) -> Health:
    """Answer as long as the process does."""
    return Health("ok")


@routes.add("GET", "/ready", "open")
def ready(service: Service, request: Request) -> Health:
    """Answer 200 if the store can be used, else 503. Loaded models go on predicting either way."""
    service.check_ready()
    return Health("ready")


@routes.add("GET", "/metrics", "predict", replies={200: "text/plain"})
def metrics(service: Service, request: Request) -> Response:
    """Give the counts of all this service's web workers, for Prometheus."""
    service.traffic.flush()
    scrape = service.metrics.scrape(service.store, service.traffic, partial(visible, request))
    return Response(scrape, content_type="text/plain; version=0.0.4; charset=utf-8")
