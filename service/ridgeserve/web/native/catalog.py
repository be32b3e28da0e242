"""Routes that look at and change the stored models."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from flask import Request, Response
from msgspec import Meta

from ridgeserve.answers.diagnose import diagnose
from ridgeserve.model.export import BareExpansion, export_model
from ridgeserve.model.reports import Diagnostics
from ridgeserve.notes import Note
from ridgeserve.operations import catalog
from ridgeserve.operations.catalog import Alias, Deleted, ModelList, StoredModel, VersionList
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import DiagnosticsOptions
from ridgeserve.web.access import has_role, visible
from ridgeserve.web.replies import JSON, json_reply
from ridgeserve.web.requests import query_settings, read_body, read_typed, settings_of
from ridgeserve.web.routes import Routes

Shown = TypeVar("Shown", bound=StoredModel)

ONNX = "application/octet-stream"
WITHHELD = "The text of this note is shown only to a train or admin key, as it may quote the training data."


class Forcing(msgspec.Struct, frozen=True):
    force: Annotated[bool, Meta(description="Whether to delete even what an alias points to, and the alias.")] = False


class TagFilter(msgspec.Struct, frozen=True):
    tag: Annotated[list[str] | None, Meta(description="Only the versions that have all of these tags.")] = None


class Promotion(msgspec.Struct, forbid_unknown_fields=True):
    version: int


class Levels(msgspec.Struct):
    levels: dict[str, list[str]]


routes = Routes(tag="catalog")


@routes.add("GET", "/models", "predict", query=(TagFilter,), replies={200: ModelList})
def list_models(service: Service, request: Request) -> ModelList:
    """List the models, each by the version that serves."""
    models = catalog.list_models(service.store, _tags(request)).models
    return ModelList([_for_caller(request, model) for model in models if visible(request, model.name)])


@routes.add("GET", "/models/{ref}", "predict", replies={200: StoredModel})
def get_model(service: Service, request: Request, ref: str) -> StoredModel:
    """Show a version: its columns, settings, error and notes."""
    return _for_caller(request, catalog.get_model(service.store, ref))


@routes.add("GET", "/models/{ref}/levels", "predict", replies={200: Levels})
def list_levels(service: Service, request: Request, ref: str) -> Levels:
    """List every level of each category column. A model's `columns` has only the first 20."""
    encoder = service.models.get(ref).model.encoder
    named = ((encoder.names[column], encoder.level_names(feature)) for feature, column in enumerate(encoder.sources))
    return Levels({name: levels for name, levels in named if levels})


@routes.add("DELETE", "/models/{ref}", "train", query=(Forcing,), replies={200: Deleted})
def delete_model(service: Service, request: Request, ref: str) -> Deleted:
    """Delete a version, or with a bare name every version and the model's unfinished jobs."""
    return catalog.delete_model(service.store, ref, query_settings(Forcing, request).force)


@routes.add("GET", "/models/{name}/versions", "predict", query=(TagFilter,), replies={200: VersionList})
def list_versions(service: Service, request: Request, name: str) -> VersionList:
    """List a model's versions, oldest first."""
    versions = catalog.list_versions(service.store, name, _tags(request)).versions
    return VersionList([_for_caller(request, model) for model in versions])


@routes.add("PUT", "/models/{name}/aliases/{alias}", "train", body=Promotion, replies={200: Alias})
def set_alias(service: Service, request: Request, name: str, alias: str) -> Alias:
    """Point an alias at a version, to promote it or to roll back."""
    promotion = read_typed(request, Promotion, 'Send the `version`, as in {"version": 3}.')
    return catalog.set_alias(service.store, name, alias, promotion.version)


@routes.add("DELETE", "/models/{name}/aliases/{alias}", "train", replies={200: Alias})
def delete_alias(service: Service, request: Request, name: str, alias: str) -> Alias:
    """Remove an alias, and keep its version."""
    return catalog.delete_alias(service.store, name, alias)


@routes.add("GET", "/models/{ref}/diagnostics", "train", query=(DiagnosticsOptions,), replies={200: Diagnostics})
def diagnostics(service: Service, request: Request, ref: str) -> Diagnostics:
    """Show the spectrum, the noise estimate, the worst rows and a linear model's weights."""
    name, version, model = service.models.get(ref)
    report = diagnose(model, query_settings(DiagnosticsOptions, request).noise_variance)
    return msgspec.structs.replace(report, model=name, version=version)


class ExportOptions(msgspec.Struct, frozen=True):
    format: Annotated[Literal["json", "onnx"], Meta(description="json, the default, or onnx.")] = "json"


@routes.add(
    "GET", "/models/{ref}/export", "train", query=(ExportOptions,), replies={200: dict[str, Any]}, also_answers=(ONNX,)
)
def export(service: Service, request: Request, ref: str) -> Response:
    """Give a version as JSON, with its training rows, or as an ONNX graph."""
    if settings_of(ExportOptions, {}, {"format": request.args.get("format")}).format == "onnx":
        from ridgeserve.model.onnx_export import export_onnx  # a worker that is never asked saves its memory

        return Response(export_onnx(service.models.get(ref).model), content_type=ONNX)
    return Response(export_model(service.models.get(ref).model), content_type=JSON)


@routes.add("POST", "/models/{name}/import", "train", body=(BareExpansion, dict[str, Any]), replies={201: StoredModel})
def import_(service: Service, request: Request, name: str) -> Response:
    """Store what export gave, or a bare expansion, as a new version."""
    body = read_body(request)
    model = catalog.add_imported(service.store, name, body if isinstance(body, bytes) else body.read())
    reply = json_reply(model, 201)
    reply.headers["Location"] = f"{request.script_root}/models/{model.name}@{model.version}"
    return reply


def _tags(request: Request) -> list[str]:
    """Other parameters are passed over, as they always were."""
    return settings_of(TagFilter, {"tag": tags} if (tags := request.args.getlist("tag")) else {}, {}).tag or []


def _for_caller(request: Request, model: Shown) -> Shown:
    if not has_role(request, "train"):
        for holder in (model, model.cv):
            if holder:
                holder.notes = [Note(note.code, WITHHELD) for note in holder.notes]
        if "method" not in model.settings:
            # A bare expansion that release 0.1.0 imported has its first point as its example.
            model.example = {"rows": [dict.fromkeys(model.features, 0.0)]}
    return model
