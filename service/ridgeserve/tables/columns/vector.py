"""Vectors: lists of numbers, such as embeddings, or strings of bits, such as fingerprints, all of one length."""

import re
from contextlib import suppress
from typing import Any, Self

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import (
    MISSING,
    SAMPLE,
    UNFIT,
    Column,
    ColumnInfo,
    Parsed,
    RawColumn,
    StoredColumn,
    Typed,
)
from ridgeserve.tables.limits import check_shape
from ridgeserve.tables.wording import quoted

# Shorter strings of digits are codes, and shorter lists are measurements, whose size matters.
FEWEST_BITS = FEWEST_FOR_COSINE = 16
# Text that spells fewer different vectors is a category.
FEWEST_SPELT = 10
# From this length on, a cell that is not all bits is a fault in a fingerprint.
FEWEST_SURE_BITS = 32
_BITS = re.compile(rf"[01]{{{FEWEST_BITS},}}")


class StoredVector(StoredColumn, frozen=True, kw_only=True, tag="vector"):
    """With `cosine`, every vector is brought to a length of 1. `mean` fills gaps; all features share `spread`.

    Lists that came as text are `optional`, since earlier models left such a column out.
    """

    mean: tuple[float, ...]
    spread: float = 1.0
    bits: bool = False
    cosine: bool = False
    optional: bool = False


class VectorColumn(Column):
    Stored = StoredVector
    gap_rule = "The mean fills in"

    def __init__(self, stored: StoredVector) -> None:
        super().__init__(stored)
        self._vector, self._mean = stored, np.array(stored.mean)
        self.is_optional = stored.optional
        self.wanted = (
            f"a {'string of' if stored.bits else 'list of'} {len(self._mean):,} {'bits' if stored.bits else 'numbers'}"
        )

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        first = (
            cell for cell in raw.cells.take(np.arange(min(raw.table.n_rows, SAMPLE))).given() if not _is_gap(raw, cell)
        )
        if _numbers(next(first, None)) is None:
            return None
        cells = [cell for cell in raw.cells.given() if not _is_gap(raw, cell)][:SAMPLE]
        lengths = [len(vector) for cell in cells if (vector := _numbers(cell)) is not None]
        length = max(lengths, key=lengths.count, default=0)
        few = isinstance(cells[0], str) and len(raw.distinct.values) < FEWEST_SPELT
        if few or lengths.count(length) < 0.9 * len(cells):
            return None
        check_shape(raw.table.n_rows, length)
        bits = isinstance(cells[0], str) and bool(_BITS.fullmatch(cells[0].strip()))
        optional = isinstance(cells[0], str) and not bits
        column = cls(StoredVector(name=raw.name, mean=(0.0,) * length, bits=bits, optional=optional))
        parsed = column.parse(raw)
        if parsed.unfit.any():
            # Short lists of other lengths are tags, and digits among others are codes: both are no vectors.
            if isinstance(cells[0], str) and length < (FEWEST_SURE_BITS if bits else FEWEST_FOR_COSINE):
                return None
            raise column.unfit_error(raw, int(parsed.unfit.argmax()))
        return Typed("vector", column, parsed.values, features=parsed.features)

    def measured(self, typed: Typed, cosine: bool) -> Typed:
        """With what training's vectors show."""
        assert typed.features is not None
        cosine, gaps = cosine and len(self._mean) >= FEWEST_FOR_COSINE, np.isnan(typed.values)
        vectors = _of_length_one(typed.features) if cosine else typed.features
        vectors[gaps] = mean = vectors[~gaps].mean(axis=0)
        with np.errstate(over="ignore"):
            spread = float(np.sqrt(vectors.var(axis=0).mean()))
        learnt: dict[str, Any] = {"mean": tuple(mean.tolist()), "spread": spread if 0 < spread < np.inf else 1.0}
        stored = msgspec.structs.replace(self._vector, may_be_missing=bool(gaps.any()), cosine=cosine, **learnt)
        return typed._replace(column=type(self)(stored), features=vectors)

    def fitted(self, values: Floats, shares: Floats) -> Self:
        return self

    def parse(self, raw: RawColumn) -> Parsed:
        """`values` only numbers the rows, as no two vectors are compared."""
        values, vectors = np.arange(float(raw.table.n_rows)), np.zeros((raw.table.n_rows, len(self._mean)))
        for row, cell in enumerate(raw.cells.given()):
            if (vector := _numbers(cell)) is not None and len(vector) == len(self._mean):
                vectors[row] = vector
            else:
                values[row] = MISSING if _is_gap(raw, cell) else UNFIT
        vectors = _of_length_one(vectors) if self._vector.cosine else vectors
        vectors[np.isnan(values)] = self._mean
        message = f"The data lacks the column {quoted(self.name)}, so its mean fills in. Send it for better answers."
        return Parsed(values, notes=(Note("vector_absent", message),) * raw.is_absent, features=vectors)

    def unfit_error(self, raw: RawColumn, row: int) -> UnusableError:
        return UnusableError("invalid_value", f"{raw.at(row)}, which is not {self.wanted}. Correct the cell.")

    def filled(self, values: Floats, gaps: Mask) -> Floats:
        return np.where(gaps, 0.0, values)

    def expand(self, values: Floats) -> list[Floats]:
        return []

    def scaling(self, feature: Floats, shares: Floats, standardize: bool, center: bool) -> tuple[float, float]:
        return super().scaling(feature, shares, standardize, center)[0], self._vector.spread if standardize else 1.0

    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(len(self._mean))]

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "vector", self.may_be_missing, length=len(self._mean))

    def example(self) -> Any:
        if self._vector.bits:
            return "".join(np.where(self._mean > self._mean.mean(), "1", "0"))
        return [float(f"{value:.4g}") for value in self._mean]


def _is_gap(raw: RawColumn, cell: Any) -> bool:
    return (
        not cell if isinstance(cell, list) else cell == "[]" or raw.marks.hides_value(cell) or raw.marks.declares(cell)
    )


def _numbers(cell: Any) -> Floats | None:
    """From a list, from bits, or from a list as JSON or NumPy prints it."""
    if isinstance(cell, str):
        text = cell.strip()
        if _BITS.fullmatch(text):
            return np.frombuffer(text.encode(), np.uint8).astype(np.float64) - ord("0")
        cell = text[1:-1].replace(",", " ").split() if text[:1] + text[-1:] == "[]" else None
    elif not (isinstance(cell, list) and set(map(type, cell)) <= {int, float, bool}):
        return None
    with suppress(ValueError, OverflowError):
        if cell and len(cell) > 1 and np.isfinite(vector := np.array(cell, np.float64)).all():
            return vector
    return None


def _of_length_one(vectors: Floats) -> Floats:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.finfo(float).tiny)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1.0)
