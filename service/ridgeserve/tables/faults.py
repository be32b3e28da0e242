"""What is said about cells and rows that cannot be used."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.columns.base import Column, RawColumn
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import counted, quoted

MOST_CAUSES = 30


def joined(errors: Sequence[UnusableError]) -> UnusableError:
    """One error for several, so that they can be corrected at once. A last sentence that they share comes once."""
    if len(errors) == 1:
        return errors[0]
    causes = defaultdict(list)
    for error in errors[:MOST_CAUSES]:
        cause, _, remedy = error.message.rpartition(". ")
        causes[remedy].append(cause)
    told = [". ".join(filter(None, [*dict.fromkeys(alike), remedy])) for remedy, alike in causes.items()]
    more = f" There are {len(errors) - MOST_CAUSES:,} more such faults." if len(errors) > MOST_CAUSES else ""
    return UnusableError(errors[0].code, " ".join(told) + more)


def cell_error(raw: RawColumn, row: int, column: Column, values: Floats) -> UnusableError:
    """Why a cell gave a feature that is not finite."""
    if np.isinf(values[row]):
        return column.unfit_error(raw, row)
    if np.isnan(values[row]):
        return UnusableError(
            "missing_value",
            f"Column {quoted(raw.name)} is missing in {raw.table.place(row)}, and the model has nothing to fill "
            "it in from. Give a value.",
        )
    return overflow_error(raw, row)


def overflow_error(raw: RawColumn, row: int) -> UnusableError:
    return UnusableError(
        "overflow", f"{raw.at(row)}, which overflows when it is scaled. Correct the cell, or use other units."
    )


def skipped_note(table: Table, unusable: Mask, *causes: UnusableError) -> Note:
    rows = table.positions[unusable].tolist()
    return Note("rows_skipped", f"Skipped {counted(len(rows), 'unusable row')}. {joined(causes).message}", rows)


def filled_note(table: Table, name: str, filled: Mask) -> Note:
    rows = np.flatnonzero(filled)
    message = (
        f"Column {quoted(name)} is missing in {counted(len(rows), 'row')}, first in {table.place(rows[0])}, and never "
        "was in training. Its median or commonest value there was filled in."
    )
    return Note("missing_filled", message, table.positions[rows].tolist())
