"""Reads a column as dates or times of day, settling the order of day and month."""

import re
from collections.abc import Callable

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.date_spelling import (
    ORDERS,
    Order,
    format_date,
    order_of,
    parse_clock,
    parse_compact,
    parse_date,
    parse_formatted,
    parse_iso,
)
from ridgeserve.tables.marks import Marks
from ridgeserve.tables.parsed import MISSING, Parsed, spread
from ridgeserve.tables.spelling import level_name
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import quoted

_DOTTED = re.compile(r"\d\d?\.")
_DASHED = re.compile(r"\d\d-")


def parse_times(table: Table, name: str, marks: Marks) -> Parsed:
    return Parsed(_reader(table, name, marks)(parse_clock))


def parse_dates(table: Table, name: str, marks: Marks, learnt: str | None = None) -> Parsed:
    """The style, learnt and returned, is an order such as "dmy" or a strptime format."""
    read = _reader(table, name, marks)
    if pattern := table.options.date_format:
        return Parsed(read(_by_format(pattern)), pattern)
    iso = Parsed(read(parse_iso))
    if not iso.unfit.any():
        return iso
    earlier = table.settled("date_format", name)
    orders = _plausible_orders(table, name, earlier or learnt)
    readings: dict[str, Floats] = {order: read(_by_order(order)) for order in orders}
    if learnt and learnt not in ORDERS:
        readings[learnt] = read(_by_format(learnt))
    elif not (compact := Parsed(read(parse_compact))).unfit.any():
        return compact
    failures = {style: np.isinf(values).sum() for style, values in readings.items()}
    best = [style for style in readings if failures[style] == min(failures.values())]
    if earlier in best:
        return Parsed(readings[earlier], earlier)
    parsed = _choose(table, name, readings, best, learnt)
    agreeing = [style for style in best if np.array_equal(readings[style], parsed.values, equal_nan=True)]
    if len(agreeing) < len(readings):
        table.settle("date_format", name, agreeing[0])
    return parsed


def _choose(table: Table, name: str, readings: dict[str, Floats], best: list[str], learnt: str | None) -> Parsed:
    """Among the `best` readings, which fit most cells, takes the one that training used."""
    if _all_start_with(_DOTTED, table, name) and not (learnt and "." in learnt):
        # Dates with dots put the day first, which says nothing about other spellings, nor they about these.
        if best[0] == "dmy" and learnt != "mdy":
            return Parsed(readings["dmy"])
    elif learnt in best:
        guessed = learnt in ORDERS and any(
            (readings[style] != readings[learnt])[np.isfinite(readings[learnt])].any() for style in best
        )
        return Parsed(readings[learnt], learnt, (_assumed_note(name, learnt),) if guessed else ())
    for other in best[1:]:
        _require_agreement(table, name, readings[best[0]], readings[other])
    return Parsed(readings[best[0]], best[0] if len(best) == 1 else None)


def _assumed_note(name: str, order: str) -> Note:
    first = {"d": "day", "m": "month", "y": "year"}[order[0]]
    message = (
        f"The dates in column {quoted(name)} can be read in two ways. The {first} was taken to come first, "
        "as in training; if it does not, set `date_format`."
    )
    return Note("date_order_assumed", message)


def _reader(table: Table, name: str, marks: Marks) -> Callable[[Callable[[str], float | None]], Floats]:
    distinct = table.column(name).distinct
    texts = [None if marks.hides_value(cell) or marks.declares(cell) else _text(cell) for cell in distinct.values]
    return lambda parse: spread(distinct, [MISSING if text is None else parse(text) for text in texts])


def _text(cell: object) -> str:
    return cell.strip() if isinstance(cell, str) else level_name(cell) if isinstance(cell, int | float) else ""


def _by_order(order: Order) -> Callable[[str], float | None]:
    return lambda text: parse_date(text, order)


def _by_format(pattern: str) -> Callable[[str], float | None]:
    """The format itself, or another spelling with day and month in the same order."""
    order = order_of(pattern)

    def parse(text: str) -> float | None:
        seconds = parse_formatted(text, pattern)
        return parse_date(text, order) if seconds is None else seconds

    return parse


def _plausible_orders(table: Table, name: str, learnt: str | None) -> tuple[Order, ...]:
    """A two-digit year comes first only in dates with dashes, such as 24-01-31."""
    return ORDERS if learnt == "ymd" or _all_start_with(_DASHED, table, name) else ORDERS[:2]


def _all_start_with(start: re.Pattern[str], table: Table, name: str) -> bool:
    cells = table.column(name).distinct.values
    return all(start.match(cell) for cell in cells if isinstance(cell, str) and cell[:1].isdigit())


def _require_agreement(table: Table, name: str, one: Floats, other: Floats) -> None:
    differing = np.flatnonzero(np.isfinite(one) & np.isfinite(other) & (one != other))
    if not len(differing) and np.array_equal(np.isinf(one), np.isinf(other)):
        return
    row = int(differing[0] if len(differing) else np.argmax(np.isinf(one) != np.isinf(other)))
    doubt = (
        f"which may be {format_date(one[row])} or {format_date(other[row])}"
        if len(differing)
        else "but other rows have day and month the other way round"
    )
    raise UnusableError(
        "ambiguous_date",
        f"Column {quoted(name)} has {quoted(table.column(name).at(row))} in {table.place(row)}, {doubt}. "
        "Set `date_format`, for example to %d/%m/%Y or %m/%d/%Y, or write dates as 2024-01-31.",
    )
