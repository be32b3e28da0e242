"""The viewer of the OpenAPI document: RapiDoc 12.3.0's dist/rapidoc-min.js from npm, gzipped but not changed."""

import gzip
from importlib.resources import files

from flask import Request, Response

from ridgeserve.operations.service import Service
from ridgeserve.web.routes import Routes

# The browser itself then refuses any request to another host.
POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"

routes = Routes(tag="viewer")


@routes.add("GET", "/docs", "open", replies={200: "text/html"})
def viewer(service: Service, request: Request) -> Response:
    """Show this document as a page, from which requests can be tried."""
    page = (files(__name__) / "index.html").read_bytes()
    return Response(page, mimetype="text/html", headers={"Content-Security-Policy": POLICY})


@routes.add("GET", "/docs/", "open", replies={308: "text/html"})
def viewer_with_slash(service: Service, request: Request) -> Response:
    """Lead to /docs. The address is relative, so it also holds under a proxy's prefix."""
    return Response(status=308, headers={"Location": "../docs"})


@routes.add("GET", "/docs/rapidoc.js", "open", replies={200: "text/javascript"})
def viewer_script(service: Service, request: Request) -> Response:
    """Give that page's script."""
    packed = (files(__name__) / "rapidoc-min.js.gz").read_bytes()
    headers = {"Cache-Control": "max-age=86400", "Vary": "Accept-Encoding"}
    if request.accept_encodings["gzip"]:
        return Response(packed, mimetype="text/javascript", headers=headers | {"Content-Encoding": "gzip"})
    return Response(gzip.decompress(packed), mimetype="text/javascript", headers=headers)
