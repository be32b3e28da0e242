"""What every type of column does: recognise its cells, read them, and turn them into features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Distinct
from ridgeserve.tables.columns.ngrams import TextScorer
from ridgeserve.tables.columns.spelling import Marks, is_infinite, marks_for
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import quoted

MISSING = math.nan
UNFIT = math.inf
SAMPLE = 200
_EXAMPLE_ROWS = 1000

Kind = Literal["number", "boolean", "category", "date", "time", "text", "vector"]
# Gives one JSON cell's features, or None if the cell calls for a closer look.
QuickReader = Callable[[Any], Sequence[float] | None]


class ColumnInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """A column that a model needs. `min` and `max` are those of training, and `levels` the first 20."""

    name: str
    type: Kind
    may_be_missing: bool
    min: float | str | None = None
    max: float | str | None = None
    unit: str | None = None
    levels: list[str] | None = None
    level_count: int | None = None
    length: int | None = None


class Parsed(NamedTuple):
    """`values` is NaN where a cell is missing, and infinite where it does not fit the type."""

    values: Floats
    # How the column was written: its decimal mark, or its order of day and month.
    style: str | None = None
    notes: tuple[Note, ...] = ()
    # rows × the features that do not follow from `values`, and come after those that do.
    features: Floats | None = None

    @property
    def unfit(self) -> Mask:
        return np.isinf(self.values)


class Typed(NamedTuple):
    """A training column, read. `column` knows how it is spelt, and is yet to be fitted."""

    kind: Kind
    column: "Column"
    values: Floats
    notes: tuple[Note, ...] = ()
    features: Floats | None = None


class RawColumn:
    """One column of a table before it has a type, with the marks that stand for its gaps.

    With `skip`, cells that can be read in two ways are listed in `in_doubt`, and do not fail the column.
    """

    def __init__(self, table: Table, name: str, marks: Marks | None = None, *, skip: bool = False) -> None:
        self.table, self.name, self.cells = table, name, table.column(name)
        self.marks = marks or marks_for(table.options.missing)
        self.in_doubt: Mask | None = None
        self._skip, self.is_absent = skip, False

    def doubt(self, rows: Mask, error_for: Callable[[int], UnusableError]) -> None:
        if not self._skip:
            raise error_for(int(rows.argmax()))
        self.in_doubt, self._doubt_error = rows, error_for

    @property
    def distinct(self) -> Distinct:
        return self.cells.distinct

    @cached_property
    def sample(self) -> list[Any]:
        """Some of the distinct values, evenly spaced, to rule a type out cheaply."""
        cells = self.distinct.values
        return [cell for cell in cells[:: len(cells) // SAMPLE + 1] if not self.marks.hides_value(cell)]

    @cached_property
    def texts(self) -> list[str]:
        return [cell.strip() for cell in self.sample if isinstance(cell, str)]

    def spread(self, values: Sequence[float | None]) -> Floats:
        """One result for each distinct value, None if it does not fit, as one for each row."""
        return np.array([UNFIT if value is None else value for value in values], dtype=np.float64)[self.distinct.codes]

    def at(self, row: int) -> str:
        """The start of a message about a cell."""
        return f"Column {quoted(self.name)} has {quoted(self.cells.at(row))} in {self.table.place(row)}"

    def unfit_error(self, row: int, wanted: str, remedy: str = "Correct the cell.") -> UnusableError:
        if self.in_doubt is not None and self.in_doubt[row]:
            return self._doubt_error(row)
        cell, start = self.cells.at(row), self.at(row)
        if is_infinite(cell):
            message = f"{start}, which is infinite or too large for a 64-bit number. Correct the cell."
            return UnusableError("not_finite", message)
        if isinstance(cell, list | dict):
            return UnusableError("nested_value", f"{start}, where a single value belongs. Give each value a column.")
        return UnusableError("invalid_value", f"{start}, which is not {wanted}. {remedy}")

    def require(self, parsed: Parsed, wanted: str, remedy: str = "Correct the cell.") -> Floats:
        if (unfit := parsed.unfit).any():
            raise self.unfit_error(int(unfit.argmax()), wanted, remedy)
        return parsed.values


class StoredColumn(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    """A column in artifacts and exports. No field or tag may be renamed, and a new field must default to UNSET."""

    name: str
    may_be_missing: bool = False


class Column(ABC):
    """What a model knows of a column. It is made from its stored form, and never changes."""

    Stored: ClassVar[type[StoredColumn]]
    # What a cell must be, and what becomes of a gap, for messages.
    wanted: str
    gap_rule: ClassVar[str] = "The median fills in, with a flag"
    # Whether the first feature grows steadily with time, and whether the only feature is the cell itself.
    is_trend = False
    is_plain = False
    # Whether a request may leave the column out, and what turns its words into features.
    is_optional = False
    scorer: TextScorer | None = None

    def __init__(self, stored: StoredColumn) -> None:
        self.stored, self.name, self.may_be_missing = stored, stored.name, stored.may_be_missing

    @classmethod
    def declared(cls, raw: RawColumn) -> Typed | None:
        """The column, if a setting gives it this type."""
        return None

    @classmethod
    @abstractmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        """The column, if its cells are of this type. A few that are not are an error."""

    @abstractmethod
    def fitted(self, values: Floats, shares: Floats) -> Self:
        """With what training's values show. `shares` are weights that sum to 1."""

    @abstractmethod
    def parse(self, raw: RawColumn) -> Parsed: ...

    @abstractmethod
    def filled(self, values: Floats, gaps: Mask) -> Floats:
        """With a typical value in these gaps, for a column that had none in training."""

    @abstractmethod
    def expand(self, values: Floats) -> list[Floats]:
        """The features, unscaled. They are not finite where the value is not."""

    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @abstractmethod
    def describe(self) -> ColumnInfo: ...

    @abstractmethod
    def example(self) -> Any: ...

    def all_features(self, values: Floats, further: Floats | None) -> list[Floats]:
        """`further` are those that parsing gave. They too are not finite where the value is of no use."""
        if further is None:
            return self.expand(values)
        return [*self.expand(values), *(further.T + np.where(np.isnan(values) & self.may_be_missing, 0.0, values * 0))]

    def unfit_error(self, raw: RawColumn, row: int) -> UnusableError:
        return raw.unfit_error(row, self.wanted)

    def level_names(self) -> list[str]:
        """What the first feature's values stand for, if they are codes."""
        return []

    def scaling(self, feature: Floats, shares: Floats, standardize: bool, center: bool) -> tuple[float, float]:
        mean, deviation = mean_and_deviation(feature, shares) if standardize else (0.0, 1.0)
        return mean if center else 0.0, deviation or 1.0

    def training_notes(self, table: Table, values: Floats) -> list[Note]:
        return []

    def quick_reader(self, marks: Marks) -> QuickReader:
        """For a few rows, where working on whole columns costs more than it saves."""
        return lambda cell: None

    def recorded(self, raw: RawColumn) -> Floats | list[Any]:
        """The cells as a model keeps them for its explanations."""
        return raw.cells.given()

    def check_alone(self, table: Table) -> None:  # noqa: B027
        """Refuses a table that is in doubt because this is the model's only column."""


