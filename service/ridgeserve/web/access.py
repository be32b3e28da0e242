"""Who may call which route: keys and their roles, host names, and other sites' pages."""

from typing import get_args
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from flask import Request

from ridgeserve.config import Config, is_loopback
from ridgeserve.errors import ForbiddenError, UnauthorizedError
from ridgeserve.operations.service import Service
from ridgeserve.operations.service.keyring import Caller, KeySnapshot
from ridgeserve.tables.wording import listed, quoted
from ridgeserve.web.environ import CALLER
from ridgeserve.web.routes import Role

_RANKS: dict[str, int] = {role: rank for rank, role in enumerate(get_args(Role))}
# Where no key is needed, all callers share one allowance.
_ANYBODY = 0
Headers = list[tuple[str, str]]

_EXPOSED = "Location, Retry-After, X-Request-ID, Ridgeserve-Notes, Inference-Header-Content-Length"
_MOST_REMEMBERED = 100


class Origins:
    """Which host names and web pages may reach the service."""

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


class AccessControl:
    def __init__(self, service: Service, origins: Origins) -> None:
        self._service = service
        self._origins = origins
        self._is_local = service.config.is_local

    def admit(self, environ: WSGIEnvironment, role: Role, model: str | None) -> None:
        """Raises unless the request may go on. It reads none of the body."""
        if role == "open":
            # Only a foreign caller makes a probe wait for the keys to be read.
            try:
                self._check_browser(environ)
            except ForbiddenError:
                if self._is_local and not self._service.keyring.current().in_use:
                    raise
            return
        known = self._service.keyring.current()
        if self._is_local and not known.in_use:
            self._check_browser(environ)
            self._service.rates.admit(_ANYBODY)
            return
        # No page can send a key that it was not given, so the Origin does not matter here.
        if self._origins.names_hosts:
            self._origins.check_host(environ)
        caller = environ[CALLER] = _identified(environ, known)
        _check_rights(caller, role, model)
        self._service.rates.admit(caller.number)

    def _check_browser(self, environ: WSGIEnvironment) -> None:
        self._origins.check_host(environ)
        self._origins.check_origin(environ)


def visible(request: Request, name: str | None) -> bool:
    """Whether the request's key may know of this model."""
    models = scope(request)
    return not models or name in models


def scope(request: Request) -> frozenset[str]:
    """The models to which the request's key is limited; none if it is not limited."""
    caller = request.environ.get(CALLER)
    return caller.models if caller else frozenset()


def has_role(request: Request, role: Role) -> bool:
    caller = request.environ.get(CALLER)
    return caller is None or _RANKS[caller.role] >= _RANKS[role]


def _identified(environ: WSGIEnvironment, known: KeySnapshot) -> Caller:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise UnauthorizedError(
            "key_required",
            "This service needs a key. Send the header `Authorization: Bearer KEY`, or give a command --key. "
            "`ridgeserve keys create` makes one.",
        )
    if (caller := known.caller(secret.strip())) is None:
        raise UnauthorizedError("invalid_key", "The key is unknown or has been revoked. Copy it again, or get another.")
    return caller


def _check_rights(caller: Caller, role: Role, model: str | None) -> None:
    if _RANKS[caller.role] < _RANKS[role]:
        message = f"This route needs a key with the {role} role, and this key's role is {caller.role}. Use another key."
        raise ForbiddenError("role_too_low", message)
    if caller.models and model is not None and model not in caller.models:
        message = f"This key is for {listed(sorted(caller.models))} only, not for {quoted(model)}. Use another key."
        raise ForbiddenError("out_of_scope", message)


def _host_name(address: str) -> str:
    """Without its port. What is not a host and port stays as it is, and so equals no host's name."""
    try:
        parts = urlsplit(f"//{address}")
    except ValueError:
        return address
    return parts.hostname if parts.hostname and parts.netloc == address and "@" not in address else address
