"""The routes that try something out and store nothing: a table's preview, and the playground's fits."""

from typing import TypeVar

import msgspec
from flask import Request

from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.operations import playground
from ridgeserve.operations.payloads import decode_json
from ridgeserve.operations.playground import MOST_POINTS, Boundaries, BoundarySketch, Curve, CurveSketch
from ridgeserve.operations.preview import Preview, preview
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import Spec
from ridgeserve.web.requests import read_body, read_payload
from ridgeserve.web.routes import Routes

Sketch = TypeVar("Sketch", CurveSketch, BoundarySketch)

MOST_BYTES = 100_000
_LIMIT = f"The playground takes 3 to {MOST_POINTS} points; for more, train a model."

routes = Routes(tag="playground")


@routes.add("POST", "/preview", "predict", tag="preview", query=(Spec,), takes_table=True, replies={200: Preview})
def preview_table(service: Service, request: Request) -> Preview:
    """Show a table's columns, their types and its first rows. It takes what train takes, and stores nothing."""
    return preview(*read_payload(Spec, request))


@routes.add("POST", "/playground/curve", "predict", body=CurveSketch, replies={200: Curve})
def fit_curve(service: Service, request: Request) -> Curve:
    """Fit ridge to a few points on a line, and store nothing. Without `lambda`, leave-one-out chooses it."""
    return playground.fit_curve(_read(request, CurveSketch))


@routes.add("POST", "/playground/boundaries", "predict", body=BoundarySketch, replies={200: Boundaries})
def fit_boundaries(service: Service, request: Request) -> Boundaries:
    """Fit the perceptron, the SVM and logistic regression to a few points in a plane, and store nothing."""
    return playground.fit_boundaries(_read(request, BoundarySketch))


def _read(request: Request, kind: type[Sketch]) -> Sketch:
    body = read_body(request)
    if not isinstance(body, bytes) or len(body) > MOST_BYTES:
        raise TooLargeError("body_too_large", f"The body is past {MOST_BYTES // 1000} kB. {_LIMIT}")
    try:
        return msgspec.convert(decode_json(body), kind)
    except msgspec.ValidationError as error:
        remedy = _LIMIT if "$.points`" in str(error) else "/docs describes the body."
        raise UnusableError("invalid_setting", f"{str(error)[:200]}. {remedy}") from None
