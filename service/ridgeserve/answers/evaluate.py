"""A model's error on rows whose targets are known."""

import msgspec
import numpy as np

from ridgeserve.answers.predict import compute, without_unusable
from ridgeserve.arrays import Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Evaluation, Label
from ridgeserve.model.target import Classes
from ridgeserve.model.truth import LARGEST_TARGET, class_numbers, read_values, usable_rows
from ridgeserve.notes import Note
from ridgeserve.settings.roles import find_columns, side_column, target_columns
from ridgeserve.settings.spec import EvaluateOptions
from ridgeserve.tables import Table, read_labels
from ridgeserve.tables.wording import listed


def evaluate(model: Model, table: Table, options: EvaluateOptions) -> Evaluation:
    if table.n_rows == 0:
        raise UnusableError("empty_table", "There are no rows to evaluate on. Send at least one, with its target.")
    target, names, skip = model.target.with_threshold(options.threshold), model.target.names, options.on_error == "skip"
    if not (options.target or options.weights):
        table = model.encoder.with_training_names(table)
    targets = target_columns(table, options.target) or find_columns(table, list(names), "target")
    if len(targets) != len(names):
        message = f"The model predicts {len(names)} targets, and the data has {len(targets)}. Give {listed(names)}."
        raise UnusableError("invalid_shape", message)
    weights_column = side_column(table, options.weights, "weights")
    table, weights, notes = usable_rows(table, targets, weights_column, bool(target.classes))
    outcomes = compute(model, table, skip)
    squarable = np.logical_and.reduce(np.abs(outcomes.values) <= LARGEST_TARGET, axis=1)
    outcomes = without_unusable(model, table, outcomes, squarable, skip)
    rows = outcomes.rows()
    if not len(rows):
        raise UnusableError("empty_table", f"No row is left to evaluate on. {outcomes.notes[-1].message}")
    if isinstance(target, Classes):
        actual, unknown = _class_numbers(table.take(rows), targets[0], target.classes)
        metrics, notes = target.metrics_by_number(actual, outcomes.values, weights[rows]), notes + unknown
    else:
        metrics = target.metrics(read_values(table, targets)[rows], outcomes.values, weights[rows])
    return Evaluation(**msgspec.structs.asdict(metrics), notes=notes + outcomes.notes)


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
