"""The first step of every request to a model: rows encoded, summed and checked."""

import math
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.modeling.model import Model
from ridgeserve.notes import Note
from ridgeserve.tables import Table
from ridgeserve.tables.faults import skipped_note
from ridgeserve.tables.wording import counted


class Outcomes(NamedTuple):
    """`values` is rows × outputs, and finite. `kept` lists the table's rows that were usable; None means all."""

    features: Floats
    values: Floats
    kept: Indices | None
    notes: list[Note]

    def rows(self) -> Indices:
        return np.arange(len(self.values)) if self.kept is None else self.kept


def compute(model: Model, table: Table, skip: bool) -> Outcomes:
    features, kept, notes = model.encoder.encode(table, skip=skip)
    if not len(features):
        return Outcomes(features, np.empty((0, model.outputs.width)), kept, table.notes + notes)
    closest = np.zeros(len(features)) if model.extent.uses_closest else None
    outcomes = Outcomes(features, model.expansion(features, closest), kept, table.notes + notes)
    far = model.extent.far(features, closest)
    if model.expansion.kernel.terms[0].family == "chi2":
        outcomes.values[(features[:, np.array(model.encoder.levels) == 0] < 0).any(axis=1)] = np.nan
    # One number tells whether all are finite, and costs less than testing each.
    if not math.isfinite(np.vdot(outcomes.values, outcomes.values)):
        usable = np.logical_and.reduce(np.isfinite(outcomes.values), axis=1)
        outcomes, far = without_unusable(model, table, outcomes, usable, skip), far[usable]
    if np.count_nonzero(far):
        outcomes.notes.append(_far_note(table, outcomes.rows()[far]))
    return outcomes


def without_unusable(model: Model, table: Table, outcomes: Outcomes, usable: Mask, skip: bool) -> Outcomes:
    if usable.all():
        return outcomes
    rows, first = outcomes.rows(), int(usable.argmin())
    error = _no_result(model, outcomes.features[first], table.place(int(rows[first])))
    if not skip:
        raise error
    skipped = np.isin(np.arange(table.n_rows), rows[~usable])
    notes = [*outcomes.notes, skipped_note(table, skipped, error)]
    return Outcomes(outcomes.features[usable], outcomes.values[usable], rows[usable], notes)


def _no_result(model: Model, features: Floats, place: str) -> UnusableError:
    numbers = np.where(np.array(model.encoder.levels) == 0, features, 0.0)
    if model.expansion.kernel.terms[0].family == "chi2" and numbers.min() < 0:
        name = model.encoder.feature_names[int(numbers.argmin())]
        message = f"The chi2 kernel needs values of 0 or more, and {name!r} is negative in {place}. Correct the cell."
        return UnusableError("negative_feature", message)
    name = model.encoder.feature_names[int(np.abs(numbers).argmax())]
    return UnusableError("overflow", f"The result for {place} overflows. Check its values and units, {name!r} first.")


def _far_note(table: Table, rows: Indices) -> Note:
    others = f" and {counted(len(rows) - 1, 'later row')}" * (len(rows) > 1)
    message = (
        f"The training data has nothing like {table.place(int(rows[0]))}{others}, so the model can only guess there. "
        "Check the values and their units, or train on rows like them."
    )
    return Note("far_from_data", message, table.positions[rows].tolist())
