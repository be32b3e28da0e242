"""Spots a number such as -200 or 9999 that stands for a missing value."""

import re

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.notes import Note
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import quoted

_NINES = re.compile(r"-9|-?9{2,}(\.9+)?")
_ROUND = re.compile(r"-[1-9]0{2,}|-?(\d)\1{2,}|-32768|32767|65535")


def sentinel_notes(table: Table, name: str, values: Floats) -> list[Note]:
    """A note for a frequent extreme that looks chosen and lies apart from the other values."""
    if len(values) < 5:
        return []
    notes = []
    for extreme in {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}:
        text = f"{extreme:.15g}"
        if (_NINES.fullmatch(text) or _ROUND.fullmatch(text) or text == "-1") and _stands_apart(values, text):
            rows = np.flatnonzero(values == extreme)
            message = (
                f"Column {quoted(name)} holds {text} in {len(rows):,} of {len(values):,} rows, apart from "
                f"its other values; the first is {table.place(int(rows[0]))}. "
                f"If that marks a gap, set `missing` to {text}."
            )
            notes.append(Note("possible_missing_mark", message))
    return sorted(notes, key=lambda note: note.message)


def _stands_apart(values: Floats, text: str) -> bool:
    extreme = float(text)
    others = np.unique(values[(values != extreme) & ~np.isnan(values)])
    if len(others) < 3 or np.count_nonzero(values == extreme) < max(2, len(values) / 1000):
        return False
    gap = float(np.abs(others - extreme).min())
    if extreme < 0 <= others[0]:
        # The only negative value, and further from the rest than they are from each other.
        return gap > 5 * float(np.median(np.diff(others)))
    lower, upper = np.quantile(others, [0.25, 0.75])
    return extreme != -1 and gap > upper - lower
