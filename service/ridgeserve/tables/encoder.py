"""Turns tables into feature matrices, with the column types and scales learnt in training."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar, Union

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns import TYPES
from ridgeserve.tables.columns.base import UNFIT, ColumnInfo, Parsed, QuickReader, RawColumn, StoredColumn
from ridgeserve.tables.columns.number import StoredNumber
from ridgeserve.tables.columns.spelling import marks_for
from ridgeserve.tables.columns.vector import VectorColumn
from ridgeserve.tables.faults import MOST_CAUSES, cell_error, filled_note, joined, skipped_note
from ridgeserve.tables.table import Table, folded, match_columns

# Up to this many JSON rows are read cell by cell.
FEW_ROWS = 16
_TYPE_OF = {kind.Stored: kind for kind in reversed(TYPES)}
_BLOCK_CELLS = 2**16

AnyColumn = TypeVar("AnyColumn", bound=StoredColumn)


class Encoded(NamedTuple):
    """`kept` lists the table's rows that are in `matrix`; None means all."""

    matrix: Floats
    kept: Indices | None
    notes: list[Note]


class StoredEncoder(msgspec.Struct, Generic[AnyColumn], frozen=True, forbid_unknown_fields=True):
    """An encoder in artifacts and exports. `layouts` are the training table's columns, without and with its targets."""

    columns: tuple[AnyColumn, ...]
    center: tuple[float, ...]
    scale: tuple[float, ...]
    missing: tuple[str | float, ...] = ()
    layouts: tuple[tuple[str, ...], ...] = ()


_STORED_FORM: Any = StoredEncoder[Union[*_TYPE_OF]]  # type: ignore[valid-type]


