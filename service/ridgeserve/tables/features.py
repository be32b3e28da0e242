"""What a model remembers of each column: how to read it, and which features it gives."""

import math
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.tables.categories import parse_booleans, parse_categories
from ridgeserve.tables.date_spelling import DAY, EARLIEST, LATEST, ORDERS, format_clock, format_date
from ridgeserve.tables.dates import parse_dates, parse_times
from ridgeserve.tables.marks import Marks
from ridgeserve.tables.numeric import Habit, parse_numbers
from ridgeserve.tables.options import is_date_format
from ridgeserve.tables.parsed import Parsed
from ridgeserve.tables.spelling import after_float32, level_name, likeness
from ridgeserve.tables.table import Table

Cycle = Literal["year", "week", "day"]
PERIODS: dict[Cycle, float] = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
UNSEEN = -1.0
_LEVELS_SHOWN = 20


class ColumnInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """A column that a model needs. `min` and `max` are those of training, and `levels` the first 20."""

    name: str
    type: Literal["number", "boolean", "category", "date", "time"]
    may_be_missing: bool
    min: float | str | None = None
    max: float | str | None = None
    unit: str | None = None
    levels: list[str] | None = None
    level_count: int | None = None


class _Column(msgspec.Struct, frozen=True, kw_only=True, dict=True, forbid_unknown_fields=True, tag_field="type"):
    name: str
    may_be_missing: bool = False


class _Measured(_Column, frozen=True, kw_only=True):
    """A column read as numbers. The median fills its gaps, and a flag marks them."""

    median: float = 0.0
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if not all(math.isfinite(value or 0) for value in (self.median, self.low, self.high)):
            raise ValueError("median, low and high must be finite")

    def feature_names(self) -> list[str]:
        return [*self._names(), *([f"{self.name} (missing)"] if self.may_be_missing else [])]

    def expand(self, values: Floats) -> list[Floats]:
        if not self.may_be_missing:
            return self._features(values)
        missing = np.isnan(values)
        return [*self._features(np.where(missing, self.median, values)), missing.astype(np.float64)]

    def filler(self) -> float:
        """An imported expansion has seen no values, and so has none to offer."""
        return math.nan if self.low is None else self.median

    def _names(self) -> list[str]:
        return [self.name]

    def _features(self, values: Floats) -> list[Floats]:
        return [values]


class NumberColumn(_Measured, frozen=True, kw_only=True, tag="number"):
    wanted: ClassVar[str] = "a number"
    decimal: Literal[".", ","] | None = None
    unit: str = ""

    def parse(self, table: Table, name: str, marks: Marks) -> Parsed:
        habit = Habit(self.decimal, self.low or 0, self.high or 0)
        return parse_numbers(table, name, marks, self.unit, habit, open_ends=True)

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "number", self.may_be_missing, self.low, self.high, self.unit or None)

    def example(self) -> Any:
        return self.median


class BooleanColumn(_Measured, frozen=True, kw_only=True, tag="boolean"):
    wanted: ClassVar[str] = "true or false"

    def parse(self, table: Table, name: str, marks: Marks) -> Parsed:
        return parse_booleans(table, name, marks, bits=True)

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "boolean", self.may_be_missing)

    def example(self) -> Any:
        return self.median > 0.5


class _Cyclic(_Measured, frozen=True, kw_only=True):
    """Seconds, as a steady trend and a point on the circle of each cycle."""

    cycles: tuple[Cycle, ...] = ()

    def _cycle_names(self) -> list[str]:
        return [f"{self.name} ({cycle} {wave})" for cycle in self.cycles for wave in ("sin", "cos")]

    def _waves(self, seconds: Floats) -> list[Floats]:
        angles = [seconds % PERIODS[cycle] * (2 * math.pi / PERIODS[cycle]) for cycle in self.cycles]
        # Rounded, because standardising would blow the noise in sin(π) up into a feature.
        return [np.rint(wave(angle) * 2.0**40) / 2.0**40 for angle in angles for wave in (np.sin, np.cos)]


