"""Routes that give the page's files."""

from pathlib import Path

from flask import Request, Response, send_from_directory
from werkzeug.exceptions import NotFound

from ridgeserve.operations.service import Service
from ridgeserve.web.native.probes import Health
from ridgeserve.web.replies import JSON, json_reply
from ridgeserve.web.routes import Routes

STATIC = Path(__file__).with_name("static")
PACKAGE = Path(__file__).parents[2]
HTML = "text/html"
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
    ".csv": "text/csv",
    ".txt": "text/plain",
}
# Trusted types make the browser refuse innerHTML and its kin, so no name or cell can become markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'"
)
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}

routes = Routes(tag="assets")


@routes.add("GET", "/", "open", replies={200: Health}, also_answers=(HTML,))
def page(service: Service, request: Request) -> Response:
    """Give the web page to those who ask for HTML. Others, such as KServe's probe, get `{"status": "alive"}`."""
    wants_html = request.accept_mimetypes.best_match([JSON, HTML]) == HTML
    reply = _file(STATIC, "index.html", HTML) if wants_html else json_reply(Health("alive"))
    reply.vary.add("Accept")
    return reply


@routes.add("GET", "/assets/{folder}/{file}", "open", replies={200: "*/*"})
def asset(service: Service, request: Request, folder: str, file: str) -> Response:
    """Give a file that the page needs. Their names may change in any release."""
    media_type = MEDIA_TYPES.get(Path(file).suffix)
    if media_type is None:
        raise NotFound
    return _file(PACKAGE if folder == "examples" else STATIC, f"{folder}/{file}", media_type)


def _file(root: Path, path: str, media_type: str) -> Response:
    reply = send_from_directory(root, path, mimetype=media_type)
    reply.headers.update(HEADERS)
    return reply
