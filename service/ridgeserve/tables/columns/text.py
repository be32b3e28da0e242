"""Free text. Its features are the scores that its n-grams give, one for each output of the model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import (
    MISSING,
    Column,
    ColumnInfo,
    Parsed,
    QuickReader,
    RawColumn,
    StoredColumn,
    Typed,
)
from ridgeserve.tables.columns.ngrams import StoredWeights, TextScorer
from ridgeserve.tables.columns.spelling import Marks, is_single_value, level_name
from ridgeserve.tables.wording import quoted


class StoredText(StoredColumn, frozen=True, kw_only=True, tag="text"):
    """A column that was only detected as text is `optional`, since earlier models did without it."""

    words: StoredWeights
    optional: bool


class TextColumn(Column):
    Stored = StoredText
    wanted = "text"
    gap_rule = "That counts as no words"

    def __init__(self, stored: StoredText) -> None:
        super().__init__(stored)
        self.scorer: TextScorer = TextScorer(stored.words)
        self.is_optional = stored.optional

    @classmethod
    def recognise(cls, raw: RawColumn) -> Typed | None:
        """Text is first read as a category. It becomes this once its words have been weighed against the target."""
        return None

    def fitted(self, values: Floats, shares: Floats) -> Self:
        return self

    def parse(self, raw: RawColumn) -> Parsed:
        cells: list[Any] = [None if raw.marks.hides_category(cell) else cell for cell in raw.distinct.values]
        values = raw.spread([MISSING if cell is None else 0.0 if is_single_value(cell) else None for cell in cells])
        scores = np.array([self.scorer(level_name(cell) if is_single_value(cell) else "") for cell in cells])
        scores = scores.reshape(len(cells), len(self.scorer.intercepts))[raw.distinct.codes]
        message = (
            f"The data lacks the text column {quoted(self.name)}, so it counts as empty. Send it for better answers."
        )
        return Parsed(values, notes=(Note("text_absent", message),) * raw.is_absent, features=scores)

    def quick_reader(self, marks: Marks) -> QuickReader:
        def read(cell: Any) -> Sequence[float] | None:
            return self.scorer(cell).tolist() if type(cell) is str and not marks.hides_category(cell) else None

        return read

    def filled(self, values: Floats, gaps: Mask) -> Floats:
        return np.where(gaps, 0.0, values)

    def expand(self, values: Floats) -> list[Floats]:
        return []

    def feature_names(self) -> list[str]:
        return self.scorer.feature_names(self.name)

    def describe(self) -> ColumnInfo:
        return ColumnInfo(self.name, "text", self.may_be_missing)

    def example(self) -> Any:
        """Not a training row's, which a key that may only predict must not see."""
        return "some words"
