"""The route that shows a table before it is trained on."""

from flask import Request

from ridgeserve.modeling.spec import Spec
from ridgeserve.operations.payloads import open_payload
from ridgeserve.operations.preview import Preview, preview
from ridgeserve.operations.service import Service
from ridgeserve.web.requests import read_table_request
from ridgeserve.web.routes import Routes
from ridgeserve.web.settings import settings_of

routes = Routes()


@routes.add("POST", "/preview", "predict", query=(Spec,), takes_table=True, replies={200: Preview})
def preview_table(service: Service, request: Request) -> Preview:
    """Show a table's columns, their types and its first rows. It takes what train takes, and stores nothing."""
    body, texts = read_table_request(request)
    payload = open_payload(body)
    return preview(payload, settings_of(Spec, texts, payload.settings))
