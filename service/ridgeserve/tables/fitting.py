"""Learns an encoder from a training table, leaving out the columns that cannot help a model."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns import infer
from ridgeserve.tables.columns.base import Column, RawColumn, Typed
from ridgeserve.tables.columns.category import CategoryColumn, is_declared_category, is_declared_text
from ridgeserve.tables.columns.ngrams import StoredWeights, are_phrases
from ridgeserve.tables.columns.text import StoredText, TextColumn
from ridgeserve.tables.columns.vector import VectorColumn
from ridgeserve.tables.encoder import Encoded, Encoder, StoredEncoder
from ridgeserve.tables.faults import joined, overflow_error
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import listed, quoted

_INDEX_NAME = re.compile(r"|unnamed: \d+|__index_level_\d+__|#|index|idx|row|row ?names?|n[or]\.?|s\.? ?no\.?")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _].*|key|serial|(row|record)[ _]?(id|n[or]|num(ber)?))|.*[a-z]I[dD]"
)
FEWEST_WORDY_LEVELS = 30
# Takes the different texts, each row's number among them, and whether even useless weights are wanted. Gives the
# weights, and each text's scores from a fit that did not see it.
Weigher = Callable[[Sequence[str], Indices, bool], tuple[StoredWeights, Floats] | None]

_REASONS = {
    "empty_column": "has no values",
    "constant_column": "has the same value in every row",
    "index_column": "only numbers the rows",
    "identifier_column": "identifies rows rather than describing them",
    "text_column": "has values that hardly repeat, and no words that tell of the target",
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
    weigh: Weigher | None = None,
    adapts: bool = False,
) -> tuple[Encoder, Encoded]:
    """Encodes the useful ones among `names`, and all that are `required`.

    `targets` tells which columns a prediction without names may lack: by default the appended columns,
    or if there are none, all that are not in `names`. Text needs `weigh`. With `adapts`, a category with many wordy
    levels is read as text too, and vectors count by their direction alone.
    """
    if table.n_rows == 0:
        raise UnusableError("empty_table", "The table has no rows to learn from. Send at least one.")
    for declared in table.categorical:
        table.find(declared, "categorical")
    required = {*required, *(table.find(declared, "text") for declared in table.text)}
    if not table.origin.named:
        # Predictions will come by position too, so the order in `features` must not swap columns.
        offered = set(names)
        names = [name for name in table.names if name in offered]
    chosen, notes = _choose(table, names, required, weigh, adapts)
    shares = weights / weights.max()
    shares /= shares.sum()

    columns, features, scalings = [], [], []
    for typed in chosen.values():
        column = typed.column.fitted(typed.values, shares)
        parts = column.all_features(typed.values, typed.features)
        columns.append(column.stored)
        features += parts
        coded = isinstance(column, CategoryColumn)
        scalings += [(0.0, 1.0)] * coded + [column.scaling(part, shares, standardize, center) for part in parts[coded:]]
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


def _choose(
    table: Table, names: Sequence[str], required: set[str], weigh: Weigher | None, adapts: bool
) -> tuple[dict[str, Typed], list[Note]]:
    typed = _infer_all(table, names)
    reasons = {name: why for name in typed if name not in required and (why := reason_to_leave_out(name, typed[name]))}
    for name, own in typed.items():
        if isinstance(own.column, VectorColumn):
            typed[name] = own.column.measured(own, adapts)
        elif name not in reasons and (worded := weigh and _with_words(table, own, weigh, adapts)):
            typed[name] = worded
        elif own.kind == "text" and name not in required:
            reasons.setdefault(name, "text_column")
    if len(reasons) == len(typed) and set(reasons.values()) <= {"constant_column", "empty_column"}:
        reasons = {name: why for name, why in reasons.items() if why == "empty_column"}
    notes = [left_out_note(name, reasons[name]) for name in typed if name in reasons]
    if len(reasons) == len(typed):
        advice = " ".join(note.message for note in notes[:5]) or (
            f"The columns are {listed(table.names)}; if they were not split correctly, set `delimiter`."
        )
        raise UnusableError("no_features", f"No column is left to predict from. {advice}")
    return {name: column for name, column in typed.items() if name not in reasons}, notes


def _with_words(table: Table, typed: Typed, weigh: Weigher, adapts: bool) -> Typed | None:
    """The column with the scores of its words, if it is text or a category of many phrases, and they tell anything."""
    name, texts = typed.column.name, typed.column.level_names()[:-1]
    declared = is_declared_text(table, name)
    is_wordy = adapts and len(texts) >= FEWEST_WORDY_LEVELS and not is_declared_category(table, name)
    if not declared and not ((typed.kind == "text" or is_wordy) and are_phrases(texts)):
        return None
    codes = np.where(np.isnan(typed.values), len(texts), typed.values).astype(np.intp)
    if (weighed := weigh([*texts, ""], codes, declared)) is None:
        return None
    words, scores = weighed
    if typed.kind == "text":
        stored = StoredText(name=name, may_be_missing=True, words=words, optional=not declared)
        return typed._replace(column=TextColumn(stored), features=scores[codes])
    own: Any = msgspec.structs.replace(typed.column.stored, words=words, scores=tuple(map(tuple, scores.tolist())))
    return typed._replace(column=CategoryColumn(own), features=scores[codes])


def reason_to_leave_out(name: str, typed: Typed) -> str | None:
    """The code of the note that explains it, or None for a useful column."""
    values = typed.values
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty_column"
    if (values == values[0]).all():
        return "constant_column"
    if typed.kind == "vector":
        return None
    if _INDEX_NAME.fullmatch(name.strip().lower()) and (_never_repeats(typed) or _is_restarted_index(name, typed)):
        return "index_column"
    if _IDENTIFIER_NAME.fullmatch(name.strip()) and _never_repeats(typed):
        return "identifier_column"
    return "text_column" if typed.kind == "text" and not are_phrases(typed.column.level_names()) else None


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
    if not (count := np.count_nonzero(np.isnan(values))):
        return []
    message = f"Column {quoted(column.name)} is missing in {count:,} of {len(values):,} rows. {column.gap_rule}."
    return [Note("missing_values", message)]


def _layouts(table: Table, names: Sequence[str], targets: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """The table's columns as it was sent, without its targets and with them."""
    offered = set(names)
    sent = tuple(name for index, name in enumerate(table.names) if index < table.width or name in offered)
    if not targets and table.width == len(table.names):
        targets = set(sent) - offered
    return tuple(name for name in sent if name in offered or name not in targets), sent
