"""Turns tables into feature matrices, with the column types and scales learnt in training."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.faults import cell_error, filled_note, skipped_note, unseen_note
from ridgeserve.tables.features import UNSEEN, CategoryColumn, Column, ColumnInfo, DateColumn, NumberColumn
from ridgeserve.tables.marks import Marks, marks_for
from ridgeserve.tables.matching import match_columns, refuse_split_decimals
from ridgeserve.tables.shortcuts import FEW_ROWS, read_rows, shortcut_for
from ridgeserve.tables.table import Table

_BLOCK_CELLS = 2**16


class Encoded(NamedTuple):
    """`kept` lists the table's rows that are in `matrix`; None means all."""

    matrix: Floats
    kept: Indices | None
    notes: list[Note]


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An encoder as it is saved. `layouts` are the training table's columns, without and with its targets."""

    columns: tuple[Column, ...]
    center: tuple[float, ...]
    scale: tuple[float, ...]
    missing: tuple[str | float, ...] = ()
    layouts: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        names = {column.name for column in self.columns}
        if not names or len(names) < len(self.columns):
            raise ValueError("there must be columns, each with its own name")
        coded = [isinstance(column, CategoryColumn) for column in self.columns for _ in column.feature_names()]
        if not len(coded) == len(self.center) == len(self.scale):
            raise ValueError(f"center and scale must each have {len(coded)} values")
        for is_code, center, scale in zip(coded, self.center, self.scale, strict=True):
            if not (math.isfinite(center) and 0 < scale < math.inf) or (is_code and (center, scale) != (0, 1)):
                raise ValueError("center must be finite and scale positive; 0 and 1 for a category")
        if not all(names.issubset(layout) for layout in self.layouts):
            raise ValueError("each layout must hold every column")


