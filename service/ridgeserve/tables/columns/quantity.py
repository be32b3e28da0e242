"""Numbers that share a unit, such as "$5" or "15 min". Once recognised, they are a column of numbers."""

from collections import Counter

from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import RawColumn, Typed
from ridgeserve.tables.columns.number import FEW_NUMBERS, NumberColumn, parse_numbers
from ridgeserve.tables.columns.spelling import unit_of
from ridgeserve.tables.wording import quoted


class QuantityColumn(NumberColumn):
    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        unit, count = Counter(map(unit_of, raw.texts)).most_common(1)[0] if raw.texts else (None, 0)
        if unit is None or count < 0.9 * len(raw.sample):
            return None
        # "1A" and "2A" are codes.
        if unit.isalpha() and count <= FEW_NUMBERS and not any(unit in text.split() for text in raw.texts):
            return None
        note = Note("unit_removed", f"Column {quoted(raw.name)} was read as numbers, without the unit {quoted(unit)}.")
        return cls.typed(raw, parse_numbers(raw, unit)._replace(notes=(note,)), unit)
