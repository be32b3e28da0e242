"""Categories: one feature of integer codes, which kernels treat as one-hot."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import (
    MISSING,
    SAMPLE,
    Column,
    ColumnInfo,
    Parsed,
    QuickReader,
    RawColumn,
    StoredColumn,
    Typed,
)
from ridgeserve.tables.columns.ngrams import StoredWeights, TextScorer
from ridgeserve.tables.columns.number import are_long_codes, parse_numbers
from ridgeserve.tables.columns.spelling import Marks, after_float32, any_number, is_single_value, level_name, likeness
from ridgeserve.tables.table import Table, folded
from ridgeserve.tables.wording import listed, quoted

UNSEEN = -1.0
_LEVELS_SHOWN = 20


class StoredCategory(StoredColumn, frozen=True, kw_only=True, tag="category"):
    """If training had gaps, the code after the last level stands for them.

    With `words`, the levels' names are read as text too. `scores` then has those of each code, as training saw them.
    """

    levels: tuple[str, ...]
    commonest: Annotated[int, msgspec.Meta(ge=0)] = 0
    words: StoredWeights | msgspec.UnsetType = msgspec.UNSET
    scores: tuple[tuple[float, ...], ...] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if len(set(self.levels)) < len(self.levels) or self.commonest >= len(self.levels) + self.may_be_missing:
            raise ValueError("levels must be distinct, and include the commonest")
        if self.words and [*map(len, self.scores or ())] != [len(self.words.intercepts)] * (len(self.levels) + 1):
            raise ValueError("`scores` needs those of each level, and those of a gap")


class CategoryColumn(Column):
    Stored = StoredCategory
    wanted = "a category"
    gap_rule = "That counts as a category"

    def __init__(self, stored: StoredCategory) -> None:
        super().__init__(stored)
        self._levels, self._commonest = stored.levels, stored.commonest
        self._codes = {level: float(code) for code, level in enumerate(stored.levels)}
        self.scorer, self._scores = TextScorer(stored.words) if stored.words else None, np.array(stored.scores or ())

    @classmethod
    def declared(cls, raw: RawColumn) -> Typed | None:
        if is_declared_text(raw.table, raw.name):
            return cls._read(raw)._replace(kind="text")
        return cls._read(raw) if is_declared_category(raw.table, raw.name) else None

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed:
        typed = cls._read(raw)._replace(notes=_mixed_notes(raw))
        counts = np.bincount(typed.values[~np.isnan(typed.values)].astype(np.intp))
        return typed._replace(kind="text") if _is_free_text(typed.column.level_names()[:-1], counts) else typed

    @classmethod
    def _read(cls, raw: RawColumn) -> Typed:
        cells = (cell for cell in raw.distinct.values if is_single_value(cell) and not raw.marks.hides_category(cell))
        levels = tuple(sorted(set(map(level_name, cells))))
        column = cls(StoredCategory(name=raw.name, may_be_missing=True, levels=levels))
        return Typed("category", column, raw.require(column.parse(raw), cls.wanted))

    def fitted(self, values: Floats, shares: Floats) -> Self:
        seen = ~np.isnan(values)
        commonest = int(np.bincount(values[seen].astype(np.intp), shares[seen], minlength=1).argmax())
        stored: Any = msgspec.structs.replace(self.stored, may_be_missing=not seen.all(), commonest=commonest)
        return type(self)(stored)

    def parse(self, raw: RawColumn) -> Parsed:
        cells = raw.distinct.values
        codes = [MISSING if raw.marks.hides_category(cell) else self._code_of(cell) for cell in cells]
        values, scores = raw.spread(codes), None
        if self.scorer:
            by_cell = [self._scores_of(cell, code) for cell, code in zip(cells, codes, strict=True)]
            scores = np.reshape(by_cell, (len(cells), self._scores.shape[1]))[raw.distinct.codes]
        if not (unseen := values == UNSEEN).any():
            return Parsed(values, features=scores)
        strangers = [cell for cell, code in zip(cells, codes, strict=True) if code == UNSEEN]
        message = (
            f"Column {quoted(raw.name)} has values that training never saw: {listed(strangers, 5)}. "
            f"They count as different from every known category{', but their words count' if self.scorer else ''}."
        )
        note = Note("unseen_category", message, raw.table.positions[unseen].tolist())
        return Parsed(values, notes=(note,), features=scores)

    def _scores_of(self, cell: Any, code: float | None) -> Floats:
        if self.scorer and code == UNSEEN:
            return self.scorer(level_name(cell))
        gap = -1 if self.may_be_missing else self._commonest
        return self._scores[int(code) if code is not None and code >= 0 else gap]

    def _code_of(self, cell: Any) -> float | None:
        """The level's own code, or else that of the only level like it."""
        if not is_single_value(cell):
            return None
        code = self._codes.get(level := level_name(cell))
        return self._codes_by_likeness.get(likeness(level), UNSEEN) if code is None else code

    @cached_property
    def _codes_by_likeness(self) -> dict[str | float, float]:
        codes: dict[str | float, float] = {}
        for level, code in self._codes.items():
            alike = likeness(level)
            for key in {alike, alike if isinstance(alike, str) else likeness(level_name(after_float32(alike)))}:
                codes[key] = UNSEEN if key in codes else code
        return codes

    def quick_reader(self, marks: Marks) -> QuickReader:
        def read(cell: Any) -> Sequence[float] | None:
            if type(cell) is int and cell.bit_length() < 1000:
                cell = str(cell)
            code = self._codes.get(cell) if type(cell) is str else None
            return None if code is None else (code, *self._scores[int(code)]) if self.scorer else (code,)

        return read

    def filled(self, values: Floats, gaps: Mask) -> Floats:
        return np.where(gaps, self._commonest, values)

    def training_notes(self, table: Table, values: Floats) -> list[Note]:
        first_of: dict[str | float, str] = {}
        for level in self._levels:
            if (first := first_of.setdefault(likeness(level), level)) != level:
                message = (
                    f"Column {quoted(self.name)} has both {quoted(first)} and {quoted(level)}, which count as "
                    "different categories. If they are one, write them alike."
                )
                return [Note("similar_categories", message)]
        return []

    def feature_names(self) -> list[str]:
        return [self.name, *(self.scorer.feature_names(self.name) if self.scorer else ())]

    def level_names(self) -> list[str]:
        return [*self._levels, *(["(missing)"] if self.may_be_missing else [])]

    def expand(self, values: Floats) -> list[Floats]:
        return [np.where(np.isnan(values), len(self._levels), values) if self.may_be_missing else values]

    def describe(self) -> ColumnInfo:
        shown = list(self._levels[:_LEVELS_SHOWN])
        return ColumnInfo(self.name, "category", self.may_be_missing, levels=shown, level_count=len(self._levels))

    def example(self) -> Any:
        return self._levels[self._commonest] if self._commonest < len(self._levels) else None


