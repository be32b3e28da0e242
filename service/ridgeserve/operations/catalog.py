"""Looking at and changing the stored models."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib import metadata
from typing import Any, NamedTuple, Self

import msgspec

from ridgeserve.errors import NotFoundError
from ridgeserve.model import artifact
from ridgeserve.model.description import comparison_notes
from ridgeserve.model.export import import_model
from ridgeserve.model.model import Model
from ridgeserve.model.reports import ModelInfo
from ridgeserve.notes import Note
from ridgeserve.operations.payloads import decode_json
from ridgeserve.operations.references import checked_alias, checked_name, parse_reference
from ridgeserve.operations.storage import translated
from ridgeserve_store import Blob, Missing, Part, Store, Version


class Lineage(msgspec.Struct, frozen=True):
    """`data_sha256` is that of the upload, and `parent` the version that it was appended to."""

    data_sha256: str | None
    parent: int | None
    release: str
    tags: list[str]

    @classmethod
    def new(cls, data_sha256: str, parent: int | None, tags: Sequence[str]) -> Self:
        return cls(data_sha256, parent, metadata.version("ridgeserve"), list(dict.fromkeys(tags)))


class Decision(msgspec.Struct, omit_defaults=True):
    """What `promote` decided. `serving` was to be beaten; the figures are the `metric` on `rows` held-out rows."""

    promoted: bool
    reason: str
    serving: int | None
    rows: int | None = None
    metric: str | None = None
    serving_figure: float | None = None
    new_figure: float | None = None
    difference: dict[str, float | None] | None = None


class StoredModel(ModelInfo, kw_only=True):
    """`created_at` is in seconds since 1970. Lists of models leave out `cv`."""

    name: str
    version: int
    created_at: float
    aliases: list[str] = msgspec.field(default_factory=list)
    imported: bool = False
    # Release 0.1.0 recorded none.
    lineage: Lineage = Lineage(None, None, "0.1.0", [])
    promotion: Decision | msgspec.UnsetType = msgspec.UNSET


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


class Kept(NamedTuple):
    """What a job needs of a version. `parts`, its table, is empty if it was imported or made by release 0.1.0."""

    version: int
    info: ModelInfo
    blob: Blob
    parts: list[Part]


def list_models(store: Store, tags: Collection[str] = ()) -> ModelList:
    """Here and below, a version is listed only if it has all of the `tags`."""
    with translated():
        entries = store.catalog.models()
    fields = [
        _fields(entry.serving) | {"cv": None, "versions": entry.versions, "alias_versions": entry.aliases}
        for entry in entries
    ]
    return ModelList([each for each in msgspec.convert(fields, list[ListedModel]) if {*tags} <= {*each.lineage.tags}])


def list_versions(store: Store, name: str, tags: Collection[str] = ()) -> VersionList:
    with translated():
        fields = [_fields(version) | {"cv": None} for version in store.catalog.versions(parse_reference(name).name)]
    return VersionList([each for each in msgspec.convert(fields, list[StoredModel]) if {*tags} <= {*each.lineage.tags}])


def versions_to_compare(store: Store, name: str) -> list[int]:
    """The newest, after the serving one or else the one before it."""
    with translated():
        numbers, serving = [each.number for each in store.catalog.versions(name)], store.catalog.locate(name, None)[0]
    return numbers[-2:] if serving == numbers[-1] else [serving, numbers[-1]]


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


def add_imported(store: Store, name: str, text: bytes) -> StoredModel:
    checked_name(name)
    with translated():
        model = compared(import_model(decode_json(text)), serving_version(store, name))
        info = stored_info(model, Lineage.new(hashlib.sha256(text).hexdigest(), None, [])) | {"imported": True}
        blob = store.blobs.write(lambda file: artifact.dump(model, file))
        # If this fails, the commit may still have gone through, so the blob is left to the clean-up.
        return msgspec.convert(_fields(store.catalog.add(name, blob, info)), StoredModel)


def stored_info(model: Model, lineage: Lineage) -> dict[str, Any]:
    return msgspec.to_builtins(model.info) | {"lineage": msgspec.to_builtins(lineage)}


def serving_version(store: Store, name: str) -> Kept | None:
    try:
        return _kept(store, store.catalog.resolve(name, None))
    except Missing:
        return None


def parent_version(store: Store, reference: str, asked_at: float) -> tuple[Kept, list[Note]]:
    """What an append builds on. Unless it names a number, that takes in the appends which ended while it waited."""
    name, selector = parse_reference(reference)
    parent = store.catalog.resolve(name, selector)
    family = {parent.number: parent}
    for version in store.catalog.versions(name):
        if version.info.get("lineage", {}).get("parent") in family:
            family[version.number] = version
            parent = version if version.created_at >= asked_at and not isinstance(selector, int) else parent
    message = (
        f"This version adds to version {parent.number}, so it lacks the rows that were appended in version "
        f"{max(family)}. To keep every appended row, append to {name}@latest."
    )
    is_behind = max(family) > parent.number and not isinstance(selector, int)
    return _kept(store, parent), [Note("rows_left_behind", message)] * is_behind


def _kept(store: Store, version: Version) -> Kept:
    parts = store.catalog.table(version.name, version.number)
    return Kept(version.number, msgspec.convert(version.info, ModelInfo), version.blob, parts)


def compared(model: Model, serving: Kept | None) -> Model:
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