class Encoder:
    """matrix = (features - center) / scale. A category is one unscaled feature of integer codes."""

    def __init__(self, stored: StoredEncoder[Any]) -> None:
        self._stored, self._layouts = stored, stored.layouts
        self.columns = columns = [_TYPE_OF[type(column)](column) for column in stored.columns]
        self.names = tuple(column.name for column in columns)
        self.feature_names = tuple(name for column in columns for name in column.feature_names())
        self.sources = tuple(index for index, column in enumerate(columns) for _ in column.feature_names())
        self.levels = tuple(len(self.level_names(feature)) for feature in range(len(self.sources)))
        self.trend_features = tuple(self.sources.index(at) for at, column in enumerate(columns) if column.is_trend)
        self.vectors = tuple(self.features_of(at) for at, own in enumerate(columns) if isinstance(own, VectorColumn))
        self.center, self.scale = np.array(stored.center), np.array(stored.scale)
        self.center.flags.writeable = self.scale.flags.writeable = False
        self._check()

        self._marks = marks_for(stored.missing)
        self._only_numbers = not stored.missing and all(column.is_plain for column in columns)
        readers = [column.quick_reader(self._marks) for column in columns]
        self._by_name = list(zip(self.names, readers, strict=True))
        self._by_position = list(enumerate(readers))

    def _check(self) -> None:
        names = set(self.names)
        if not names or len(names) < len(self.names):
            raise ValueError("there must be columns, each with its own name")
        if not len(self.levels) == len(self.center) == len(self.scale):
            raise ValueError(f"center and scale must each have {len(self.levels)} values")
        for levels, center, scale in zip(self.levels, self.center, self.scale, strict=True):
            if not (math.isfinite(center) and 0 < scale < math.inf) or (levels and (center, scale) != (0, 1)):
                raise ValueError("center must be finite and scale positive; 0 and 1 for a category")
        if not all(names.issubset(layout) for layout in self._layouts):
            raise ValueError("each layout must hold every column")

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder.from_plain, (self.to_plain(),)

    @classmethod
    def identity(cls, width: int) -> "Encoder":
        """Takes the numbers x0, x1, … as they are."""
        columns = tuple(StoredNumber(name=f"x{index}") for index in range(width))
        return cls(StoredEncoder(columns, (0.0,) * width, (1.0,) * width))

    @classmethod
    def from_plain(cls, plain: Any) -> "Encoder":
        try:
            return cls(msgspec.convert(plain, _STORED_FORM))
        except (msgspec.ValidationError, ValueError) as error:
            raise UnusableError(
                "invalid_model", f"The model's encoder is not valid: {str(error)[:300]}. Export the model again."
            ) from None

    def to_plain(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self._stored))

    def features_of(self, column: int) -> range:
        return range(bisect_left(self.sources, column), bisect_right(self.sources, column))

    def level_names(self, feature: int) -> list[str]:
        is_first = not feature or self.sources[feature - 1] != self.sources[feature]
        return self.columns[self.sources[feature]].level_names() if is_first else []

    def describe(self) -> list[ColumnInfo]:
        return [column.describe() for column in self.columns]

    def example(self) -> dict[str, Any]:
        return {column.name: column.example() for column in self.columns}

    def knows(self, name: str) -> bool:
        """Whether the training table had a column of this name, used or not."""
        return folded(name) in self._known

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(map(folded, chain(self.names, *self._layouts)))

    def with_training_names(self, table: Table) -> Table:
        """A file with no header, given the training file's names if it has as many columns, targets included."""
        layout = self._layouts[-1] if self._layouts else ()
        if table.origin.named or table.origin.typed or len(layout) != table.width:
            return table
        return table.renamed(dict(zip(layout, table.names, strict=True)))

    def stored_cells(self, table: Table) -> list[Floats | list[Any]]:
        """For each column used, its numbers (NaN where missing) or else its cells as given."""
        return [column.recorded(raw) for column, raw in zip(self.columns, self.raw_columns(table), strict=True)]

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
        if table.options.missing or table.options.date_format or table.origin.faults:
            return None
        if not (named or table.width == len(self.names)):
            return None
        if table.matrix is not None and self._only_numbers:
            return table.matrix
        if table.rows is None or table.n_rows > FEW_ROWS:
            return None
        values = _read_rows(table.rows, self._by_name if named else self._by_position)
        return None if values is None else np.array(values, dtype=np.float64).reshape(table.n_rows, -1)

    def _encode_columns(self, table: Table, skip: bool) -> Encoded:
        columns, raws = self.columns, self.raw_columns(table, skip)
        parsed = self._parse(raws)
        values = [
            read.values if raw.in_doubt is None else np.where(raw.in_doubt, UNFIT, read.values)
            for read, raw in zip(parsed, raws, strict=True)
        ]
        gaps = {at: gap for at, read in enumerate(values) if (gap := np.isnan(read)).any()}
        # A row that lacks every value is not filled in.
        empty = np.logical_and.reduce(list(gaps.values())) if len(gaps) == len(columns) else np.False_
        gaps = {at: gap & ~empty for at, gap in gaps.items() if not columns[at].may_be_missing}
        for at, gap in gaps.items():
            values[at] = columns[at].filled(values[at], gap)
        with np.errstate(invalid="ignore"):
            features = [
                part
                for column, own, read in zip(columns, values, parsed, strict=True)
                for part in column.all_features(own, read.features)
            ]
        matrix = self.assemble(features)
        usable = np.asarray(np.isfinite(matrix).all(axis=1))
        faults = table.faults
        usable[list(faults)] = False
        notes = [note for read in parsed for note in read.notes]
        notes += [filled_note(table, raws[at].name, gap & usable) for at, gap in gaps.items() if (gap & usable).any()]
        if usable.all():
            return Encoded(matrix, None, notes)
        unfit = ~np.isfinite(matrix) & ~np.isin(np.arange(len(matrix)), list(faults))[:, None]
        causes = [cell_error(raws[at], row, columns[at], values[at]) for row, at in self._causes(unfit, values, skip)]
        causes[:0] = list(faults.values())[: MOST_CAUSES // 3]
        if not skip:
            raise joined(causes)
        return Encoded(matrix[usable], np.flatnonzero(usable), [skipped_note(table, ~usable, *causes), *notes])

    def _parse(self, raws: Sequence[RawColumn]) -> list[Parsed]:
        parsed, errors = [], []
        for column, raw in zip(self.columns, raws, strict=True):
            try:
                parsed.append(column.parse(raw))
            except UnusableError as error:
                errors.append(error)
        if errors:
            raise joined(errors)
        return parsed

    def _causes(self, unfit: Mask, values: Sequence[Floats], skip: bool) -> list[tuple[int, int]]:
        """Rows and columns to tell of: each column's first bad cell, and with `skip` those of the first bad rows."""
        cells = {(int(unfit[:, at].argmax()), self.sources[at]) for at in np.flatnonzero(unfit.any(axis=0))}
        for row in np.flatnonzero(unfit.any(axis=1))[: MOST_CAUSES // 3].tolist() if skip else ():
            cells.add((row, self.sources[int(unfit[row].argmax())]))
        # A row that lacks every value is one fault.
        return sorted(
            (row, at) for row, at in cells if not np.isnan(values[at][row]) or at == self.sources[unfit[row].argmax()]
        )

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

    def raw_columns(self, table: Table, skip: bool = False) -> list[RawColumn]:
        if len(self.names) == 1:
            self.columns[0].check_alone(table)
        absent = self._absent(table)
        sent = tuple(name for name in self.names if name not in absent)
        names = dict(zip(sent, match_columns(table, sent, self._layouts), strict=True))
        if not table.origin.named:
            # Messages then use the names that the model lists.
            table, names = table.renamed(names), {}
        for name in absent:
            table = table.with_column(name, [None] * table.n_rows)
        marks = marks_for(self._marks.extra, table.options.missing) if table.options.missing else self._marks
        raws = [RawColumn(table, names.get(name, name), marks, skip=skip) for name in self.names]
        for raw in raws:
            raw.is_absent = raw.name in absent
        return raws

    def _absent(self, table: Table) -> set[str]:
        """The optional columns that the table lacks, unless it lacks all the others too."""
        optional = {column.name for column in self.columns if column.is_optional}
        if optional and table.origin.named:
            present = set(map(folded, table.names))
            optional = {name for name in optional if folded(name) not in present}
        elif table.width + len(optional) != len(self.names):
            return set()
        return optional if len(optional) < len(self.names) else set()


@np.errstate(over="ignore", invalid="ignore")
def _scaled(features: Floats, center: Floats, scale: Floats) -> Floats | None:
    """None if a value may not be finite: the sum of squares is the quickest test of them all."""
    matrix = np.subtract(features, center, order="C")
    matrix /= scale
    return matrix if math.isfinite(np.vdot(matrix, matrix)) else None


def _read_rows(rows: list[Any], readers: Sequence[tuple[Any, QuickReader]]) -> list[float] | None:
    """The features of every row, end to end. Each reader comes with its key or index in a row."""
    values: list[float] = []
    try:
        for row in rows:
            for key, read in readers:
                features = read(row[key])
                if features is None:
                    return None
                values += features
    except KeyError:
        return None
    return values
