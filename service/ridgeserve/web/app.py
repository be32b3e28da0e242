"""The Flask application: every module's routes, bound to one Service."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask
import msgspec
from flask import Flask, Request, Response
from werkzeug.exceptions import HTTPException

from ridgeserve.config import Config
from ridgeserve.operations.service import Service
from ridgeserve.web import page, protocols
from ridgeserve.web.access import AccessControl, Origins
from ridgeserve.web.environ import FILES, HAND_OVER, MODEL, ROUTE
from ridgeserve.web.errors import error_reply
from ridgeserve.web.middleware import RequestLogger, observed
from ridgeserve.web.native import catalog, keys, monitoring, openapi, predicting, probes, training
from ridgeserve.web.replies import JSON, encode_json, json_reply
from ridgeserve.web.routes import Route, Routes

MOST_PATHS, LONGEST_PATH = 4096, 300

routes = Routes(tag="app")
routes += [*training.routes, *predicting.routes, *catalog.routes, *keys.routes, *probes.routes]
routes += [*monitoring.routes, *protocols.routes, *page.routes]
_document = cache(lambda: openapi.document(routes))


@routes.add("GET", "/openapi.json", "open", replies={200: dict[str, Any]})
def describe_api(service: Service, request: Request) -> Response:
    """Give this document."""
    return json_reply(_document())


def create_app(config: Config, *, trusted: bool = False) -> Flask:
    """A `trusted` app asks for no key. It is for commands that open the store themselves, and is never served."""
    return app_for(Service(config), trusted=trusted)


def app_for(service: Service, *, trusted: bool = False, log_request: RequestLogger | None = None) -> Flask:
    config, origins = service.config, Origins(service.config)
    access = None if trusted else AccessControl(service, origins)
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = config.max_body_mb * 2**20
    app.url_map.merge_slashes = False
    for route in routes:
        rule = re.sub(r"\{(\w+)}", r"<\1>", route.path)
        app.add_url_rule(rule, f"{route.method} {route.path}", Endpoint(route, service, access), methods=[route.method])
    app.register_error_handler(
        Exception, lambda error: error_reply(error, flask.request, protocols.error_body_at(flask.request.path))
    )
    app.wsgi_app = observed(with_direct_predictions(app), service.metrics, origins, log_request)  # type: ignore[method-assign, assignment]
    return app


class Endpoint:
    """Flask's view function for one route. Every request to the route passes access control here."""

    def __init__(self, route: Route, service: Service, access: AccessControl | None) -> None:
        self.route = route
        self._service = service
        self._access = access

    def __call__(self, **path: str) -> Response:
        result = self.answer(flask.request._get_current_object(), path)  # type: ignore[attr-defined]
        return result if isinstance(result, Response) else Response(result, content_type=JSON)

    def answer(self, request: Request, path: Mapping[str, str]) -> Response | bytes:
        """Bytes are the JSON of a plain 200."""
        route, environ = self.route, request.environ
        reference = path.get("ref") or path.get("name")
        model = reference and reference.partition("@")[0]
        environ[ROUTE], environ[MODEL] = route.path, model
        try:
            if self._access:
                self._access.admit(environ, route.role, model)
            # Only predictions and probes are quick.
            if route.role in ("train", "admin") and HAND_OVER in environ:
                environ[HAND_OVER]()
            result = route.view(self._service, request, **path)
            if isinstance(result, msgspec.Struct):
                if FILES not in environ:
                    return encode_json(result)
                result = json_reply(result)
        except Exception as error:
            result = error_reply(error, request, route.error_body)
        for file in environ.get(FILES, ()):
            result.call_on_close(file.close)
        return result


def with_direct_predictions(app: Flask) -> WSGIApplication:
    """Flask's request context costs more than a prediction, so `direct` routes go without it, and without its hooks."""
    through_flask, rules, most_bytes = app.wsgi_app, app.url_map.bind(""), app.config["MAX_CONTENT_LENGTH"]

    @lru_cache(maxsize=MOST_PATHS)
    def find(path: str) -> tuple[Endpoint, Mapping[str, str]] | None:
        try:
            name, parts = rules.match(path, "POST")
        except HTTPException:
            return None
        endpoint = app.view_functions[name]
        return (endpoint, parts) if isinstance(endpoint, Endpoint) and endpoint.route.direct else None

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] != "POST":
            return through_flask(environ, start_response)
        request = Request(environ, populate_request=False)
        found = (find if len(request.path) <= LONGEST_PATH else find.__wrapped__)(request.path)
        if found is None:
            return through_flask(environ, start_response)
        request.max_content_length = most_bytes
        result = found[0].answer(request, found[1])
        request.close()
        if isinstance(result, Response):
            return result(environ, start_response)
        start_response("200 OK", [("Content-Type", JSON), ("Content-Length", str(len(result)))])
        return [result]

    return answer
