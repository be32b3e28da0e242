"""A model's error on rows whose targets are known."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ridgeserve.answers.pooling import pooled_metrics
from ridgeserve.answers.predict import compute, in_blocks, without_unusable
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
from ridgeserve.tables.faults import skipped_note
from ridgeserve.tables.wording import listed

# Labels that the model lacks are told apart up to this many.
MOST_UNKNOWN = 10_000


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
    return evaluate_parts(model, [table], options)


def evaluate_parts(model: Model, parts: Iterable[Table], options: EvaluateOptions) -> Evaluation:
    """Memory does not grow with the number of parts."""
    notes: list[Note] = []
    unknown: dict[object, int] = {}

    def usable() -> Iterator[Scored]:
        named = (_named(model, part, options) for part in parts if part.n_rows)
        for table in in_blocks(model, named, options.skips):
            scored = _score(model, table, options, unknown)
            notes.extend(scored.notes)
            if len(scored.positions):
                yield scored

    blocks = usable()
    if not (first := list(islice(blocks, 2))):
        raise _no_rows(notes)
    if len(first) == 1:
        metrics = first[0].metrics()
    else:
        with TemporaryFile() as file:
            rows = ((each.actual, each.outputs, each.weights) for each in chain(first, blocks))
            metrics = pooled_metrics(first[0].target, rows, file)
    return Evaluation(**msgspec.structs.asdict(metrics), notes=notes)


def score(model: Model, table: Table, options: EvaluateOptions) -> Scored:
    if table.n_rows == 0:
        raise _no_rows([])
    scored = _score(model, _named(model, table, options), options, {})
    if not len(scored.positions):
        raise _no_rows(scored.notes)
    return scored


def _named(model: Model, table: Table, options: EvaluateOptions) -> Table:
    return table if options.target or options.weights else model.encoder.with_training_names(table)


def _no_rows(notes: list[Note]) -> UnusableError:
    if notes:
        return UnusableError("empty_table", f"No row is left to evaluate on. {notes[-1].message}")
    return UnusableError("empty_table", "There are no rows to evaluate on. Send at least one, with its target.")


def _score(model: Model, table: Table, options: EvaluateOptions, unknown: dict[object, int]) -> Scored:
    target, skip = model.target.with_threshold(options.threshold), options.skips
    targets = find_targets(model, table, options.target)
    weights_column = side_column(table, options.weights, "weights")
    classes, is_part = target.classes, table.origin.settled is not None
    notes = []
    if faults := table.faults:
        is_faulty = np.isin(np.arange(table.n_rows), list(faults))
        notes.append(skipped_note(table, is_faulty, *faults.values()))
        table, is_part = table.take(~is_faulty), True
    table, weights, dropped = usable_rows(table, targets, weights_column, bool(classes), classes, is_part=is_part)
    outcomes = compute(model, table, skip)
    squarable = np.logical_and.reduce(np.abs(outcomes.values) <= LARGEST_TARGET, axis=1)
    outcomes = without_unusable(model, table, outcomes, squarable, skip)
    rows = outcomes.rows()
    actual: Floats | Indices
    if classes:
        actual, strangers = _class_numbers(table.take(rows), targets[0], classes, unknown)
    else:
        actual, strangers = read_values(table, targets)[rows], []
    notes += dropped + strangers + outcomes.notes
    return Scored(target, table.positions[rows], actual, outcomes.values, weights[rows], notes)


def find_targets(model: Model, table: Table, named: str | list[str] | None = None) -> list[str]:
    """The table's columns for the model's targets."""
    names = model.target.names
    targets = target_columns(table, named) or find_columns(table, list(names), "target")
    if len(targets) != len(names):
        message = f"The model predicts {len(names)} targets, and the data has {len(targets)}. Give {listed(names)}."
        raise UnusableError("invalid_shape", message)
    return targets


def _class_numbers(
    table: Table, target: str, classes: tuple[Label, ...], unknown: dict[object, int]
) -> tuple[Indices, list[Note]]:
    """Labels that the model lacks are numbered after its classes."""
    labels = read_labels(table, target, classes)
    numbers = class_numbers(labels, classes)
    strangers = [row for row, number in enumerate(numbers) if number < 0]
    for row in strangers:
        label = labels[row] if labels[row] in unknown or len(unknown) < MOST_UNKNOWN else None
        numbers[row] = unknown.setdefault(label, len(classes) + len(unknown))
    message = f"The model has no class {listed(list(unknown), 5)}, so these rows count as errors."
    return np.array(numbers), [Note("unknown_class", message, table.positions[strangers].tolist())] * bool(strangers)
