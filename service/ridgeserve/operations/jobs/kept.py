"""What a stored version has kept, as a job's process reads it: its model and its training table."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from ridgeserve.answers.evaluate import find_targets
from ridgeserve.errors import UnusableError
from ridgeserve.model import artifact
from ridgeserve.model.model import Model
from ridgeserve.model.truth import class_numbers, read_values, spelling, usable_rows
from ridgeserve.notes import Note
from ridgeserve.operations.catalog import Kept
from ridgeserve.operations.payloads import read_upload
from ridgeserve.settings.plan import AUTO
from ridgeserve.settings.roles import SIDE_COLUMNS, side_column
from ridgeserve.settings.spec import Spec, parse_spec
from ridgeserve.tables import Table, from_records, read_labels, read_numbers, read_order
from ridgeserve.tables.stacking import Values, plain_columns, stacked
from ridgeserve_store import Blobs, Part


def load_model(blobs: Blobs, version: Kept) -> Model:
    with blobs.open(version.blob) as file:
        return artifact.load(file)


def training_table(blobs: Blobs, version: Kept, model: Model) -> Table:
    if version.parts:
        return joined_table(blobs, model, version.parts)[0]
    return from_records(_held_rows(model, version.version))


def part_from_model(blobs: Blobs, model: Model, version: int) -> Part:
    """The rows that the model itself holds, stored as if they had been uploaded."""
    rows, settings = _held_rows(model, version), model.info.settings
    weighted = model.sample is None or (model.sample.problem.weights != 1).any()
    if weighted or any(settings[name] not in model.encoder.names for name in SIDE_COLUMNS if name in settings):
        raise _not_kept(version, "its weights, groups or times")
    dropped = ["ignore", "categorical", *(["lambda"] if settings["kernel"] == AUTO else [])]
    dropped += ["solver"] if settings.get("solver") == "exact" else []
    own = {name: value for name, value in settings.items() if name not in dropped}
    blob = blobs.write(lambda file: file.write(msgspec.json.encode({"rows": rows})))
    return Part(blob, {"form": "json", "settings": own | {"features": model.info.features}})


def _held_rows(model: Model, version: int) -> list[dict[str, Any]]:
    records, names = model.records, model.target.names
    if records is None or len(records.positions) < model.info.rows:
        raise _not_kept(version, "all of its training rows")
    truths = model.target.actual(records.targets)
    return [
        records.values(row, model.encoder.names) | dict(zip(names, truth if names[1:] else [truth], strict=True))
        for row, truth in enumerate(truths)
    ]


def _not_kept(version: int, what: str) -> UnusableError:
    return UnusableError(
        "table_not_kept",
        f"Version {version} does not hold {what}, as it was streamed, imported or made by release 0.1.0. Train it once "
        "more on the whole table, which is kept unless it is streamed.",
    )


def read_part(blobs: Blobs, part: Part, known: Sequence[str] = (), width: int | None = None) -> tuple[Table, Spec]:
    spec = parse_spec(part.request["settings"])
    with blobs.open(part.blob) as file:
        return read_upload(file, part.request["form"], spec, known, width), spec


def joined_table(blobs: Blobs, model: Model, parts: Sequence[Part]) -> tuple[Table, Spec]:
    """The rows of all parts, and the first one's settings, held to the model's columns and task."""
    first, spec = read_part(blobs, parts[0])
    sides = {name: column for name in SIDE_COLUMNS if (column := side_column(first, getattr(spec, name), name))}
    columns, notes = _columns(first, Spec(), model, sides)
    pieces = [columns]
    for part in parts[1:]:
        columns, notes = _columns(*read_part(blobs, part, first.names, len(model.encoder.names)), model, sides)
        pieces.append(columns)
    whole = stacked(first, pieces, model.encoder)
    whole.notes += notes
    unused = [name for name in first.names if name not in {*model.encoder.names, *model.target.names, *sides.values()}]
    unused += [sides["time"]] if "time" in sides and sides["time"] not in model.encoder.names else []
    pinned = {"target": list(model.target.names), "task": model.target.task, "ignore": unused or None}
    return whole, msgspec.structs.replace(spec, **pinned)


def _columns(table: Table, options: Spec, model: Model, sides: dict[str, str]) -> tuple[dict[str, Values], list[Note]]:
    """The usable rows' columns, under the names that they have in the first part, and the notes on reading them."""
    if not table.n_rows:
        raise UnusableError("empty_table", "There are no rows to append. Send at least one, with its target.")
    if not (options.target or options.weights):
        table = model.encoder.with_training_names(table)
    targets, classes, own = find_targets(model, table, options.target), model.target.classes, {}
    for setting in SIDE_COLUMNS:
        named = side_column(table, getattr(options, setting), setting)
        if setting in sides:
            own[setting] = named or table.find(sides[setting], setting)
        elif named:
            message = f"This model was trained without `{setting}`. Leave it out, or train on the whole table with it."
            raise UnusableError("unused_setting", message)
    table, _, dropped = usable_rows(table, targets, own.get("weights"), bool(classes), classes)
    columns = {sides[setting]: _SIDE_READERS[setting](table, name) for setting, name in own.items()}
    if classes:
        labels = read_labels(table, targets[0], classes)
        numbered = zip(labels, class_numbers(labels, classes), strict=True)
        columns[model.target.names[0]] = [label if at < 0 else classes[at] for label, at in numbered]
    else:
        columns |= dict(zip(model.target.names, np.transpose(read_values(table, targets)), strict=True))
    return columns | plain_columns(table, model.encoder), table.notes + dropped


def _read_groups(table: Table, name: str) -> Values:
    """A file's 7 and JSON's "7" are one group."""
    return [label if isinstance(label, str | None) else spelling(label) for label in read_labels(table, name)]


_SIDE_READERS: dict[str, Callable[[Table, str], Values]] = {
    "weights": read_numbers,
    "groups": _read_groups,
    "time": read_order,
}
