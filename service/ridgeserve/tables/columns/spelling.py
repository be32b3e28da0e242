"""How one number, truth value, category or missing value is written."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ridgeserve.tables.table import folded, tidy

_PLAIN = {mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '])(?:(?:\d\d,)+|(?:\d{{3}}\1)*)\d{{3}}(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("−–－＋．，’\u00a0\u202f\u2009", "---+.,'   ")
_ACCOUNTING = re.compile(r"\(([\d., ']+)\)|([\d., ']+)-")
_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE | re.ASCII)
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_WITH_UNIT = re.compile(
    rf"[-(]?({_CURRENCY})\s*[-(]?[\d.,' ]+\)?|[-+−]?[\d.,'\s]*\d\s?([%‰$€£¥₹₩₽°℃]\w?|[^\W\d_][\w/]{{0,9}})"
)
_MAGNITUDES = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("M", "m", "mn", "MM", "Mio.", "million"), 1e6),
    **dict.fromkeys(("B", "b", "bn", "Mrd.", "billion"), 1e9),
    **dict.fromkeys(("T", "tn", "trillion"), 1e12),
}
# Without a currency beside them, these are metres, bits, tonnes and the like.
_ONLY_FOR_MONEY = ("m", "MM", "b", "T", "tn")
_WITH_MAGNITUDE = re.compile(rf"(\D*[\d.,]*\d)\s?({'|'.join(map(re.escape, _MAGNITUDES))})(\)?|\s?(?:{_CURRENCY}))")
_OPEN_END = re.compile(r"(?:[<>＜＞]=?|=[<>]|[≤≥≦≧⩽⩾])\s*(.+)|(.*\d)\s?\+")
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_LONGEST_NUMBER = 400
_ANYWHERE = frozenset(["", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "null", "NULL", "\\N"]) | frozenset(
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
)
# Among categories these are values in their own right: no garage, or sodium.
_OUTSIDE_CATEGORIES = frozenset(["none", "na", "n/a", "n.a.", "nan", "null", "missing", "-", "--", "–", "—", ".", ".."])


def parse_number(text: str, decimal: str) -> float | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    if _PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    if (ordinary := text.translate(_TYPOGRAPHY).strip()) != text:
        return parse_number(ordinary, decimal)
    if grouped := _GROUPED[decimal].fullmatch(text):
        return parse_number(text.replace(grouped[1], ""), decimal)
    if negative := _ACCOUNTING.fullmatch(text):
        return parse_number(f"-{negative[1] or negative[2]}", decimal)
    return float(text) if _INFINITY.fullmatch(text) else None


def any_number(text: str) -> float | None:
    """The number with either decimal mark, the point first."""
    number = parse_number(text, ".")
    return parse_number(text, ",") if number is None else number


def to_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def is_single_value(cell: Any) -> bool:
    return isinstance(cell, str) or (isinstance(cell, int | float) and math.isfinite(to_float(cell)))


def is_infinite(cell: Any) -> bool:
    number = any_number(cell) if isinstance(cell, str) else cell
    return isinstance(number, int | float) and math.isinf(to_float(number))


def decimal_votes(texts: Iterable[str]) -> dict[str, int]:
    """For each decimal mark, how many of the texts are numbers only with it."""
    votes = {".": 0, ",": 0}
    for text in texts:
        if "." in text or "," in text:
            with_point, with_comma = parse_number(text, ".") is not None, parse_number(text, ",") is not None
            if with_point != with_comma:
                votes["." if with_point else ","] += 1
    return votes


def unit_of(text: str) -> str | None:
    """The currency sign or unit beside a number, as in "$5" and "15 min"."""
    match = _WITH_UNIT.fullmatch(text) if len(text) < 50 else None
    return (match[1] or match[2]) if match else None


def without_unit(text: str, unit: str) -> str:
    return re.sub(rf"\s?{re.escape(unit)}\s*", "", text) if unit_of(text) == unit else text


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def split_magnitude(text: str) -> tuple[str, float]:
    """("€1.2", 1e6) for "€1.2M", and a factor of 1 for text that has no such suffix."""
    match = _WITH_MAGNITUDE.fullmatch(text.strip()) if len(text) < 50 else None
    if not match or (match[2] in _ONLY_FOR_MONEY and not re.search(_CURRENCY, text)):
        return text, 1.0
    return match[1] + match[3], _MAGNITUDES[match[2]]


def without_open_end(text: str) -> str:
    """The limit in "<0.05", "≥ 3" or "20+"."""
    match = _OPEN_END.fullmatch(text.strip()) if len(text) < 50 else None
    return (match[1] or match[2]) if match else text


def parse_truth(cell: Any) -> float | None:
    if isinstance(cell, bool):
        return float(cell)
    return _TRUTH.get(cell.strip().lower()) if isinstance(cell, str) else None


def level_name(cell: str | float) -> str:
    """A category's name, which is the same for 1, 1.0 and "1"."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str):
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    text = tidy(cell)
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def after_float32(number: float) -> float:
    """What a 32-bit tensor or column makes of a number, as -999.9000244140625 of -999.9.

    A result that could be meant as it stands, such as the 100000000 made of 99999999, gives the number itself.
    """
    rounded = float(np.float32(number)) if 1e-37 < abs(number) < 1e38 else number
    return number if float(f"{rounded:.12g}") == rounded else rounded


def likeness(level: str) -> str | float:
    """The same for "New York" and "new york", and for "007" and the 7 that a spreadsheet makes of it."""
    number = any_number(level) if len(level) <= 15 else None
    return folded(level) if number is None else number


class Marks:
    """The usual marks, and those of the `missing` setting."""

    def __init__(self, extra: Iterable[str | float] = ()) -> None:
        self.extra = tuple(extra)
        self._texts = {tidy(mark) for mark in self.extra if isinstance(mark, str)}
        numbers = (any_number(mark) if isinstance(mark, str) else to_float(mark) for mark in self.extra)
        exact = [number for number in numbers if number is not None]
        self.numbers = frozenset([*exact, *map(after_float32, exact)])
        self.spellings = _ANYWHERE | _OUTSIDE_CATEGORIES | self._texts

    def declares(self, cell: Any) -> bool:
        """Whether the cell is empty, or listed in `missing`."""
        if not isinstance(cell, str):
            return cell is None or (type(cell) in (int, float) and cell in self.numbers)
        text = tidy(cell)
        return not text or text in self._texts or (bool(self.numbers) and any_number(text) in self.numbers)

    def hides_category(self, cell: Any) -> bool:
        return self.declares(cell) or (isinstance(cell, str) and cell.strip() in _ANYWHERE)

    def hides_value(self, cell: Any) -> bool:
        """For numbers and dates. A numeric mark is compared later, once the decimal mark is known."""
        if not isinstance(cell, str):
            return cell is None
        text = tidy(cell)
        return text in self.spellings or text.lower() in _OUTSIDE_CATEGORIES


USUAL_MARKS = Marks()


def marks_for(*lists: Iterable[str | float] | None) -> Marks:
    extra = [mark for marks in lists for mark in marks or ()]
    return Marks(extra) if extra else USUAL_MARKS
