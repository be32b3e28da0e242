"""Decides a training column's type from all of its cells."""

import re
from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.notes import Note
from ridgeserve.tables.categories import level_names, parse_booleans, parse_categories
from ridgeserve.tables.date_spelling import looks_like_date, parse_clock, parse_compact, parse_formatted
from ridgeserve.tables.dates import parse_dates, parse_times
from ridgeserve.tables.marks import Marks, marks_for
from ridgeserve.tables.numeric import parse_numbers
from ridgeserve.tables.parsed import Parsed, require_fit
from ridgeserve.tables.spelling import is_infinite, level_name, parse_truth, unit_of
from ridgeserve.tables.table import Table, folded
from ridgeserve.tables.wording import quoted

Kind = Literal["number", "boolean", "category", "date", "time", "text"]

NUMBER_REMEDY = (
    "Correct the cell or delete a row that is not data (units, totals), list the value in `missing` "
    "if it marks a gap, or list the column in `categorical`."
)
_DATE_REMEDY = "Correct the cell, or set `date_format`, `missing` or `categorical`."
_DATE_NAME = re.compile(r"(?<![a-z])(dat(e|um|etime)|timestamp)(?![a-z])", re.IGNORECASE)
_SAMPLE = 200
_FEW_NUMBERS = 10


class Typed(NamedTuple):
    """`values` are numbers, seconds or indices into `levels`; NaN where missing."""

    kind: Kind
    values: Floats
    style: str | None = None
    unit: str = ""
    levels: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


def infer(table: Table, name: str) -> Typed:
    marks = marks_for(table.options.missing)
    if is_declared_category(table, name):
        return _category(table, name, marks)._replace(kind="category")
    if table.options.date_format and _fits_format(_sample(table, name, marks), table.options.date_format):
        return _dates(table, name, "date", parse_dates(table, name, marks))
    numbers = parse_numbers(table, name, marks)
    if not numbers.unfit.any() and not _only_words(table, name, marks, numbers):
        return Typed("number", numbers.values, numbers.style, notes=_date_number_notes(table, name, numbers.values))
    if _are_numbers_with_typos(table, name, numbers):
        limits = parse_numbers(table, name, marks, open_ends=True)
        require_fit(table, name, limits, "a number", NUMBER_REMEDY)
        return Typed("number", limits.values, limits.style, notes=limits.notes)
    if np.isfinite(numbers.values).any() and _are_numbers_with_open_ends(
        table, name, limits := parse_numbers(table, name, marks, open_ends=True)
    ):
        return Typed("number", limits.values, limits.style, notes=limits.notes)
    sample = _sample(table, name, marks)
    return (
        _booleans(table, name, marks, sample)
        or _dates_or_times(table, name, marks, sample)
        or _quantities(table, name, marks, sample)
        or _category(table, name, marks)._replace(notes=_mixed_notes(name, numbers))
    )


def is_declared_category(table: Table, name: str) -> bool:
    declared = table.categorical
    return any(folded(other) == folded(name) and table.find(other, "categorical") == name for other in declared)


def _sample(table: Table, name: str, marks: Marks) -> list[Any]:
    """Some of the distinct values, evenly spaced, to rule a type out cheaply."""
    cells = table.column(name).distinct.values
    return [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not marks.hides_value(cell)]


def _only_words(table: Table, name: str, marks: Marks, numbers: Parsed) -> bool:
    """A column of nothing but "none" or "-" is a category, not numbers that are all missing."""
    return bool(np.isnan(numbers.values).all() and level_names(table, name, marks))


def _fits_format(sample: list[Any], pattern: str) -> bool:
    texts = [level_name(cell) for cell in sample if isinstance(cell, str | int)]
    fitting = [text for text in texts if parse_formatted(text, pattern) is not None]
    # strptime takes digits without padding, so %Y%m%d would claim a column of six-digit prices.
    if any(text.isdigit() for text in fitting):
        return len(fitting) == len(sample) and {len(text) for text in fitting} == {len(pattern.replace("%Y", "yyyy"))}
    return len(fitting) > len(sample) / 2


def _are_numbers_with_typos(table: Table, name: str, numbers: Parsed) -> bool:
    """Tells stray text among measurements from codes that are partly digits, such as 2, 4 and "5more"."""
    distinct = table.column(name).distinct
    unfit = np.unique(distinct.codes[numbers.unfit])
    if len(unfit) and all(is_infinite(distinct.values[code]) for code in unfit):
        return True
    if not np.isfinite(numbers.values).any():
        return False
    if table.origin.typed and any(type(cell) in (int, float) for cell in distinct.values):
        return True
    good = numbers.values[np.isfinite(numbers.values)]
    bad = int(numbers.unfit.sum())
    many_numbers = len(np.unique(good)) > _FEW_NUMBERS
    if many_numbers and len(unfit) <= 3:
        return True
    return len(good) >= bad and (bad <= max(2, len(good) / 9) or bool((good % 1).any()))