class StoredMeasure(StoredColumn, frozen=True, kw_only=True):
    median: float = 0.0
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if not all(math.isfinite(value or 0) for value in (self.median, self.low, self.high)):
            raise ValueError("median, low and high must be finite")


class MeasuredColumn(Column):
    """A column read as numbers. The median fills its gaps, and a flag marks them."""

    def __init__(self, stored: StoredMeasure) -> None:
        super().__init__(stored)
        self.median, self.low, self.high = stored.median, stored.low, stored.high
        self._no_gap = (0.0,) if stored.may_be_missing else ()

    def fitted(self, values: Floats, shares: Floats) -> Self:
        missing = np.isnan(values)
        gaps = bool(missing.any())
        seen = values[~missing] if gaps else values
        # With no gaps in sight the median is rarely used, and is not worth sorting a long column for.
        rows = slice(None, None, 1 if gaps else len(values) // _EXAMPLE_ROWS + 1)
        median = _weighted_median(values[rows], shares[rows])
        learnt = {"low": float(seen.min()), "high": float(seen.max()), **self._learn(seen)} if len(seen) else {}
        stored: Any = msgspec.structs.replace(self.stored, may_be_missing=gaps, median=median, **learnt)
        return type(self)(stored)

    def filled(self, values: Floats, gaps: Mask) -> Floats:
        # An imported expansion has seen no values, and so has none to offer.
        return values if self.low is None else np.where(gaps, self.median, values)

    def expand(self, values: Floats) -> list[Floats]:
        if not self.may_be_missing:
            return self._features(values)
        missing = np.isnan(values)
        return [*self._features(np.where(missing, self.median, values)), missing.astype(np.float64)]

    def feature_names(self) -> list[str]:
        return [*self._names(), *([f"{self.name} (missing)"] if self.may_be_missing else [])]

    def _learn(self, seen: Floats) -> dict[str, Any]:
        """The type's own stored fields."""
        return {}

    def _names(self) -> list[str]:
        return [self.name]

    def _features(self, values: Floats) -> list[Floats]:
        return [values]


def mean_and_deviation(values: Floats, shares: Floats) -> tuple[float, float]:
    """`shares` are weights that sum to 1. The deviation of a constant is exactly 0."""
    # A power of two rescales exactly, and keeps the squares from overflowing or vanishing.
    exponent = math.frexp(max(-values.min(), values.max()))[1]
    work = np.ldexp(values, -exponent)
    # Measuring from one of the values keeps the digits in which timestamps differ.
    anchor = float(work[shares.argmax()])
    work -= anchor
    shift = float(shares @ work)
    work -= shift
    work *= work
    return math.ldexp(anchor + shift, exponent), math.ldexp(math.sqrt(shares @ work), exponent)


def _weighted_median(values: Floats, weights: Floats) -> float:
    """Of the values that are not NaN; 0 if there are none."""
    counted = ~np.isnan(values) & (weights > 0)
    if not counted.any():
        return 0.0
    values, weights = values[counted], weights[counted]
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    lower, upper = np.searchsorted(reached, reached[-1] / 2 * np.array([1 - 1e-10, 1 + 1e-10]))
    return float(values[order[lower]] / 2 + values[order[upper]] / 2)
