"""The Flask application: every module's routes, bound to one Service."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from flask import Flask, Request, Response, request

from ridgeserve.config import Config
from ridgeserve.operations.service import Service
from ridgeserve.web import openapi, page, protocols
from ridgeserve.web.errors import error_reply
from ridgeserve.web.native import catalog, predicting, probes, training
from ridgeserve.web.replies import json_reply
from ridgeserve.web.routes import Route, Routes, native_error

routes = Routes()
routes += [*training.routes, *predicting.routes, *catalog.routes, *probes.routes, *protocols.routes, *page.routes]


@routes.add("GET", "/openapi.json", "open", replies={200: dict[str, Any]})
def describe_api(service: Service, request: Request) -> Response:
    """Give this document."""
    return json_reply(_document())


def create_app(config: Config, *, trusted: bool = False) -> Flask:
    """A `trusted` app asks for no key. It is for commands that open the store themselves, and is never served."""
    service = Service(config)
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = config.max_body_mb * 2**20
    app.url_map.merge_slashes = False
    for route in routes:
        rule = re.sub(r"\{(\w+)}", r"<\1>", route.path)
        app.add_url_rule(rule, f"{route.method} {route.path}", _bound(route, service), methods=[route.method])
    app.register_error_handler(Exception, lambda error: error_reply(error, request, native_error))
    return app


def _bound(route: Route, service: Service) -> Callable[..., Response]:
    def answer(**path: str) -> Response:
        # The proxy looks the request up again for every attribute.
        current = request._get_current_object()  # type: ignore[attr-defined]
        try:
            result = route.view(service, current, **path)
            return result if isinstance(result, Response) else json_reply(result)
        except Exception as error:
            return error_reply(error, current, route.error_body)

    return answer


@cache
def _document() -> dict[str, Any]:
    return openapi.document(routes)
