"""True and false, or yes and no."""

from typing import Any

from ridgeserve.tables.columns.base import (
    MISSING,
    ColumnInfo,
    MeasuredColumn,
    Parsed,
    QuickReader,
    RawColumn,
    StoredMeasure,
    Typed,
)
from ridgeserve.tables.columns.spelling import Marks, is_single_value, level_name, parse_truth

_BITS = {"0": 0.0, "f": 0.0, "n": 0.0, "1": 1.0, "t": 1.0, "y": 1.0}


class StoredBoolean(StoredMeasure, frozen=True, kw_only=True, tag="boolean"):
    pass


class BooleanColumn(MeasuredColumn):
    Stored = StoredBoolean
    wanted = "true or false"

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        if all(parse_truth(cell) is None for cell in raw.sample):
            return None
        parsed = parse_booleans(raw, bits=False)
        return None if parsed.unfit.any() else Typed("boolean", cls(StoredBoolean(name=raw.name)), parsed.values)

    def parse(self, raw: RawColumn) -> Parsed:
        return parse_booleans(raw, bits=True)

    def quick_reader(self, marks: Marks) -> QuickReader:
        return lambda cell: (float(cell), *self._no_gap) if type(cell) is bool else None

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "boolean", self.may_be_missing)

    def example(self) -> Any:
        return self.median > 0.5


def parse_booleans(raw: RawColumn, *, bits: bool) -> Parsed:
    """With `bits`, 0 and 1, f and t, and n and y also count as false and true."""

    def truth(cell: Any) -> float | None:
        if raw.marks.hides_category(cell):
            return MISSING
        value = parse_truth(cell)
        if value is None and bits and is_single_value(cell):
            return MISSING if raw.marks.hides_value(cell) else _BITS.get(level_name(cell).lower())
        return value

    return Parsed(raw.spread([truth(cell) for cell in raw.distinct.values]))
