"""Which columns cannot help a model, and why."""

import re

import numpy as np

from ridgeserve.notes import Note
from ridgeserve.tables.inference import Typed
from ridgeserve.tables.wording import quoted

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


def reason_to_leave_out(name: str, typed: Typed) -> str | None:
    """The code of the note that explains it, or None for a useful column."""
    values = typed.values
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty_column"
    if (values == values[0]).all():
        return "constant_column"
    if _INDEX_NAME.fullmatch(name.strip().lower()) and _never_repeats(typed):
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
