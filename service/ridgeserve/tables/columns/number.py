"""Numbers, with either decimal mark."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import (
    MISSING,
    SAMPLE,
    UNFIT,
    ColumnInfo,
    MeasuredColumn,
    Parsed,
    QuickReader,
    RawColumn,
    StoredMeasure,
    Typed,
)
from ridgeserve.tables.columns.date_spelling import parse_compact
from ridgeserve.tables.columns.spelling import (
    Marks,
    any_number,
    decimal_votes,
    is_currency,
    is_infinite,
    level_name,
    parse_number,
    split_magnitude,
    to_float,
    without_open_end,
    without_unit,
)
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import counted, quoted

REMEDY = (
    "Correct the cell or delete a row that is not data (units, totals), list the value in `missing` "
    "if it marks a gap, or list the column in `categorical`."
)
FEW_NUMBERS = 10
_LARGEST = 1e300
_DATE_NAME = re.compile(r"(?<![a-z])(dat(e|um|etime)|timestamp)(?![a-z])", re.IGNORECASE)
_LETTER_AND_DIGITS = re.compile(r"[A-Z]{1,3}\d[\d.]*")
_NINES = re.compile(r"-9|-?9{2,}(\.9+)?")
_ROUND = re.compile(r"-[1-9]0{2,}|-?(\d)\1{2,}|-32768|32767|65535")


class StoredNumber(StoredMeasure, frozen=True, kw_only=True, tag="number"):
    decimal: Literal[".", ","] | None = None
    unit: str = ""
    # Whether 1.2K is 1,200. Beside a currency it always is.
    magnitudes: bool | UnsetType = UNSET


class NumberColumn(MeasuredColumn):
    Stored = StoredNumber
    wanted = "a number"

    def __init__(self, stored: StoredNumber) -> None:
        super().__init__(stored)
        self.is_plain = not stored.may_be_missing
        self._unit, self._habit = stored.unit, Habit(stored.decimal, stored.low or 0, stored.high or 0)
        self._magnitudes = stored.magnitudes is True or is_currency(stored.unit)

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        numbers = parse_numbers(raw)
        if not numbers.unfit.any():
            # A column of nothing but "none" or "-" is a category, not numbers that are all missing.
            if np.isnan(numbers.values).all() and not all(map(raw.marks.hides_category, raw.distinct.values)):
                return None
            if are_long_codes(raw, numbers.values):
                return None
            return cls.typed(raw, numbers._replace(notes=numbers.notes + _date_number_notes(raw, numbers.values)))
        if _has_magnitudes(raw):
            return cls.typed(raw, parse_numbers(raw, open_ends=True, magnitudes=True), magnitudes=True)
        if _are_numbers_with_typos(raw, numbers):
            return cls.typed(raw, parse_numbers(raw, open_ends=True))
        limits = parse_numbers(raw, open_ends=True) if np.isfinite(numbers.values).any() else numbers
        return cls.typed(raw, limits) if _are_numbers_with_open_ends(raw, limits) else None

    @classmethod
    def typed(cls, raw: RawColumn, parsed: Parsed, unit: str = "", *, magnitudes: bool = False) -> Typed:
        values = raw.require(parsed, f"a number in {quoted(unit)}" if unit else "a number", REMEDY)
        decimal: Any = parsed.style
        stored = StoredNumber(name=raw.name, decimal=decimal, unit=unit, magnitudes=magnitudes or UNSET)
        return Typed("number", cls(stored), values, parsed.notes)

    def parse(self, raw: RawColumn) -> Parsed:
        # The model's own notation is no news in a prediction.
        parsed = parse_numbers(raw, self._unit, self._habit, open_ends=True, magnitudes=self._magnitudes)
        return parsed._replace(notes=tuple(note for note in parsed.notes if note.code != "magnitude_suffix"))

    def quick_reader(self, marks: Marks) -> QuickReader:
        gap, flag = (self.median, 1.0) if self.may_be_missing else None, self._no_gap

        def read(cell: Any) -> Sequence[float] | None:
            if (type(cell) is float or type(cell) is int) and -_LARGEST < cell < _LARGEST:
                return gap if cell in marks.numbers else (cell, *flag)
            return gap if cell is None else None

        return read

    def check_alone(self, table: Table) -> None:
        guessed = table.origin.delimiter == "," and not table.options.delimiter and table.options.decimal != "."
        if not guessed or self._habit.decimal != "," or table.origin.named or table.width != 2:
            return
        if all(str(cell).removesuffix(".0").isdecimal() for cell in table.cells(table.names[1])):
            raise UnusableError(
                "ambiguous_decimal",
                f"A line such as 1,5 may be one value of {quoted(self.name)}, which had decimal commas in training, "
                "or two columns. Add a header, or set `delimiter`: semicolon for one value, comma for two.",
            )

    def training_notes(self, table: Table, values: Floats) -> list[Note]:
        return sentinel_notes(table, self.name, values)

    def recorded(self, raw: RawColumn) -> Floats:
        return self.parse(raw).values

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "number", self.may_be_missing, self.low, self.high, self._unit or None)

    def example(self) -> Any:
        return self.median


class Habit(NamedTuple):
    """What training showed about a column, for prediction data too small to speak for itself."""

    decimal: str | None
    low: float
    high: float

    def allows(self, number: float) -> bool:
        """Whether the number is within a factor of ten of the magnitudes seen."""
        least = 0.0 if self.low <= 0 <= self.high else min(abs(self.low), abs(self.high))
        return least / 10 <= abs(number) <= max(abs(self.low), abs(self.high)) * 10


def parse_numbers(
    raw: RawColumn, unit: str = "", habit: Habit | None = None, *, open_ends: bool = False, magnitudes: bool = False
) -> Parsed:
    notes: tuple[Note, ...] = ()
    decimal = raw.table.options.decimal or raw.table.settled("decimal", raw.name) or raw.table.origin.decimal
    presumed = decimal or (None if _points_may_group(raw.table, habit) else ".")
    values = raw.cells.plain_numbers(presumed, raw.marks.spellings)
    if values is None:
        values, decimal, notes, _ = _parse_distinct(raw, unit, habit, open_ends, magnitudes)
    if raw.table.origin.settled is not None and (used := decimal or presumed) and _has_marks(raw):
        raw.table.settle("decimal", raw.name, used)
    if raw.marks.numbers:
        values = np.where(np.isin(values, list(raw.marks.numbers)), MISSING, values)
    return Parsed(values, decimal, notes)


def _has_marks(raw: RawColumn) -> bool:
    return raw.cells.plain_numbers(None, raw.marks.spellings) is None


def _points_may_group(table: Table, habit: Habit | None) -> bool:
    delimiter = table.origin.delimiter
    return delimiter == ";" or (delimiter not in (None, ",") and habit is not None and habit.decimal == ",")


def _parse_distinct(raw: RawColumn, unit: str, habit: Habit | None, open_ends: bool, magnitudes: bool) -> Parsed:
    codes = raw.distinct.codes
    given = [None if raw.marks.hides_value(cell) else cell for cell in raw.distinct.values]
    cells = [without_open_end(cell) if open_ends and isinstance(cell, str) else cell for cell in given]
    is_open = np.array([cell is not other for cell, other in zip(cells, given, strict=True)], dtype=bool)
    factors = np.ones(len(cells))
    for index, cell in enumerate(cells if unit or magnitudes else ()):
        if isinstance(cell, str):
            text, factors[index] = split_magnitude(cell) if magnitudes else (cell, 1)
            cells[index] = without_unit(text.strip(), unit)
    decimal = raw.table.options.decimal or _decimal_mark(raw, cells, habit)
    numbers = np.array([_number(cell, decimal or ".") for cell in cells], dtype=np.float64)
    with np.errstate(over="ignore"):
        values = (numbers * factors)[codes]
    notes = []
    if len(rows := np.flatnonzero(is_open[codes] & np.isfinite(values))):
        message = (
            f"Column {quoted(raw.name)} has an open end in {counted(len(rows), 'row')}. Each was read as its limit: "
            f"{quoted(given[codes[rows[0]]])} in {raw.table.place(rows[0])} as {values[rows[0]]:g}."
        )
        notes.append(Note("open_ended_numbers", message, raw.table.positions[rows].tolist()))
    if len(rows := np.flatnonzero(factors[codes] > 1)):
        notes.append(Note("magnitude_suffix", f"{raw.at(rows[0])}, which was read as {values[rows[0]]:,.15g}."))
    if decimal and len(rows := np.flatnonzero(_stray_separators(cells, numbers, decimal, habit)[codes])):
        message = (
            f"{raw.at(rows[0])}, which was read as {values[rows[0]]:g}, far above the column's other numbers. "
            f"If the separator is a decimal mark, write it as {quoted(decimal)}."
        )
        notes.append(Note("stray_separator", message, raw.table.positions[rows].tolist()))
    return Parsed(values, decimal, tuple(notes))


def _stray_separators(cells: list[Any], numbers: Floats, decimal: str, habit: Habit | None) -> Mask:
    """Cells such as 1.250 among 0,25 and 3,5, which are outliers only because the point was taken for thousands."""
    other = "," if decimal == "." else "."
    grouped = np.array([isinstance(cell, str) and other in cell and decimal not in cell for cell in cells], dtype=bool)
    sizes = np.abs(np.where(np.isfinite(numbers), numbers, 0))
    usual = max(float(sizes[~grouped].max(initial=0)), *((-habit.low, habit.high) if habit else (0,)))
    return grouped & (sizes > 10 * usual) & (sizes / 1000 < 10 * usual)


def _number(cell: Any, decimal: str) -> float:
    if isinstance(cell, str):
        return UNFIT if (number := parse_number(cell, decimal)) is None else number
    if cell is None:
        return MISSING
    return to_float(cell) if type(cell) in (int, float) else UNFIT


def _decimal_mark(raw: RawColumn, cells: list[Any], habit: Habit | None) -> str | None:
    """The column's own evidence comes first, in this part or an earlier one, then the file's, then the model's."""
    texts = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
    votes = decimal_votes(texts)
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if earlier := raw.table.settled("decimal", raw.name):
        return earlier
    doubtful = [text for text in texts if parse_number(text, ".") is not None]
    if raw.table.origin.decimal or not doubtful or len(doubtful) < len(texts) / 2:
        return raw.table.origin.decimal
    if not _points_may_group(raw.table, habit) and not any("," in text for text in doubtful):
        return "."
    if habit is not None and (mark := _by_habit(doubtful, habit)):
        return mark

    def error_for(row: int) -> UnusableError:
        one, other = (parse_number(cells[raw.distinct.codes[row]], mark) for mark in ".,")
        message = f"{raw.at(row)}, which may be {one:g} or {other:g}. Set `decimal` to '.' or ','."
        return UnusableError("ambiguous_decimal", message)

    unsure = set(doubtful)
    raw.doubt(np.array([isinstance(cell, str) and cell in unsure for cell in cells])[raw.distinct.codes], error_for)
    return None


