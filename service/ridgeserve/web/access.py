"""Who may call which route, and on which models."""

from typing import get_args
from wsgiref.types import WSGIEnvironment

from flask import Request

from ridgeserve.errors import ForbiddenError, UnauthorizedError
from ridgeserve.operations.keyring import Caller, Known
from ridgeserve.operations.service import Service
from ridgeserve.tables.wording import listed, quoted
from ridgeserve.web import marks
from ridgeserve.web.origins import Origins
from ridgeserve.web.routes import Role

_RANKS: dict[str, int] = {role: rank for rank, role in enumerate(get_args(Role))}
# Where no key is needed, all callers share one allowance.
_ANYBODY = 0


class Gate:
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
        caller = environ[marks.CALLER] = _identified(environ, known)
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
    caller = request.environ.get(marks.CALLER)
    return caller.models if caller else frozenset()


def has_role(request: Request, role: Role) -> bool:
    caller = request.environ.get(marks.CALLER)
    return caller is None or _RANKS[caller.role] >= _RANKS[role]


def _identified(environ: WSGIEnvironment, known: Known) -> Caller:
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
