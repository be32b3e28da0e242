"""Learns an encoder from a training table."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.date_spelling import DAY
from ridgeserve.tables.encoder import Encoded, Encoder, Recipe
from ridgeserve.tables.faults import overflow_error
from ridgeserve.tables.features import (
    PERIODS,
    BooleanColumn,
    CategoryColumn,
    Column,
    Cycle,
    DateColumn,
    NumberColumn,
    TimeColumn,
)
from ridgeserve.tables.inference import Typed, infer
from ridgeserve.tables.scaling import mean_and_deviation, weighted_median
from ridgeserve.tables.selection import left_out_note, reason_to_leave_out
from ridgeserve.tables.sentinels import sentinel_notes
from ridgeserve.tables.spelling import likeness
from ridgeserve.tables.table import Table
from ridgeserve.tables.wording import listed, quoted

_EXAMPLE_ROWS = 1000


def fit_encoder(
    table: Table,
    names: Sequence[str],
    *,
    required: Collection[str] = (),
    weights: Floats,
    standardize: bool,
    center: bool = True,
    targets: Collection[str] = (),
) -> tuple[Encoder, Encoded]:
    """Encodes the useful ones among `names`, and all that are `required`.

    `targets` tells which columns a prediction without names may lack: by default the appended columns,
    or if there are none, all that are not in `names`.
    """
    if table.n_rows == 0:
        raise UnusableError("empty_table", "The table has no rows to learn from. Send at least one.")
    for declared in table.categorical:
        table.find(declared, "categorical")
    if not table.origin.named:
        # Predictions will come by position too, so the order in `features` must not swap columns.
        offered = set(names)
        names = [name for name in table.names if name in offered]
    chosen, notes = _choose(table, names, set(required))
    shares = weights / weights.max()
    shares /= shares.sum()

    columns, features, scalings = [], [], []
    for name, typed in chosen.items():
        column = _learn(name, typed, shares)
        parts = column.expand(typed.values)
        columns.append(column)
        features += parts
        scalings += [_scaling(column, part, shares, standardize, center) for part in parts]
        notes += _column_notes(table, column, typed)

    centers, scales = zip(*scalings, strict=True)
    missing = tuple(table.options.missing or ())
    encoder = Encoder(Recipe(tuple(columns), centers, scales, missing, _layouts(table, names, targets)))
    matrix = encoder.assemble(features)
    if not np.isfinite(matrix).all():
        row, feature = np.argwhere(~np.isfinite(matrix))[0]
        raise overflow_error(table, encoder.names[encoder.sources[feature]], row)
    return encoder, Encoded(matrix, None, notes)


def _choose(table: Table, names: Sequence[str], required: set[str]) -> tuple[dict[str, Typed], list[Note]]:
    typed = {name: infer(table, name) for name in names}
    reasons = {name: why for name in typed if name not in required and (why := reason_to_leave_out(name, typed[name]))}
    if len(reasons) == len(typed) and set(reasons.values()) <= {"constant_column", "empty_column"}:
        reasons = {name: why for name, why in reasons.items() if why == "empty_column"}
    notes = [left_out_note(name, why) for name, why in reasons.items()]
    if len(reasons) == len(typed):
        advice = " ".join(note.message for note in notes[:5]) or (
            f"The columns are {listed(table.names)}; if they were not split correctly, set `delimiter`."
        )
        raise UnusableError("no_features", f"No column is left to predict from. {advice}")
    return {name: column for name, column in typed.items() if name not in reasons}, notes


def _learn(name: str, typed: Typed, shares: Floats) -> Column:
    values = typed.values
    missing = np.isnan(values)
    gaps = bool(missing.any())
    seen = values[~missing] if gaps else values
    if typed.kind in ("category", "text"):
        commonest = int(np.bincount(seen.astype(np.intp), shares[~missing], minlength=1).argmax())
        return CategoryColumn(name=name, may_be_missing=gaps, levels=typed.levels, commonest=commonest)
    # With no gaps to fill the median is only an example, which is not worth sorting a long column for.
    rows = slice(None, None, 1 if gaps else len(values) // _EXAMPLE_ROWS + 1)
    shared: dict[str, Any] = {
        "name": name,
        "may_be_missing": gaps,
        "median": weighted_median(values[rows], shares[rows]),
    }
    if len(seen):
        shared |= {"low": float(seen.min()), "high": float(seen.max())}
    if typed.kind == "date":
        return DateColumn(**shared, cycles=_cycles(np.unique(seen)), style=typed.style)
    if typed.kind == "time":
        return TimeColumn(**shared, cycles=("day",) if DAY / 2 < np.ptp(seen) <= seen.max() <= DAY else ())
    if typed.kind == "boolean":
        return BooleanColumn(**shared)
    return NumberColumn(**shared, decimal="," if typed.style == "," else "." if typed.style else None, unit=typed.unit)


def _cycles(moments: Floats) -> tuple[Cycle, ...]:
    """The cycles that these sorted, distinct moments go round, in steps fine enough to follow."""
    if len(moments) < 4:
        return ()
    span, step = moments[-1] - moments[0], float(np.median(np.diff(moments)))
    supported: dict[Cycle, bool] = {
        "year": span >= 0.9 * PERIODS["year"] and step < PERIODS["year"] / 2,
        "week": span >= 13 * DAY and step < PERIODS["week"] / 2,
        "day": span >= DAY and bool(np.ptp(moments % DAY)),
    }
    return tuple(cycle for cycle, holds in supported.items() if holds)


def _scaling(column: Column, feature: Floats, shares: Floats, standardize: bool, center: bool) -> tuple[float, float]:
    if isinstance(column, CategoryColumn):
        return 0.0, 1.0
    mean, deviation = mean_and_deviation(feature, shares) if standardize else (0.0, 1.0)
    if not center:
        # Sines and cosines are lifted by 1, so that no feature of a date is negative.
        mean = -1.0 if isinstance(column, DateColumn | TimeColumn) else 0.0
    return mean, deviation or 1.0


def _column_notes(table: Table, column: Column, typed: Typed) -> list[Note]:
    notes = list(typed.notes)
    if isinstance(column, NumberColumn):
        notes += sentinel_notes(table, column.name, typed.values)
    if isinstance(column, CategoryColumn):
        notes += _spelling_notes(column)
    if column.may_be_missing:
        count = np.count_nonzero(np.isnan(typed.values))
        how = "That counts as a category" if isinstance(column, CategoryColumn) else "The median fills in, with a flag"
        message = f"Column {quoted(column.name)} is missing in {count:,} of {table.n_rows:,} rows. {how}."
        notes.append(Note("missing_values", message))
    return notes


def _spelling_notes(column: CategoryColumn) -> list[Note]:
    first_of: dict[str | float, str] = {}
    for level in column.levels:
        if (first := first_of.setdefault(likeness(level), level)) != level:
            message = (
                f"Column {quoted(column.name)} has both {quoted(first)} and {quoted(level)}, which count as "
                "different categories. If they are one, write them alike."
            )
            return [Note("similar_categories", message)]
    return []


def _layouts(table: Table, names: Sequence[str], targets: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """The table's columns as it was sent, without its targets and with them."""
    offered = set(names)
    sent = tuple(name for index, name in enumerate(table.names) if index < table.width or name in offered)
    if not targets and table.width == len(table.names):
        targets = set(sent) - offered
    return tuple(name for name in sent if name in offered or name not in targets), sent
