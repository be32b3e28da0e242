"""Dates, with or without a time, and the order of their day and month."""

import re
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, Meta, UnsetType

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns import date_spelling
from ridgeserve.tables.columns.base import ColumnInfo, Parsed, QuickReader, RawColumn, Typed
from ridgeserve.tables.columns.date_spelling import (
    DAY,
    ORDERS,
    Order,
    format_date,
    offset_of,
    parse_date,
    parse_formatted,
    parse_iso,
)
from ridgeserve.tables.columns.spelling import Marks, level_name
from ridgeserve.tables.columns.time import PERIODS, REMEDY, Cycle, CyclicColumn, Parser, StoredCyclic, mostly, reader
from ridgeserve.tables.options import is_date_format
from ridgeserve.tables.wording import quoted

_DOTTED = re.compile(r"\d\d?\.")
_DASHED = re.compile(r"\d\d-")


class StoredDate(StoredCyclic, frozen=True, kw_only=True, tag="date"):
    style: str | None = None
    # Seconds ahead of UTC, if training's times said so.
    offset: Annotated[int, Meta(gt=-86_400, lt=86_400)] | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not all(
            date_spelling.EARLIEST <= (value or 0) <= date_spelling.LATEST
            for value in (self.median, self.low, self.high)
        ):
            raise ValueError("dates must lie in the years 1 to 9999")
        if self.style is not None and self.style not in ORDERS and not is_date_format(self.style):
            raise ValueError("style must be dmy, mdy, ymd or a strptime format")


class DateColumn(CyclicColumn):
    Stored = StoredDate
    wanted = "a date such as 2024-01-31"
    is_trend = True

    def __init__(self, stored: StoredDate) -> None:
        super().__init__(stored)
        self._style, self.offset = stored.style, None if stored.offset is UNSET else stored.offset

    @classmethod
    def declared(cls, raw: RawColumn) -> Typed | None:
        pattern = raw.table.options.date_format
        return cls._read(raw) if pattern and _fits_format(raw.sample, pattern) else None

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        return cls._read(raw) if mostly(raw, date_spelling.looks_like_date) else None

    @classmethod
    def _read(cls, raw: RawColumn) -> Typed:
        parsed = _parse_dates(raw)
        values = raw.require(parsed, "a date like the others", REMEDY)
        offsets = _offsets(raw)
        offset: int | UnsetType = UNSET
        if (known := np.abs(offsets) < DAY).any():
            offset = int(offsets[known][values[known].argmax()])
            parsed = _in_zone(raw, parsed, offsets, offset)
        column = cls(StoredDate(name=raw.name, style=parsed.style, offset=offset))
        return Typed("date", column, parsed.values, parsed.notes)

    def parse(self, raw: RawColumn) -> Parsed:
        return _in_zone(raw, _parse_dates(raw, self._style), _offsets(raw), self.offset)

    def quick_reader(self, marks: Marks) -> QuickReader:
        def parse(text: str) -> float | None:
            return parse_iso(text) if (offset_of(text) is None) == (self.offset is None) else None

        # A format of the model's own may give an ISO-looking date another meaning.
        return super().quick_reader(marks) if "%Y-%d" in (self._style or "") else self._quick_reader(marks, parse)

    def _learn(self, seen: Floats) -> dict[str, Any]:
        return {"cycles": _cycles(np.unique(seen))}

    def describe(self) -> ColumnInfo:
        low, high = (format_date(end or 0, self.offset) for end in (self.low, self.high))
        return ColumnInfo(self.name, "date", self.may_be_missing, low, high)

    def example(self) -> Any:
        return format_date(self.high or 0, self.offset)

    def _names(self) -> list[str]:
        return [f"{self.name} (days)", *self._cycle_names()]

    def _features(self, values: Floats) -> list[Floats]:
        return [(values - (self.low or 0)) / DAY, *self._waves(values)]


def _cycles(moments: Floats) -> tuple[Cycle, ...]:
    """The cycles that these sorted, distinct moments go round, in steps fine enough to follow."""
    if len(moments) < 4:
        return ()
    span, step = moments[-1] - moments[0], float(np.median(np.diff(moments)))
    supported: dict[Cycle, bool] = {
        "year": span >= 0.9 * PERIODS["year"] and step < PERIODS["year"] / 2,
        "week": span >= 13 * DAY and step < PERIODS["week"] / 2,
        "day": span >= DAY and bool(np.ptp(moments % DAY)),
    }
    return tuple(cycle for cycle, holds in supported.items() if holds)


def _offsets(raw: RawColumn) -> Floats:
    """Infinite where a cell has none."""
    hides = raw.marks.declares
    offsets = [offset_of(cell) if isinstance(cell, str) else None for cell in raw.distinct.values]
    cells = zip(raw.distinct.values, offsets, strict=True)
    return raw.spread([None if offset is None or hides(cell) else offset for cell, offset in cells])


