"""Which host names and web pages may reach the service."""

from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from ridgeserve.config import Config, is_loopback
from ridgeserve.errors import ForbiddenError
from ridgeserve.tables.wording import quoted

Headers = list[tuple[str, str]]

_EXPOSED = "Location, Retry-After, X-Request-ID, Ridgeserve-Notes, Inference-Header-Content-Length"
_MOST_REMEMBERED = 100


class Origins:
    def __init__(self, config: Config) -> None:
        self._hosts = {_host_name(host) for host in config.listed("allowed_hosts")}
        self._pages = {origin.rstrip("/") for origin in config.listed("cors_origins")}
        self._accepted: set[str] = set()
        self.names_hosts = bool(self._hosts)

    def check_host(self, environ: WSGIEnvironment) -> None:
        """A page can point its own name at this machine, and then only the Host header gives it away."""
        host = environ.get("HTTP_HOST")
        if host is None or host in self._accepted:
            return
        name = _host_name(host)
        if not (is_loopback(name) or name in self._hosts or "*" in self._hosts):
            raise ForbiddenError(
                "foreign_host",
                f"This service does not answer to the Host {quoted(host)}. Call it as localhost, or name the host "
                "in --allowed-hosts.",
            )
        if len(self._accepted) < _MOST_REMEMBERED:
            self._accepted.add(host)

    def check_origin(self, environ: WSGIEnvironment) -> None:
        origin = environ.get("HTTP_ORIGIN")
        if origin is None or origin in self._pages:
            return
        address = origin.partition("://")[2]
        # A proxy may put its own Host in place of the one that the browser sent.
        if not address or (address != environ.get("HTTP_HOST") and _host_name(address) not in self._hosts):
            raise ForbiddenError(
                "foreign_origin",
                f"A page from {quoted(origin)} may not use this service. To allow it, name it in --cors-origins.",
            )

    def cors_headers(self, environ: WSGIEnvironment) -> Headers:
        if not self._pages:
            return []
        origin, headers = environ.get("HTTP_ORIGIN"), [("Vary", "Origin")]
        if origin in self._pages or (origin and "*" in self._pages):
            headers += [("Access-Control-Allow-Origin", origin), ("Access-Control-Expose-Headers", _EXPOSED)]
            if environ["REQUEST_METHOD"] == "OPTIONS":
                headers += [
                    ("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE"),
                    ("Access-Control-Allow-Headers", "Authorization, *"),
                    ("Access-Control-Max-Age", "600"),
                ]
        return headers


def _host_name(address: str) -> str:
    """Without its port. What is not a host and port stays as it is, and so equals no host's name."""
    try:
        parts = urlsplit(f"//{address}")
    except ValueError:
        return address
    return parts.hostname if parts.hostname and parts.netloc == address and "@" not in address else address
