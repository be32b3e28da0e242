"""Learns an encoder from a training table, leaving out the columns that cannot help a model."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns import infer
from ridgeserve.tables.columns.base import Column, RawColumn, Typed
from ridgeserve.tables.encoder import Encoded, Encoder, StoredEncoder
from ridgeserve.tables.faults import joined, overflow_error
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import listed, quoted

_INDEX_NAME = re.compile(r"|unnamed: \d+|__index_level_\d+__|#|index|idx|row|row ?names?|n[or]\.?|s\.? ?no\.?")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _].*|key|serial|(row|record)[ _]?(id|n[or]|num(ber)?))|.*[a-z]I[dD]"
)
_REASONS = {
    "empty_column": "has no values",
    "constant_column": "has the same value in every row",
    "index_column": "only numbers the rows",
    "identifier_column": "identifies rows rather than describing them",
    "text_column": "is free text, whose values hardly repeat",
}


def fit_encoder(
    table: Table,
    names: Sequence[str],
    *,
    required: Collection[str] = (),
    weights: Floats,
    standardize: bool,
    center: bool = True,
    targets: Collection[str] = (),
) -> tuple[Encoder, Encoded]:
    """Encodes the useful ones among `names`, and all that are `required`.

    `targets` tells which columns a prediction without names may lack: by default the appended columns,
    or if there are none, all that are not in `names`.
    """
    if table.n_rows == 0:
        raise UnusableError("empty_table", "The table has no rows to learn from. Send at least one.")
    for declared in table.categorical:
        table.find(declared, "categorical")
    if not table.origin.named:
        # Predictions will come by position too, so the order in `features` must not swap columns.
        offered = set(names)
        names = [name for name in table.names if name in offered]
    chosen, notes = _choose(table, names, set(required))
    shares = weights / weights.max()
    shares /= shares.sum()

    columns, features, scalings = [], [], []
    for typed in chosen.values():
        column = typed.column.fitted(typed.values, shares)
        parts = column.expand(typed.values)
        columns.append(column.stored)
        features += parts
        scalings += [column.scaling(part, shares, standardize, center) for part in parts]
        notes += [*typed.notes, *column.training_notes(table, typed.values), *_gap_notes(column, typed.values)]

    centers, scales = zip(*scalings, strict=True)
    missing = tuple(table.options.missing or ())
    encoder = Encoder(StoredEncoder(tuple(columns), centers, scales, missing, _layouts(table, names, targets)))
    matrix = encoder.assemble(features)
    if not np.isfinite(matrix).all():
        row, feature = np.argwhere(~np.isfinite(matrix))[0]
        raise overflow_error(RawColumn(table, encoder.names[encoder.sources[feature]]), row)
    return encoder, Encoded(matrix, None, notes)


@contextmanager
def naming_bad_columns(table: Table, features: Sequence[str]) -> Iterator[None]:
    """Adds the features' faults to that of a target's cell."""
    try:
        yield
    except UnusableError as error:
        if error.code in ("invalid_value", "not_finite"):
            _infer_all(table, features, error)
        raise


def _infer_all(table: Table, names: Sequence[str], *earlier: UnusableError) -> dict[str, Typed]:
    """One error names every column that cannot be read."""
    typed, errors = {}, list(earlier)
    for name in names:
        try:
            typed[name] = infer(table, name)
        except UnusableError as error:
            errors.append(error)
    if errors:
        raise joined(errors)
    return typed


def _choose(table: Table, names: Sequence[str], required: set[str]) -> tuple[dict[str, Typed], list[Note]]:
    typed = _infer_all(table, names)
    reasons = {name: why for name in typed if name not in required and (why := reason_to_leave_out(name, typed[name]))}
    if len(reasons) == len(typed) and set(reasons.values()) <= {"constant_column", "empty_column"}:
        reasons = {name: why for name, why in reasons.items() if why == "empty_column"}
    notes = [left_out_note(name, why) for name, why in reasons.items()]
    if len(reasons) == len(typed):
        advice = " ".join(note.message for note in notes[:5]) or (
            f"The columns are {listed(table.names)}; if they were not split correctly, set `delimiter`."
        )
        raise UnusableError("no_features", f"No column is left to predict from. {advice}")
    return {name: column for name, column in typed.items() if name not in reasons}, notes


def reason_to_leave_out(name: str, typed: Typed) -> str | None:
    """The code of the note that explains it, or None for a useful column."""
    values = typed.values
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty_column"
    if (values == values[0]).all():
        return "constant_column"
    if _INDEX_NAME.fullmatch(name.strip().lower()) and (_never_repeats(typed) or _is_restarted_index(name, typed)):
        return "index_column"
    if _IDENTIFIER_NAME.fullmatch(name.strip()) and _never_repeats(typed):
        return "identifier_column"
    return "text_column" if typed.kind == "text" else None


def left_out_note(name: str, reason: str) -> Note:
    return Note(
        reason,
        f"Column {quoted(name)} was left out, as it {_REASONS[reason]}. To keep it, list it in `features`.",
    )


def _never_repeats(typed: Typed) -> bool:
    """Whole numbers or words that are all different, allowing for a few duplicated rows."""
    if typed.kind not in ("number", "category", "text"):
        return False
    values = typed.values[~np.isnan(typed.values)]
    return not (values % 1).any() and len(np.unique(values)) >= 0.9 * len(typed.values)


def _is_restarted_index(name: str, typed: Typed) -> bool:
    """pandas' index repeats after a `concat`."""
    if name.startswith("__"):
        return typed.kind not in ("date", "time")
    values = typed.values
    return typed.kind == "number" and bool(np.count_nonzero(values[1:] == values[:-1] + 1) > 0.8 * len(values))


def _gap_notes(column: Column, values: Floats) -> list[Note]:
    if not column.may_be_missing:
        return []
    count = np.count_nonzero(np.isnan(values))
    message = f"Column {quoted(column.name)} is missing in {count:,} of {len(values):,} rows. {column.gap_rule}."
    return [Note("missing_values", message)]


def _layouts(table: Table, names: Sequence[str], targets: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """The table's columns as it was sent, without its targets and with them."""
    offered = set(names)
    sent = tuple(name for index, name in enumerate(table.names) if index < table.width or name in offered)
    if not targets and table.width == len(table.names):
        targets = set(sent) - offered
    return tuple(name for name in sent if name in offered or name not in targets), sent