def _in_zone(raw: RawColumn, parsed: Parsed, offsets: Floats, usual: int | None) -> Parsed:
    """Times without an offset get the column's `usual` one. Those that differ from the column in this get a note."""
    odd = np.isfinite(parsed.values) & (np.isinf(offsets) == (usual is not None))
    if not odd.any():
        return parsed
    if usual is None:
        told = "which has a UTC offset, but the model knows no time zone for it. Such times were converted to UTC; if "
        told += "training's times were local, leave the offset out."
    else:
        told = f"which has no UTC offset. Such times were read as UTC{format_date(0, usual)[-6:]}, like the latest in "
        told += "training; add an offset if they are in another time zone."
    note = Note("time_zone_assumed", f"{raw.at(int(odd.argmax()))}, {told}", raw.table.positions[odd].tolist())
    shifted = np.clip(parsed.values - (usual or 0), date_spelling.EARLIEST, date_spelling.LATEST)
    return parsed._replace(values=np.where(odd, shifted, parsed.values), notes=(*parsed.notes, note))


def _fits_format(sample: list[Any], pattern: str) -> bool:
    texts = [level_name(cell) for cell in sample if isinstance(cell, str | int)]
    fitting = [text for text in texts if parse_formatted(text, pattern) is not None]
    # strptime takes digits without padding, so %Y%m%d would claim a column of six-digit prices.
    if any(text.isdigit() for text in fitting):
        return len(fitting) == len(sample) and {len(text) for text in fitting} == {len(pattern.replace("%Y", "yyyy"))}
    return len(fitting) > len(sample) / 2


def _parse_dates(raw: RawColumn, learnt: str | None = None) -> Parsed:
    """The style, learnt and returned, is an order such as "dmy" or a strptime format."""
    read = reader(raw)
    if pattern := raw.table.options.date_format:
        return Parsed(read(_by_format(pattern)), pattern)
    iso = Parsed(read(parse_iso))
    if not iso.unfit.any():
        return iso
    earlier = raw.table.settled("date_format", raw.name)
    orders = _plausible_orders(raw, earlier or learnt)
    readings: dict[str, Floats] = {order: read(_by_order(order)) for order in orders}
    if learnt and learnt not in ORDERS:
        readings[learnt] = read(_by_format(learnt))
    elif not (compact := Parsed(read(date_spelling.parse_compact))).unfit.any():
        return compact
    failures = {style: np.isinf(values).sum() for style, values in readings.items()}
    best = [style for style in readings if failures[style] == min(failures.values())]
    if earlier in best:
        return Parsed(readings[earlier], earlier)
    parsed = _choose(raw, readings, best, learnt)
    agreeing = [style for style in best if np.array_equal(readings[style], parsed.values, equal_nan=True)]
    if len(agreeing) < len(readings) and raw.in_doubt is None:
        raw.table.settle("date_format", raw.name, agreeing[0])
    return parsed


def _choose(raw: RawColumn, readings: dict[str, Floats], best: list[str], learnt: str | None) -> Parsed:
    """Among the `best` readings, which fit most cells, takes the one that training used."""
    if _all_start_with(_DOTTED, raw) and not (learnt and "." in learnt):
        # Dates with dots put the day first, which says nothing about other spellings, nor they about these.
        if best[0] == "dmy" and learnt != "mdy":
            return Parsed(readings["dmy"])
    elif learnt in best:
        guessed = learnt in ORDERS and any(
            (readings[style] != readings[learnt])[np.isfinite(readings[learnt])].any() for style in best
        )
        return Parsed(readings[learnt], learnt, (_assumed_note(raw.name, learnt),) if guessed else ())
    if len(best) > 1:
        _require_agreement(raw, np.array([readings[style] for style in best]))
    return Parsed(readings[best[0]], best[0] if len(best) == 1 else None)


def _assumed_note(name: str, order: str) -> Note:
    first = {"d": "day", "m": "month", "y": "year"}[order[0]]
    message = (
        f"The dates in column {quoted(name)} can be read in two ways. The {first} was taken to come first, "
        "as in training; if it does not, set `date_format`."
    )
    return Note("date_order_assumed", message)


def _by_order(order: Order) -> Parser:
    return lambda text: parse_date(text, order)


def _by_format(pattern: str) -> Parser:
    """The format itself, or another spelling with day and month in the same order."""
    order = date_spelling.order_of(pattern)

    def parse(text: str) -> float | None:
        seconds = parse_formatted(text, pattern)
        return parse_date(text, order) if seconds is None else seconds

    return parse


def _plausible_orders(raw: RawColumn, learnt: str | None) -> tuple[Order, ...]:
    """A two-digit year comes first only in dates with dashes, such as 24-01-31."""
    return ORDERS if learnt == "ymd" or _all_start_with(_DASHED, raw) else ORDERS[:2]


def _all_start_with(start: re.Pattern[str], raw: RawColumn) -> bool:
    cells = raw.distinct.values
    return all(start.match(cell) for cell in cells if isinstance(cell, str) and cell[:1].isdigit())


def _require_agreement(raw: RawColumn, readings: Floats) -> None:
    def error_for(row: int) -> UnusableError:
        dates = [format_date(seconds) for seconds in dict.fromkeys(readings[:, row].tolist()) if seconds < np.inf]
        doubt = f"which may be {' or '.join(dates)}"
        return UnusableError(
            "ambiguous_date",
            f"{raw.at(row)}, {doubt if len(dates) > 1 else 'but other rows have day and month the other way round'}. "
            "Set `date_format`, for example to %d/%m/%Y or %m/%d/%Y, or write dates as 2024-01-31.",
        )

    if (differing := readings.min(axis=0) < readings.max(axis=0)).any():
        raw.doubt(differing, error_for)