class Encoder:
    """matrix = (features - center) / scale. A category is one unscaled feature of integer codes."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        columns = recipe.columns
        self.names = tuple(column.name for column in columns)
        self.feature_names = tuple(name for column in columns for name in column.feature_names())
        self.sources = tuple(index for index, column in enumerate(columns) for _ in column.feature_names())
        self.levels = tuple(len(self.level_names(feature)) for feature in range(len(self.sources)))
        self.trend_features = tuple(
            self.sources.index(index) for index, column in enumerate(columns) if isinstance(column, DateColumn)
        )
        self.center, self.scale = np.array(recipe.center), np.array(recipe.scale)
        self.center.flags.writeable = self.scale.flags.writeable = False

        self._marks = marks_for(recipe.missing)
        self._only_numbers = not recipe.missing and all(
            isinstance(column, NumberColumn) and not column.may_be_missing for column in columns
        )
        shortcuts = [shortcut_for(column, self._marks) for column in columns]
        self._by_name = list(zip(self.names, shortcuts, strict=True))
        self._by_position = list(enumerate(shortcuts))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder.from_plain, (self.to_plain(),)

    @classmethod
    def identity(cls, width: int) -> "Encoder":
        """Takes the numbers x0, x1, … as they are."""
        columns = tuple(NumberColumn(name=f"x{index}") for index in range(width))
        return cls(Recipe(columns, (0.0,) * width, (1.0,) * width))

    @classmethod
    def from_plain(cls, plain: Any) -> "Encoder":
        try:
            return cls(msgspec.convert(plain, Recipe))
        except msgspec.ValidationError as error:
            raise UnusableError(
                "invalid_model", f"The model's encoder is not valid: {str(error)[:300]}. Export the model again."
            ) from None

    def to_plain(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self._recipe))

    def level_names(self, feature: int) -> list[str]:
        column = self._recipe.columns[self.sources[feature]]
        return column.level_names() if isinstance(column, CategoryColumn) else []

    def describe(self) -> list[ColumnInfo]:
        return [column.describe() for column in self._recipe.columns]

    def example(self) -> dict[str, Any]:
        return {column.name: column.example() for column in self._recipe.columns}

    def with_training_names(self, table: Table) -> Table:
        """A file with no header, given the training file's names if it has as many columns, targets included."""
        layout = self._recipe.layouts[-1] if self._recipe.layouts else ()
        if table.origin.named or table.origin.typed or len(layout) != table.width:
            return table
        return table.renamed(dict(zip(layout, table.names, strict=True)))

    def stored_cells(self, table: Table) -> list[Floats | list[Any]]:
        """For each column used, its numbers (NaN where missing) or else its cells as given."""
        marks = self._marks_with(table)
        return [
            column.parse(table, name, marks).values if isinstance(column, NumberColumn) else table.cells(name)
            for column, name in zip(self._recipe.columns, self._match(table), strict=True)
        ]

    def encode(self, table: Table, *, skip: bool = False) -> Encoded:
        """A row that cannot be used is an error, or with `skip` is left out."""
        if table.n_rows == 0 and table.origin.typed:
            return Encoded(np.empty((0, len(self.sources))), None, [])
        features = self._ordinary_features(table)
        if features is not None:
            matrix = _scaled(features, self.center, self.scale)
            if matrix is not None:
                return Encoded(matrix, None, [])
        return self._encode_columns(table, skip)

    def _ordinary_features(self, table: Table) -> Floats | None:
        """The unscaled features, if nothing in the table calls for a closer look."""
        named = table.origin.named
        if table.options.missing or table.options.date_format or not (named or table.width == len(self.names)):
            return None
        if table.matrix is not None and self._only_numbers:
            return table.matrix
        if table.rows is None or table.n_rows > FEW_ROWS:
            return None
        values = read_rows(table.rows, self._by_name if named else self._by_position)
        return None if values is None else np.array(values, dtype=np.float64).reshape(table.n_rows, -1)

    def _encode_columns(self, table: Table, skip: bool) -> Encoded:
        columns, names, marks = self._recipe.columns, self._match(table), self._marks_with(table)
        if not table.origin.named:
            # Messages then use the names that the model lists.
            table, names = table.renamed(dict(zip(self.names, names, strict=True))), self.names
        parsed = [column.parse(table, name, marks) for column, name in zip(columns, names, strict=True)]
        values = [read.values for read in parsed]
        gaps = {at: gap for at, read in enumerate(values) if (gap := np.isnan(read)).any()}
        # A row that lacks every value is not filled in.
        empty = np.logical_and.reduce(list(gaps.values())) if len(gaps) == len(columns) else np.False_
        gaps = {at: gap & ~empty for at, gap in gaps.items() if not columns[at].may_be_missing}
        for at, gap in gaps.items():
            values[at] = np.where(gap, columns[at].filler(), values[at])
        with np.errstate(invalid="ignore"):
            features = [part for column, read in zip(columns, values, strict=True) for part in column.expand(read)]
        matrix = self.assemble(features)
        usable = np.asarray(np.isfinite(matrix).all(axis=1))
        notes = [note for read in parsed for note in read.notes]
        notes += [filled_note(table, names[at], gap & usable) for at, gap in gaps.items() if (gap & usable).any()]
        notes += [
            unseen_note(table, name, unseen)
            for column, name, read in zip(columns, names, values, strict=True)
            if isinstance(column, CategoryColumn) and (unseen := (read == UNSEEN) & usable).any()
        ]
        if usable.all():
            return Encoded(matrix, None, notes)
        row = int(usable.argmin())
        source = self.sources[int(np.isfinite(matrix[row]).argmin())]
        error = cell_error(table, names[source], row, columns[source], values[source])
        if not skip:
            raise error
        return Encoded(matrix[usable], np.flatnonzero(usable), [skipped_note(table, ~usable, error), *notes])

    @np.errstate(over="ignore")
    def assemble(self, features: Sequence[Floats]) -> Floats:
        """Scales features into a matrix, in blocks that stay in the cache while they are transposed."""
        matrix = np.empty((len(features[0]), len(features)))
        step = max(256, _BLOCK_CELLS // len(features))
        for start in range(0, len(matrix), step):
            block = matrix[start : start + step]
            np.subtract(np.array([feature[start : start + step] for feature in features]).T, self.center, out=block)
            block /= self.scale
        return matrix

    def _match(self, table: Table) -> Sequence[str]:
        first = self._recipe.columns[0]
        if len(self.names) == 1 and isinstance(first, NumberColumn) and first.decimal == ",":
            refuse_split_decimals(table, first.name)
        return match_columns(table, self.names, self._recipe.layouts)

    def _marks_with(self, table: Table) -> Marks:
        return marks_for(self._recipe.missing, table.options.missing) if table.options.missing else self._marks


@np.errstate(over="ignore", invalid="ignore")
def _scaled(features: Floats, center: Floats, scale: Floats) -> Floats | None:
    """None if a value may not be finite: the sum of squares is the quickest test of them all."""
    matrix = np.subtract(features, center, order="C")
    matrix /= scale
    return matrix if math.isfinite(np.vdot(matrix, matrix)) else None