class DateColumn(_Cyclic, frozen=True, kw_only=True, tag="date"):
    wanted: ClassVar[str] = "a date such as 2024-01-31"
    style: str | None = None

    def __post_init__(self) -> None:
        if not all(EARLIEST <= (value or 0) <= LATEST for value in (self.median, self.low, self.high)):
            raise ValueError("dates must lie in the years 1 to 9999")
        if self.style is not None and self.style not in ORDERS and not is_date_format(self.style):
            raise ValueError("style must be dmy, mdy, ymd or a strptime format")

    def parse(self, table: Table, name: str, marks: Marks) -> Parsed:
        return parse_dates(table, name, marks, self.style)

    def describe(self) -> ColumnInfo:
        return ColumnInfo(
            self.name, "date", self.may_be_missing, format_date(self.low or 0), format_date(self.high or 0)
        )

    def example(self) -> Any:
        return format_date(self.high or 0)

    def _names(self) -> list[str]:
        return [f"{self.name} (days)", *self._cycle_names()]

    def _features(self, values: Floats) -> list[Floats]:
        return [(values - (self.low or 0)) / DAY, *self._waves(values)]


class TimeColumn(_Cyclic, frozen=True, kw_only=True, tag="time"):
    wanted: ClassVar[str] = "a time such as 18:30"

    def parse(self, table: Table, name: str, marks: Marks) -> Parsed:
        return parse_times(table, name, marks)

    def describe(self) -> ColumnInfo:
        return ColumnInfo(
            self.name, "time", self.may_be_missing, format_clock(self.low or 0), format_clock(self.high or 0)
        )

    def example(self) -> Any:
        return format_clock(self.median)

    def _names(self) -> list[str]:
        return [f"{self.name} (hours)", *self._cycle_names()]

    def _features(self, values: Floats) -> list[Floats]:
        return [values / 3600, *self._waves(values)]


class CategoryColumn(_Column, frozen=True, kw_only=True, tag="category"):
    """One feature of integer codes. If training had gaps, the code after the last level stands for them."""

    wanted: ClassVar[str] = "a category"
    levels: tuple[str, ...]
    commonest: Annotated[int, msgspec.Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if len(set(self.levels)) < len(self.levels) or self.commonest >= len(self.levels) + self.may_be_missing:
            raise ValueError("levels must be distinct, and include the commonest")

    @cached_property
    def codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_by_likeness(self) -> dict[str | float, float]:
        codes: dict[str | float, float] = {}
        for level, code in self.codes.items():
            alike = likeness(level)
            for key in {alike, alike if isinstance(alike, str) else likeness(level_name(after_float32(alike)))}:
                codes[key] = UNSEEN if key in codes else code
        return codes

    def code_of(self, level: str) -> float:
        """The level's own code, or else that of the only level like it."""
        code = self.codes.get(level)
        return self._codes_by_likeness.get(likeness(level), UNSEEN) if code is None else code

    def parse(self, table: Table, name: str, marks: Marks) -> Parsed:
        return parse_categories(table, name, marks, self.code_of)

    def feature_names(self) -> list[str]:
        return [self.name]

    def filler(self) -> float:
        return self.commonest

    def level_names(self) -> list[str]:
        return [*self.levels, *(["(missing)"] if self.may_be_missing else [])]

    def expand(self, values: Floats) -> list[Floats]:
        return [np.where(np.isnan(values), len(self.levels), values) if self.may_be_missing else values]

    def describe(self) -> ColumnInfo:
        shown = list(self.levels[:_LEVELS_SHOWN])
        return ColumnInfo(self.name, "category", self.may_be_missing, levels=shown, level_count=len(self.levels))

    def example(self) -> Any:
        return self.levels[self.commonest] if self.commonest < len(self.levels) else None


Column = NumberColumn | BooleanColumn | DateColumn | TimeColumn | CategoryColumn
