"""Reads the columns that are not features: targets, weights, groups and time."""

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

_REMEDY = "Correct the cell, or list the value in `missing` if it marks a gap."


def column_kind(table: Table, name: str) -> Literal["number", "boolean", "category", "date", "text"]:
    kind = infer(table, name).kind
    return "date" if kind == "time" else kind


def read_numbers(table: Table, name: str) -> Floats:
    """NaN where a value is missing. A column of booleans gives 0 and 1."""
    raw = RawColumn(table, name)
    parsed = parse_numbers(raw, open_ends=True)
    if parsed.unfit.any() and not np.isfinite(parsed.values).any():
        typed = infer(table, name)
        parsed = Parsed(typed.values) if typed.kind == "number" else parse_booleans(raw, bits=False)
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


def read_labels(table: Table, name: str) -> list[Label]:
    """Class labels as they were given; None where one is missing."""
    raw = RawColumn(table, name)
    distinct = raw.distinct
    single = raw.spread([0 if cell is None or is_single_value(cell) else None for cell in distinct.values])
    raw.require(Parsed(single), "a label", _REMEDY)
    hidden = raw.marks.declares if table.origin.typed else raw.marks.hides_category
    labels = [None if hidden(cell) else cell for cell in distinct.values]
    if not table.origin.typed:
        labels = _as_numbers(raw, labels) or _spelt_alike(labels)
    return [labels[code] for code in distinct.codes.tolist()]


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
