"""A model's error on rows whose targets are known."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from ridgeserve.answers.predict import compute, without_unusable
from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Evaluation, Label, Metrics
from ridgeserve.model.target import Classes, Target
from ridgeserve.model.truth import LARGEST_TARGET, class_numbers, read_values, usable_rows
from ridgeserve.notes import Note
from ridgeserve.settings.roles import find_columns, side_column, target_columns
from ridgeserve.settings.spec import EvaluateOptions
from ridgeserve.tables import Table, read_labels
from ridgeserve.tables.wording import listed


class Scored(NamedTuple):
    """The usable rows of a table. `actual` has their targets, or for classes their numbers."""

    target: Target
    positions: Indices
    actual: Floats | Indices
    outputs: Floats
    weights: Floats
    notes: list[Note]

    def metrics(self, rows: Indices | slice = slice(None)) -> Metrics:
        actual: Any = self.actual[rows]
        if isinstance(self.target, Classes):
            return self.target.metrics_by_number(actual, self.outputs[rows], self.weights[rows])
        return self.target.metrics(actual, self.outputs[rows], self.weights[rows])


def evaluate(model: Model, table: Table, options: EvaluateOptions) -> Evaluation:
    scored = score(model, table, options)
    return Evaluation(**msgspec.structs.asdict(scored.metrics()), notes=scored.notes)


def score(model: Model, table: Table, options: EvaluateOptions) -> Scored:
    if table.n_rows == 0:
        raise UnusableError("empty_table", "There are no rows to evaluate on. Send at least one, with its target.")
    target, skip = model.target.with_threshold(options.threshold), options.on_error == "skip"
    if not (options.target or options.weights):
        table = model.encoder.with_training_names(table)
    targets = find_targets(model, table, options.target)
    weights_column = side_column(table, options.weights, "weights")
    table, weights, notes = usable_rows(table, targets, weights_column, bool(target.classes))
    outcomes = compute(model, table, skip)
    squarable = np.logical_and.reduce(np.abs(outcomes.values) <= LARGEST_TARGET, axis=1)
    outcomes = without_unusable(model, table, outcomes, squarable, skip)
    rows = outcomes.rows()
    if not len(rows):
        raise UnusableError("empty_table", f"No row is left to evaluate on. {outcomes.notes[-1].message}")
    actual: Floats | Indices
    if target.classes:
        actual, unknown = _class_numbers(table.take(rows), targets[0], target.classes)
    else:
        actual, unknown = read_values(table, targets)[rows], []
    return Scored(
        target, table.positions[rows], actual, outcomes.values, weights[rows], notes + unknown + outcomes.notes
    )


def find_targets(model: Model, table: Table, named: str | list[str] | None = None) -> list[str]:
    """The table's columns for the model's targets."""
    names = model.target.names
    targets = target_columns(table, named) or find_columns(table, list(names), "target")
    if len(targets) != len(names):
        message = f"The model predicts {len(names)} targets, and the data has {len(targets)}. Give {listed(names)}."
        raise UnusableError("invalid_shape", message)
    return targets


def _class_numbers(table: Table, target: str, classes: tuple[Label, ...]) -> tuple[Indices, list[Note]]:
    """Labels that the model lacks are numbered after its classes."""
    labels = read_labels(table, target)
    unknown: dict[object, int] = {}
    numbers = class_numbers(labels, classes)
    strangers = [row for row, number in enumerate(numbers) if number < 0]
    for row in strangers:
        numbers[row] = unknown.setdefault(labels[row], len(classes) + len(unknown))
    message = f"The model has no class {listed(list(unknown), 5)}, so these rows count as errors."
    return np.array(numbers), [Note("unknown_class", message, table.positions[strangers].tolist())] * bool(strangers)
