"""The values that stand for a missing one."""

from collections.abc import Iterable
from typing import Any

from ridgeserve.tables.spelling import after_float32, any_number, to_float
from ridgeserve.tables.table import tidy

_ANYWHERE = frozenset(["", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "null", "NULL", "\\N"]) | frozenset(
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
)
# Among categories these are values in their own right: no garage, or sodium.
_OUTSIDE_CATEGORIES = frozenset(["none", "na", "n/a", "n.a.", "nan", "null", "missing", "-", "--", "–", "—", ".", ".."])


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
