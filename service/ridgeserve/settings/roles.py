"""Which column of a table plays which part: target, feature, weight, group or time."""

from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table, read_numbers
from ridgeserve.tables.table import split_names

# Lists that come beside JSON data are appended to the table as columns of these names; `y` gives the others.
SIDE_COLUMNS = ("weights", "groups", "time")
LARGEST_WEIGHT = 1e100


class Roles(NamedTuple):
    """`required` are the features that may not be left out, however useless they look."""

    targets: list[str]
    features: list[str]
    required: list[str]
    weights: str | None
    groups: str | None
    time: str | None
    notes: list[Note]


def assign_roles(table: Table, spec: Spec) -> Roles:
    weights, groups, time = (side_column(table, getattr(spec, name), name) for name in SIDE_COLUMNS)
    if groups and time:
        raise UnusableError("unsupported", "`groups` and `time` cannot both cut the folds. Give one of them.")
    ignored = find_columns(table, spec.ignore, "ignore")
    listed = find_columns(table, spec.features, "features")
    targets, notes = target_columns(table, spec.target), []
    if not targets:
        targets = [name for name in table.names if name not in (weights, groups, time, *ignored, *listed)][-1:]
        if not targets:
            raise UnusableError("no_target", "No column is left to be the target. Name one in `target`.")
        notes.append(Note("default_target", f"No `target` was named, so it is the last column, {targets[0]!r}."))
    _refuse_overlap(targets, "target", {"features": listed, "ignore": ignored, "weights": [weights]})
    _refuse_overlap(listed, "features", {"ignore": ignored})

    taken = {*targets, *ignored, weights, groups}
    features = listed or [name for name in table.names[: table.width] if name not in taken]
    if not features:
        raise UnusableError(
            "no_features",
            f"Besides the target {targets[0]!r} there is no column to learn from. Add one; if the file has more "
            "columns than this, set `delimiter`.",
        )
    is_array = (table.origin.typed and not table.origin.named) or spec.kernel in ("precomputed", ["precomputed"])
    return Roles(targets, features, features if listed or is_array else [], weights, groups, time, notes)


def find_columns(table: Table, names: str | list[str] | None, setting: str) -> list[str]:
    return list(dict.fromkeys(table.find(name, setting) for name in split_names(names, table.names)))


def target_columns(table: Table, names: str | list[str] | None) -> list[str]:
    """Those that are named, or else those that came as `y`."""
    appended = [name for name in table.names[table.width :] if name not in SIDE_COLUMNS]
    if appended and names not in (None, appended, ",".join(appended)):
        raise UnusableError("invalid_setting", "`y` already gives the target. Leave `target` out, or send `rows`.")
    return appended or find_columns(table, names, "target")


def side_column(table: Table, name: str | None, setting: str) -> str | None:
    if name is not None:
        return table.find(name, setting)
    return setting if setting in table.names[table.width :] else None


def read_weights(table: Table, name: str | None) -> Floats:
    if name is None:
        return np.ones(table.n_rows)
    weights = read_numbers(table, name)
    usable = (weights == 0) | ((weights >= 1 / LARGEST_WEIGHT) & (weights <= LARGEST_WEIGHT))
    if not usable.all():
        row = int(usable.argmin())
        found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise UnusableError(
            "invalid_weights",
            f"In `weights`, {table.place(row)} {found}. Give every row 0, or a weight from {1 / LARGEST_WEIGHT:g} "
            f"to {LARGEST_WEIGHT:g}.",
        )
    return weights


def _refuse_overlap(columns: list[str], setting: str, others: dict[str, list[str] | list[str | None]]) -> None:
    for other, names in others.items():
        for name in set(columns).intersection(names):
            raise UnusableError(
                "invalid_setting", f"The column {name!r} is in both `{setting}` and `{other}`. Take it out of one."
            )
