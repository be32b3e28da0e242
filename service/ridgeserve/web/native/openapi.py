"""The OpenAPI 3.1 document, from the same types that check requests and shape replies."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from ridgeserve.model.reports import CvReport
from ridgeserve.settings.parsing import describe
from ridgeserve.web.routes import Route

Json = dict[str, Any]

_CELL = {"type": ["number", "string", "boolean", "null"]}
_ARRAY = {"type": "array", "items": {"anyOf": [_CELL, {"type": "array", "items": _CELL}]}}
_DATA = {
    "X": _ARRAY | {"description": "Rows of features, named x0, x1, …"},
    "y": _ARRAY | {"description": "Each row's target, or its several targets."},
    "rows": {"type": "array", "items": {"type": "object"}, "description": "Rows as objects, in place of `X`."},
}
_FILE = {"type": "string", "format": "binary", "description": "CSV, TSV, xlsx, xls, Parquet or JSON Lines; or gzip."}
_ABOUT = "Post a table to `/models/{name}/train`, then post new rows to `/models/{ref}/predict`."
_TRAINING_EXAMPLE = {
    "rows": [{"area": area, "price": 3 * area + 20} for area in (40, 55, 70, 90, 120)],
    "target": "price",
}
_EXAMPLES: dict[str, Json] = {"predict": {"rows": [{"area": 65}]}, "evaluate": {"rows": [{"area": 65, "price": 210}]}}
_EXAMPLES |= dict.fromkeys(("explain", "drift"), _EXAMPLES["predict"])
_EXAMPLES |= dict.fromkeys(("append", "compare"), _EXAMPLES["evaluate"])
_EXAMPLES["suggest"] = {"goal": "maximize", "count": 3, "ranges": {"area": [50, 100]}}
_EXAMPLES["forecast"] = {"horizon": 12, "interval": 0.9}
# For the routes that take JSON and no table. Like those above, they go by a path's last part.
_BODY_EXAMPLES: dict[str, Json] = {
    "import": {"kernel": "linear", "points": [[1]], "alpha": [3], "intercept": 20, "features": ["area"]},
    "{alias}": {"version": 1},
    "keys": {"role": "admin", "label": "my first key"},
    "infer": {"inputs": [{"name": "area", "shape": [1], "datatype": "FP64", "data": [65]}]},
    "{ref}:predict": {"instances": [{"area": 65}]},
    "{ref}:explain": {"instances": [{"area": 65}]},
    "invocations": {"dataframe_records": [{"area": 65}]},
    "curve": {"points": [[-1, 0], [0, 1], [1, 0]], "test": [[0.5, 0.6]], "lambda": 0.1},
    "boundaries": {"points": [[-0.5, 0, -1], [0, 0.5, 1], [0.5, 0, 1]]},
}
_PATH_PARTS = {"ref": "A model's name, name@3 or name@staging.", "name": "A model's name."}


def document(routes: Sequence[Route]) -> Json:
    schemas = _Schemas()
    schemas.of(CvReport)
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ridgeserve", "version": version("ridgeserve"), "description": _ABOUT},
        "paths": paths,
        "components": {"schemas": schemas.components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


class _Schemas:
    def __init__(self) -> None:
        self.components: Json = {}

    def of(self, kind: Any) -> Json:
        """A tuple of types means any of them."""
        if isinstance(kind, tuple):
            return {"anyOf": [self.of(each) for each in kind]}
        (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        self.components |= components
        for option in schema.get("anyOf", [schema]):
            # Viewers and client generators want a type beside the values.
            if "enum" in option and all(isinstance(value, str) for value in option["enum"]):
                option["type"] = "string"
        return schema


def _operation(route: Route, schemas: _Schemas) -> Json:
    summary, _, rest = (inspect.getdoc(route.view) or "").partition(". ")
    parts = re.findall(r"\{(\w+)}", route.path)
    in_path = [
        {"name": part, "in": "path", "required": True, "schema": {"type": "string"}}
        | ({"description": _PATH_PARTS[part]} if part in _PATH_PARTS else {})
        for part in parts
    ]
    in_query = [
        {"name": name, "in": "query", "description": setting.description, "schema": schemas.of(setting.annotation)}
        for kind in route.query
        for name, setting in describe(kind).items()
    ]
    failure = {"description": "The cause, the place and the remedy.", "content": _content(route.error_type, schemas)}
    replies: Json = {
        str(status): {
            "description": {202: "Still going.", 308: "Moved."}.get(status, "Success."),
            "content": _content(kind, schemas) | {media.split(";")[0]: {} for media in route.also_answers},
        }
        for status, kind in route.replies.items()
    }
    path = re.sub(r"(?<=\w)/$", " slash", route.path)
    operation = {
        "operationId": re.sub(r"\W+", "_", f"{route.method.lower()} {path}").strip("_"),
        "tags": [route.tag],
        "summary": summary.rstrip("."),
        "description": rest + ("" if route.role == "open" else f" Where keys are in use, needs the {route.role} role."),
        "security": [] if route.role == "open" else [{"key": []}, {}],
        "parameters": in_path + in_query,
        "responses": replies | {"4XX": failure, "503": failure},
    }
    if route.takes_table or route.body is not None:
        content = _table_content(route, schemas) if route.takes_table else _json_content(route, schemas)
        operation["requestBody"] = {
            "required": not (route.takes_table and "source" in describe(route.query[0])),
            "content": content,
        }
    return operation


def _content(kind: Any, schemas: _Schemas) -> Json:
    return {kind: {}} if isinstance(kind, str) else {"application/json": {"schema": schemas.of(kind)}}


def _json_content(route: Route, schemas: _Schemas) -> Json:
    example = _BODY_EXAMPLES.get(route.path.rpartition("/")[2])
    examples = {"examples": {"example": {"value": example}}} if example else {}
    return {"application/json": {"schema": schemas.of(route.body), **examples}}


def _table_content(route: Route, schemas: _Schemas) -> Json:
    kind, example = route.query[0], _EXAMPLES.get(route.path.rpartition("/")[2], _TRAINING_EXAMPLE)
    settings = {name: schemas.of(setting.annotation) for name, setting in describe(kind).items()}
    as_lists = {
        name: {"anyOf": [settings[name], {"type": "array", "items": _CELL}]}
        for name in ("weights", "groups", "time")
        if name in settings
    }
    beside = {"type": "object", "properties": _DATA | settings | as_lists}
    tables = [name for name in ("X", "rows", "source") if name in _DATA | settings]
    form = {"type": "object", "properties": {"file": _FILE} | settings, "required": ["file"]}
    return {
        "application/json": {
            "schema": beside | ({"anyOf": [{"required": [name]} for name in tables]} if "rows" in example else {}),
            "examples": {"houses": {"value": example}},
        },
        "text/csv": {"schema": _FILE},
        "multipart/form-data": {"schema": form},
    }
