"""Times of day and lengths of time, and the cycles that they share with dates."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ridgeserve.arrays import Floats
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
from ridgeserve.tables.columns.date_spelling import DAY, format_clock, parse_time
from ridgeserve.tables.columns.spelling import Marks, level_name

Cycle = Literal["year", "week", "day"]
PERIODS: dict[Cycle, float] = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
REMEDY = "Correct the cell, or set `date_format`, `missing` or `categorical`."

Parser = Callable[[str], float | None]


class StoredCyclic(StoredMeasure, frozen=True, kw_only=True):
    cycles: tuple[Cycle, ...] = ()


class StoredTime(StoredCyclic, frozen=True, kw_only=True, tag="time"):
    pass


class CyclicColumn(MeasuredColumn):
    """Seconds, as a steady trend and a point on the circle of each cycle."""

    def __init__(self, stored: StoredCyclic) -> None:
        super().__init__(stored)
        self._cycles = stored.cycles

    def scaling(self, feature: Floats, shares: Floats, standardize: bool, center: bool) -> tuple[float, float]:
        mean, deviation = super().scaling(feature, shares, standardize, center)
        # Sines and cosines are lifted by 1, so that no feature is negative.
        return mean if center else -1.0, deviation

    def _quick_reader(self, marks: Marks, parse: Parser) -> QuickReader:
        def read(cell: Any) -> Sequence[float] | None:
            seconds = parse(cell) if type(cell) is str and not marks.declares(cell) else None
            return None if seconds is None else [feature.item() for feature in self.expand(np.array([seconds]))]

        return read

    def _cycle_names(self) -> list[str]:
        return [f"{self.name} ({cycle} {wave})" for cycle in self._cycles for wave in ("sin", "cos")]

    def _waves(self, seconds: Floats) -> list[Floats]:
        angles = [seconds % PERIODS[cycle] * (2 * math.pi / PERIODS[cycle]) for cycle in self._cycles]
        # Rounded, because standardising would blow the noise in sin(π) up into a feature.
        return [np.rint(wave(angle) * 2.0**40) / 2.0**40 for angle in angles for wave in (np.sin, np.cos)]


class TimeColumn(CyclicColumn):
    Stored = StoredTime
    wanted = "a time such as 18:30"

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        # "5 days" alone is a number with a unit.
        if not mostly(raw, lambda text: parse_time(text) is not None) or all("d" in text[-4:] for text in raw.texts):
            return None
        column = cls(StoredTime(name=raw.name))
        return Typed("time", column, raw.require(column.parse(raw), "a time like the others", REMEDY))

    def parse(self, raw: RawColumn) -> Parsed:
        return Parsed(reader(raw)(parse_time))

    def quick_reader(self, marks: Marks) -> QuickReader:
        return self._quick_reader(marks, parse_time)

    def _learn(self, seen: Floats) -> dict[str, Any]:
        return {"cycles": ("day",) if DAY / 2 < np.ptp(seen) <= seen.max() <= DAY else ()}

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


def mostly(raw: RawColumn, fits: Callable[[str], bool]) -> bool:
    """Version numbers and codes pass for dates now and then; a real column of them has few other values."""
    size = len(raw.sample)
    return sum(map(fits, raw.texts)) >= max(1, min(size - 2, 0.8 * size), size / 2)


def reader(raw: RawColumn) -> Callable[[Parser], Floats]:
    """Applies a parser to each cell that is not missing."""
    hides, declares = raw.marks.hides_value, raw.marks.declares
    texts = [None if hides(cell) or declares(cell) else _text(cell) for cell in raw.distinct.values]
    return lambda parse: raw.spread([MISSING if text is None else parse(text) for text in texts])


def _text(cell: object) -> str:
    return cell.strip() if isinstance(cell, str) else level_name(cell) if isinstance(cell, int | float) else ""
