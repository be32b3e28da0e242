"""What is said about prediction rows that the model cannot use, or has not met."""

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.features import Column
from ridgeserve.tables.parsed import unfit_error
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import counted, listed, quoted


def cell_error(table: Table, name: str, row: int, column: Column, values: Floats) -> UnusableError:
    """Why a cell gave a feature that is not finite."""
    if np.isinf(values[row]):
        return unfit_error(table, name, row, column.wanted, "Correct the cell.")
    if np.isnan(values[row]):
        return UnusableError(
            "missing_value",
            f"Column {quoted(name)} is missing in {table.place(row)}, and the model has nothing to fill it in from. "
            "Give a value.",
        )
    return overflow_error(table, name, row)


def overflow_error(table: Table, name: str, row: int) -> UnusableError:
    return UnusableError(
        "overflow",
        f"Column {quoted(name)} has {quoted(table.column(name).at(row))} in {table.place(row)}, which "
        "overflows when it is scaled. Correct the cell, or use other units.",
    )


def skipped_note(table: Table, unusable: Mask, first: UnusableError) -> Note:
    rows = table.positions[unusable].tolist()
    return Note("rows_skipped", f"Skipped {counted(len(rows), 'unusable row')}. The first: {first.message}", rows)


def filled_note(table: Table, name: str, filled: Mask) -> Note:
    rows = np.flatnonzero(filled)
    message = (
        f"Column {quoted(name)} is missing in {counted(len(rows), 'row')}, first in {table.place(rows[0])}, and never "
        "was in training. Its median or commonest value there was filled in."
    )
    return Note("missing_filled", message, table.positions[rows].tolist())


def unseen_note(table: Table, name: str, unseen: Mask) -> Note:
    distinct = table.column(name).distinct
    values = [distinct.values[code] for code in np.unique(distinct.codes[unseen])]
    message = (
        f"Column {quoted(name)} has values that training never saw: {listed(values, 5)}. "
        "They count as different from every known category."
    )
    return Note("unseen_category", message, table.positions[unseen].tolist())