def _are_numbers_with_open_ends(table: Table, name: str, limits: Parsed) -> bool:
    """A few codes such as 3, 4 and ">4" stay categories, since two of them would become one number."""
    present = ~np.isnan(limits.values)
    numbers, cells = len(np.unique(limits.values[present])), len(np.unique(table.column(name).distinct.codes[present]))
    return not limits.unfit.any() and (numbers > _FEW_NUMBERS or numbers == cells)


def _booleans(table: Table, name: str, marks: Marks, sample: list[Any]) -> Typed | None:
    if not any(parse_truth(cell) is not None for cell in sample):
        return None
    parsed = parse_booleans(table, name, marks, bits=False)
    return None if parsed.unfit.any() else Typed("boolean", parsed.values)


def _dates_or_times(table: Table, name: str, marks: Marks, sample: list[Any]) -> Typed | None:
    texts = [cell.strip() for cell in sample if isinstance(cell, str)]
    dates = sum(map(looks_like_date, texts))
    times = sum(parse_clock(text) is not None for text in texts)
    # Version numbers and codes pass for dates now and then; a real date column has few other values.
    if not texts or max(dates, times) < max(1, min(len(sample) - 2, 0.8 * len(sample)), len(sample) / 2):
        return None
    if times > dates:
        return _dates(table, name, "time", parse_times(table, name, marks))
    return _dates(table, name, "date", parse_dates(table, name, marks))


def _dates(table: Table, name: str, kind: Literal["date", "time"], parsed: Parsed) -> Typed:
    return Typed(kind, require_fit(table, name, parsed, f"a {kind} like the others", _DATE_REMEDY), parsed.style)


def _quantities(table: Table, name: str, marks: Marks, sample: list[Any]) -> Typed | None:
    """Numbers that share a unit, such as "$5" or "15 min", but not codes such as "1A" and "2A"."""
    texts = [cell.strip() for cell in sample if isinstance(cell, str)]
    unit, count = Counter(map(unit_of, texts)).most_common(1)[0] if texts else (None, 0)
    if unit is None or count < 0.9 * len(sample):
        return None
    if unit.isalpha() and count <= _FEW_NUMBERS and not any(unit in text.split() for text in texts):
        return None
    parsed = parse_numbers(table, name, marks, unit)
    values = require_fit(table, name, parsed, f"a number in {quoted(unit)}", NUMBER_REMEDY)
    note = Note("unit_removed", f"Column {quoted(name)} was read as numbers, without the unit {quoted(unit)}.")
    return Typed("number", values, parsed.style, unit, notes=(note,))


def _category(table: Table, name: str, marks: Marks) -> Typed:
    levels = level_names(table, name, marks)
    codes = {level: float(code) for code, level in enumerate(levels)}
    parsed = parse_categories(table, name, marks, codes.__getitem__)
    values = require_fit(table, name, parsed, "a category", "Correct the cell.")
    is_text = _is_free_text(levels, np.bincount(values[~np.isnan(values)].astype(np.intp)))
    return Typed("text" if is_text else "category", values, levels=tuple(levels))


def _is_free_text(levels: list[str], counts: Indices) -> bool:
    """Values that hardly repeat teach nothing about a new row. Wordy ones show that sooner."""
    if len(levels) < 3:
        return False
    words = np.mean([len(level.split()) for level in levels[:: len(levels) // _SAMPLE + 1]])
    rows = counts.sum()
    if rows < 20:
        return bool(len(levels) == rows and words >= 4)
    # The share of rows whose level occurs once estimates that of new rows with an unseen one (Good and Turing).
    return bool((counts == 1).sum() > rows / 2 if words >= 2 else len(levels) > 0.9 * rows)


def _mixed_notes(name: str, numbers: Parsed) -> tuple[Note, ...]:
    good, bad = int(np.isfinite(numbers.values).sum()), int(numbers.unfit.sum())
    if good < bad / 10 or not good:
        return ()
    message = (
        f"Column {quoted(name)} mixes numbers ({good:,}) with text ({bad:,}), so it was not read as numbers. "
        "If the text marks gaps, list it in `missing`."
    )
    return (Note("mixed_column", message),)


def _date_number_notes(table: Table, name: str, values: Floats) -> tuple[Note, ...]:
    first = values[:_SAMPLE][~np.isnan(values[:_SAMPLE])].tolist()
    named = _DATE_NAME.search(name) and (values > 10_000).any()
    if not named and not (
        table.origin.named and first and all(parse_compact(level_name(x)) is not None for x in first)
    ):
        return ()
    message = (
        f"Column {quoted(name)} holds plain numbers, so it gives no cycles of year or week. If they are "
        "dates, write them as 2024-01-31, or set `date_format` (%Y%m%d for 20240131)."
    )
    return (Note("date_as_number", message),)
