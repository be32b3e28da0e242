"""How a route is declared. Flask's rules, access control and the OpenAPI document all derive from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar

import msgspec
from flask import Request, Response

from ridgeserve.errors import RidgeserveError
from ridgeserve.operations.jobs import Fault

# Who may call a route, from anybody to the fewest.
Role = Literal["open", "predict", "train", "admin"]
# Takes the Service, the request and the parts of the path. What is not a Response is sent as JSON.
View = Callable[..., Response | msgspec.Struct]
Viewed = TypeVar("Viewed", bound=View)


class ErrorReply(msgspec.Struct):
    error: Fault


def native_error(error: RidgeserveError) -> msgspec.Struct:
    return ErrorReply(Fault(error.code, error.message))


@dataclass(frozen=True, kw_only=True)
class Route:
    """`path` names its variable parts in braces; the model's is `ref` or `name`. The view's docstring describes it.

    `query` are the types of its settings. With `takes_table`, the first may also stand beside the data; else `body`
    is the type of its JSON body. `replies` maps statuses to a type of JSON, or to another media type's name.
    `tag` groups routes in OpenAPI. A `direct` route bypasses Flask, so its view cannot use `flask.request`.
    """

    method: str
    path: str
    view: View
    role: Role
    tag: str
    replies: Mapping[int, Any]
    direct: bool = False
    query: tuple[type[msgspec.Struct], ...] = ()
    takes_table: bool = False
    body: Any = None
    also_answers: tuple[str, ...] = ()
    error_body: Callable[[RidgeserveError], msgspec.Struct] = native_error
    error_type: Any = ErrorReply


class Routes(list[Route]):
    """One module's routes. `shared` holds fields of Route that they all have."""

    def __init__(self, **shared: Any) -> None:
        super().__init__()
        self._shared = shared

    def add(self, method: str, path: str, role: Role, **details: Any) -> Callable[[Viewed], Viewed]:
        def register(view: Viewed) -> Viewed:
            self.append(Route(method=method, path=path, view=view, role=role, **(self._shared | details)))
            return view

        return register

    def add_versioned(self, method: str, path: str, role: Role, **details: Any) -> Callable[[Viewed], Viewed]:
        """Also with {name}/versions/{version} in place of {ref}."""

        def register(view: Viewed) -> Viewed:
            @self.add(method, path.replace("{ref}", "{name}/versions/{version}"), role, **details)
            @wraps(self.add(method, path, role, **details)(view))
            def by_version(service: Any, request: Request, name: str, version: str) -> Response | msgspec.Struct:
                return view(service, request, f"{name}@{version}")

            return view

        return register
