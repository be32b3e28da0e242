"""Reads the columns that are not features: targets, weights, groups and time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.tables.columns import infer
from ridgeserve.tables.columns.base import Parsed, RawColumn
from ridgeserve.tables.columns.boolean import parse_booleans
from ridgeserve.tables.columns.category import is_declared_category
from ridgeserve.tables.columns.number import parse_numbers
from ridgeserve.tables.columns.spelling import is_single_value, parse_truth
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import quoted

Label = str | int | float | bool | None

# North America and a null mutation are spelt like gaps.
WORDS_OR_MARKS = ("NA", "null", "NULL")
_REMEDY = "Correct the cell, or list the value in `missing` if it marks a gap."


def column_kind(table: Table, name: str) -> Literal["number", "boolean", "category", "date", "text"]:
    kind = infer(table, name).kind
    return "date" if kind == "time" else "text" if kind == "vector" else kind


def read_numbers(table: Table, name: str) -> Floats:
    """NaN where a value is missing. A column of booleans gives 0 and 1."""
    raw = RawColumn(table, name)
    parsed = parse_numbers(raw, open_ends=True)
    if parsed.unfit.any() and not np.isfinite(parsed.values).any():
        typed = infer(table, name)
        parsed = Parsed(typed.values) if typed.kind == "number" else parse_booleans(raw, bits=False)
    elif parsed.unfit.any():
        with suppress(UnusableError):
            parsed = Parsed(typed.values) if (typed := infer(table, name)).kind == "number" else parsed
    return raw.require(parsed, "a number", _REMEDY)


def read_order(table: Table, name: str) -> Floats:
    """Numbers, or dates as seconds; NaN where a value is missing."""
    typed = infer(table, name)
    if typed.kind in ("number", "date", "time"):
        return typed.values
    if is_declared_category(table, name):
        return read_numbers(table, name)
    raise UnusableError(
        "invalid_value",
        f"Column {quoted(name)} cannot order the rows, as it holds neither numbers nor dates. "
        "Name another in `time`, or set `date_format`.",
    )


def read_labels(table: Table, name: str, classes: Sequence[Label] = ()) -> list[Label]:
    """Class labels as they were given; None where one is missing. A model's `classes` say whether "NA" is one."""
    raw = RawColumn(table, name)
    distinct = raw.distinct
    single = raw.spread([0 if cell is None or is_single_value(cell) else None for cell in distinct.values])
    raw.require(Parsed(single), "a label", _REMEDY)
    hidden = raw.marks.declares if table.origin.typed else raw.marks.hides_category
    words = [cell for cell in distinct.values if cell in WORDS_OR_MARKS and not raw.marks.declares(cell)]
    kept = [word for word in words if (word in classes if classes else _is_class(word, RawColumn(table.whole, name)))]
    labels = [None if hidden(cell) and cell not in kept else cell for cell in distinct.values]
    if not table.origin.typed:
        labels = _as_numbers(raw, labels) or _spelt_alike(labels)
    return [labels[code] for code in distinct.codes.tolist()]


def _is_class(word: str, raw: RawColumn) -> bool:
    """It is if the other labels are words in the same letter case, none is missing, and it is not unusually rare."""
    if not all(isinstance(cell, str) for cell in raw.distinct.values):
        return False
    others = dict(zip(raw.distinct.values, raw.distinct.counts().tolist(), strict=True))
    count, case = others.pop(word), str.isupper if word.isupper() else str.islower
    if len(others) < 2 or any(map(raw.marks.hides_category, others)) or all(parse_truth(o) is not None for o in others):
        return False
    are_alike = all(case(other) and len(other) > 1 and other[0].isalpha() for other in others)
    return are_alike and count >= min(others.values()) / 2


def _as_numbers(raw: RawColumn, labels: list[Any]) -> list[Any] | None:
    """The distinct labels as numbers, unless one is text or a code that a number would change."""
    if any(isinstance(label, str) and _is_code(label) for label in labels):
        return None
    parsed = parse_numbers(raw)
    if parsed.unfit.any() or np.isnan(parsed.values).all():
        return None
    numbers = np.empty(len(labels))
    numbers[raw.distinct.codes] = parsed.values
    return [None if x != x else int(x) if x.is_integer() else x for x in numbers.tolist()]


def _spelt_alike(labels: list[Any]) -> list[Any]:
    """TRUE and true are one truth value, and keep one of their spellings."""
    if any(label is not None and parse_truth(label) is None for label in labels):
        return labels
    first_of: dict[str, Any] = {}
    return [first_of.setdefault(str(label).lower(), label) for label in labels]


def _is_code(text: str) -> bool:
    return text.isdigit() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))
