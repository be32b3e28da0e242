"""The Flask application: every module's routes, bound to one Service."""

import re
from functools import cache
from typing import Any

from flask import Flask, Request, Response, request

from ridgeserve.config import Config
from ridgeserve.operations.service import Service
from ridgeserve.web import openapi, page, protocols, viewer
from ridgeserve.web.access import Gate
from ridgeserve.web.dispatch import Endpoint, with_direct_posts
from ridgeserve.web.errors import error_reply
from ridgeserve.web.native import catalog, keys, predicting, probes, training
from ridgeserve.web.observing import Journal, observed
from ridgeserve.web.origins import Origins
from ridgeserve.web.replies import json_reply
from ridgeserve.web.routes import Routes

routes = Routes()
routes += [*training.routes, *predicting.routes, *catalog.routes, *keys.routes, *probes.routes]
routes += [*protocols.routes, *page.routes, *viewer.routes]


@routes.add("GET", "/openapi.json", "open", replies={200: dict[str, Any]})
def describe_api(service: Service, request: Request) -> Response:
    """Give this document."""
    return json_reply(_document())


def create_app(config: Config, *, trusted: bool = False) -> Flask:
    """A `trusted` app asks for no key. It is for commands that open the store themselves, and is never served."""
    return app_for(Service(config), trusted=trusted)


def app_for(service: Service, *, trusted: bool = False, journal: Journal | None = None) -> Flask:
    config, origins = service.config, Origins(service.config)
    gate = None if trusted else Gate(service, origins)
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = config.max_body_mb * 2**20
    app.url_map.merge_slashes = False
    for route in routes:
        rule = re.sub(r"\{(\w+)}", r"<\1>", route.path)
        app.add_url_rule(rule, f"{route.method} {route.path}", Endpoint(route, service, gate), methods=[route.method])
    app.register_error_handler(
        Exception, lambda error: error_reply(error, request, protocols.error_body_at(request.path))
    )
    app.wsgi_app = observed(with_direct_posts(app), service.metrics, origins, journal)  # type: ignore[method-assign, assignment]
    return app


@cache
def _document() -> dict[str, Any]:
    return openapi.document(routes)