def _by_habit(doubtful: list[str], habit: Habit) -> str | None:
    likely = [mark for mark in ".," if all(habit.allows(parse_number(text, mark) or 0) for text in doubtful)]
    if len(likely) == 1:
        return likely[0]
    return habit.decimal if habit.decimal and all(habit.decimal in text for text in doubtful) else None


def are_long_codes(raw: RawColumn, values: Floats) -> bool:
    """Digits that are no quantity: strings of bits, hashes, or whole numbers that a 64-bit float would merge."""
    largest = np.fmax.reduce(np.abs(values), initial=0)
    if largest < 1e7:
        return False
    head = raw.cells.take(np.flatnonzero(~np.isnan(values))[:SAMPLE]).given()
    if not all(type(cell) is int or (isinstance(cell, str) and cell.removeprefix("-").isdecimal()) for cell in head):
        return False
    of_one_length = all(isinstance(cell, str) and len(cell) == len(head[0]) for cell in head)
    if of_one_length and (len(head[0]) > 20 or set("".join(head)) == {"0", "1"}) and len(set(head)) > 2:
        return True
    if largest < 2**53:
        return False
    seen = ~np.isnan(values)
    return len(np.unique(values[seen])) < 0.99 * len(np.unique(raw.distinct.codes[seen]))


