"""Looking at and changing the stored models."""

from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from ridgeserve.errors import NotFoundError
from ridgeserve.model import artifact
from ridgeserve.model.description import comparison_notes
from ridgeserve.model.export import import_model
from ridgeserve.model.model import Model
from ridgeserve.model.reports import ModelInfo
from ridgeserve.operations.references import checked_alias, checked_name, parse_reference
from ridgeserve.operations.storage import translated
from ridgeserve_store import Missing, Store, Version


class StoredModel(ModelInfo, kw_only=True):
    """`created_at` is in seconds since 1970. Lists of models leave out `cv`."""

    name: str
    version: int
    created_at: float
    aliases: list[str] = msgspec.field(default_factory=list)


class ListedModel(StoredModel, kw_only=True):
    """The version that a bare name means, with the numbers of all and where each alias points."""

    versions: list[int]
    alias_versions: dict[str, int]


class ModelList(msgspec.Struct):
    models: list[ListedModel]


class VersionList(msgspec.Struct):
    versions: list[StoredModel]


class Alias(msgspec.Struct):
    name: str
    alias: str
    version: int | None


class Deleted(msgspec.Struct):
    name: str
    deleted: list[int]


class Serving(NamedTuple):
    version: int
    info: ModelInfo


def list_models(store: Store) -> ModelList:
    with translated():
        entries = store.catalog.models()
    fields = [
        _fields(entry.serving) | {"cv": None, "versions": entry.versions, "alias_versions": entry.aliases}
        for entry in entries
    ]
    return ModelList(msgspec.convert(fields, list[ListedModel]))


def list_versions(store: Store, name: str) -> VersionList:
    with translated():
        versions = store.catalog.versions(parse_reference(name).name)
    return VersionList([msgspec.convert(_fields(version) | {"cv": None}, StoredModel) for version in versions])


def get_model(store: Store, reference: str) -> StoredModel:
    name, selector = parse_reference(reference)
    with translated():
        try:
            return msgspec.convert(_fields(store.catalog.resolve(name, selector)), StoredModel)
        except Missing as missing:
            raise not_found(store, name, missing) from None


def delete_model(store: Store, reference: str, force: bool) -> Deleted:
    name, selector = parse_reference(reference)
    with translated():
        return Deleted(name, store.catalog.delete(name, selector, force))


def set_alias(store: Store, name: str, alias: str, version: int) -> Alias:
    with translated():
        store.catalog.set_alias(checked_name(name), checked_alias(alias), version)
    return Alias(name, alias, version)


def delete_alias(store: Store, name: str, alias: str) -> Alias:
    with translated():
        store.catalog.delete_alias(checked_name(name), checked_alias(alias))
    return Alias(name, alias, None)


def add_imported(store: Store, name: str, document: Any) -> StoredModel:
    checked_name(name)
    with translated():
        model = compared(import_model(document), serving_version(store, name))
        blob = store.blobs.write(lambda file: artifact.dump(model, file))
        # If this fails, the commit may still have gone through, so the blob is left to the clean-up.
        return msgspec.convert(_fields(store.catalog.add(name, blob, msgspec.to_builtins(model.info))), StoredModel)


def serving_version(store: Store, name: str) -> Serving | None:
    try:
        version = store.catalog.resolve(name, None)
    except Missing:
        return None
    return Serving(version.number, msgspec.convert(version.info, ModelInfo))


def compared(model: Model, serving: Serving | None) -> Model:
    """The model, with notes on how it differs from the serving version in place of any from another store."""
    notes = [note for note in model.info.notes if note.code not in ("columns_changed", "worse_than_serving")]
    notes += comparison_notes(model.info, serving.info, serving.version) if serving else []
    return replace(model, info=msgspec.structs.replace(model.info, notes=notes))


def not_found(store: Store, name: str, missing: Missing) -> NotFoundError:
    job = store.jobs.unfinished(name) if missing.code == "model_not_found" else None
    if job is None:
        return NotFoundError(missing.code, missing.message)
    return NotFoundError(
        "model_not_ready",
        f"Model {name!r} has no version yet: its training job {job.id} is {job.status}. Follow it at /jobs/{job.id}.",
    )


def _fields(version: Version) -> dict[str, Any]:
    identity = {"name": version.name, "version": version.number, "created_at": version.created_at}
    return version.info | identity | {"aliases": version.aliases}
