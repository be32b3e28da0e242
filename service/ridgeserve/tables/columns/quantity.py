"""Numbers that share a unit, such as "$5" or "15 min". Once recognised, they are a column of numbers."""

from collections import Counter

from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import RawColumn, Typed
from ridgeserve.tables.columns.number import FEW_NUMBERS, NumberColumn, parse_numbers
from ridgeserve.tables.columns.spelling import any_number, is_currency, split_magnitude, unit_of, without_unit
from ridgeserve.tables.wording import quoted


class QuantityColumn(NumberColumn):
    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        units = Counter(unit_of(split_magnitude(text)[0]) or unit_of(text) for text in raw.texts)
        unit, count = units.most_common(1)[0] if units else (None, 0)
        if unit is None or (count < 0.9 * len(raw.sample) and not _has_typo(raw, unit)):
            return None
        if count <= FEW_NUMBERS and _are_codes(raw.texts, unit):
            return None
        note = Note("unit_removed", f"Column {quoted(raw.name)} was read as numbers, without the unit {quoted(unit)}.")
        parsed = parse_numbers(raw, unit, open_ends=True, magnitudes=is_currency(unit))
        return cls.typed(raw, parsed._replace(notes=(note, *parsed.notes)), unit)


def _has_typo(raw: RawColumn, unit: str) -> bool:
    """Among a few amounts that repeat, a cell or two such as "l2 kg". "unknown" and "10+ kg" are categories."""
    cells = zip(raw.distinct.values, raw.distinct.counts().tolist(), strict=True)
    counts = {str(cell): count for cell, count in cells if not raw.marks.hides_value(cell)}
    odd = [text for text in counts if unit_of(text) != unit]
    are_rare = sum(counts[text] for text in odd) <= min(2, sum(counts.values()) / 10)
    return are_rare and all(any(map(str.isdigit, text)) and set(text).isdisjoint("<>+") for text in odd)


def _are_codes(texts: list[str], unit: str) -> bool:
    """As 1A and 2A are, or 2WD and 4WD, but not 1 A, 1.5A or 2kg."""
    if not unit.isalpha() or is_currency(unit) or (len(unit) > 1 and not unit.isupper()):
        return False
    return not any(unit in text.split() or (any_number(without_unit(text, unit)) or 0) % 1 for text in texts)
