"""From a request to its route's view, and from what the view gives to a reply."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask
import msgspec
from flask import Flask, Request, Response
from werkzeug.exceptions import HTTPException

from ridgeserve.operations.service import Service
from ridgeserve.web import marks
from ridgeserve.web.access import Gate
from ridgeserve.web.errors import error_reply
from ridgeserve.web.replies import JSON, encode_json, json_reply
from ridgeserve.web.routes import Route

MOST_PATHS, LONGEST_PATH = 4096, 300


class Endpoint:
    """Flask's view function for one route. Every request to the route passes the `gate` here."""

    def __init__(self, route: Route, service: Service, gate: Gate | None) -> None:
        self._route = route
        self._service = service
        self._gate = gate

    def __call__(self, **path: str) -> Response:
        result = self.answer(flask.request._get_current_object(), path)  # type: ignore[attr-defined]
        return result if isinstance(result, Response) else Response(result, content_type=JSON)

    def answer(self, request: Request, path: Mapping[str, str]) -> Response | bytes:
        """Bytes are the JSON of a plain 200."""
        route, environ = self._route, request.environ
        reference = path.get("ref") or path.get("name")
        model = reference and reference.partition("@")[0]
        environ[marks.ROUTE], environ[marks.MODEL] = route.path, model
        try:
            if self._gate:
                self._gate.admit(environ, route.role, model)
            # Only predictions and probes are quick.
            if route.role in ("train", "admin") and marks.STEP_ASIDE in environ:
                environ[marks.STEP_ASIDE]()
            result = route.view(self._service, request, **path)
            if isinstance(result, msgspec.Struct):
                if marks.FILES not in environ:
                    return encode_json(result)
                result = json_reply(result)
        except Exception as error:
            result = error_reply(error, request, route.error_body)
        for file in environ.get(marks.FILES, ()):
            result.call_on_close(file.close)
        return result


def with_direct_posts(app: Flask) -> WSGIApplication:
    """Flask's request context costs more than a prediction, so a POST goes straight to its endpoint without one."""
    through_flask, rules, most_bytes = app.wsgi_app, app.url_map.bind(""), app.config["MAX_CONTENT_LENGTH"]

    @lru_cache(maxsize=MOST_PATHS)
    def find(path: str) -> tuple[Any, Mapping[str, str]] | None:
        try:
            name, parts = rules.match(path, "POST")
        except HTTPException:
            return None
        return app.view_functions[name], parts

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