def _has_magnitudes(raw: RawColumn) -> bool:
    """950, 1.2K and 3M. A suffix that every number has is a unit, and one that a single cell has is a typo."""
    split = [split_magnitude(without_open_end(text)) for text in raw.texts]
    factors = [factor for text, factor in split if any_number(text) is not None]
    factors += [1.0] * (len(raw.sample) - len(split))
    return len(factors) >= 0.9 * len(raw.sample) and len(set(factors)) > 1 and len(factors) - factors.count(1) > 1


def _are_numbers_with_typos(raw: RawColumn, numbers: Parsed) -> bool:
    """Tells typos among measurements from codes that are partly digits, such as 2 and "5more", or 250.1 and V56."""
    distinct = raw.distinct
    unfit = np.unique(distinct.codes[numbers.unfit])
    if len(unfit) and all(is_infinite(distinct.values[code]) for code in unfit):
        return True
    if not np.isfinite(numbers.values).any():
        return False
    if raw.table.origin.typed and any(type(cell) in (int, float) for cell in distinct.values):
        return True
    if sum(bool(_LETTER_AND_DIGITS.fullmatch(str(distinct.values[code]))) for code in unfit[:SAMPLE]) > FEW_NUMBERS:
        return False
    good = numbers.values[np.isfinite(numbers.values)]
    bad = int(numbers.unfit.sum())
    many_numbers = len(np.unique(good)) > FEW_NUMBERS
    if many_numbers and len(unfit) <= 3:
        return True
    return len(good) >= bad and (bad <= max(2, len(good) / 9) or bool((good % 1).any()))


def _are_numbers_with_open_ends(raw: RawColumn, limits: Parsed) -> bool:
    """A few codes such as 3, 4 and ">4" stay categories, since two of them would become one number."""
    present = ~np.isnan(limits.values)
    numbers, cells = len(np.unique(limits.values[present])), len(np.unique(raw.distinct.codes[present]))
    return not limits.unfit.any() and (numbers > FEW_NUMBERS or numbers == cells)


def _date_number_notes(raw: RawColumn, values: Floats) -> tuple[Note, ...]:
    first = values[:SAMPLE][~np.isnan(values[:SAMPLE])].tolist()
    named = _DATE_NAME.search(raw.name) and (values > 10_000).any()
    if not named and not (
        raw.table.origin.named and first and all(parse_compact(level_name(x)) is not None for x in first)
    ):
        return ()
    message = (
        f"Column {quoted(raw.name)} holds plain numbers, so it gives no cycles of year or week. If they are "
        "dates, write them as 2024-01-31, or set `date_format` (%Y%m%d for 20240131)."
    )
    return (Note("date_as_number", message),)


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