def is_declared_category(table: Table, name: str) -> bool:
    declared = table.categorical
    return any(folded(other) == folded(name) and table.find(other, "categorical") == name for other in declared)


def is_declared_text(table: Table, name: str) -> bool:
    return any(folded(other) == folded(name) and table.find(other, "text") == name for other in table.text)


def _is_free_text(levels: list[str], counts: Indices) -> bool:
    """Values that hardly repeat teach nothing about a new row. Wordy ones show that sooner."""
    if len(levels) < 3:
        return False
    words = np.mean([len(level.split()) for level in levels[:: len(levels) // SAMPLE + 1]])
    rows = counts.sum()
    if rows < 20:
        return bool(len(levels) == rows and words >= 4)
    # The share of rows whose level occurs once estimates that of new rows with an unseen one (Good and Turing).
    return bool((counts == 1).sum() > rows / 2 if words >= 2 else len(levels) > 0.9 * rows)


def _mixed_notes(raw: RawColumn) -> tuple[Note, ...]:
    if len(raw.distinct.values) > SAMPLE and all(any_number(text) is None for text in raw.texts):
        return ()
    numbers = parse_numbers(raw)
    good, bad = int(np.isfinite(numbers.values).sum()), int(numbers.unfit.sum())
    if good < bad / 10 or not good:
        return ()
    if not bad and are_long_codes(raw, numbers.values):
        message = f"Column {quoted(raw.name)} holds long strings of digits, which were read as codes, not as numbers."
        return (Note("long_codes", message),)
    message = (
        f"Column {quoted(raw.name)} mixes numbers ({good:,}) with text ({bad:,}), so it was not read as numbers. "
        "If the text marks gaps, list it in `missing`."
    )
    return (Note("mixed_column", message),)
