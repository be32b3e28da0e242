"""Reading the true targets out of a table, for training and for evaluation."""

from collections.abc import Sequence

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.reports import Label
from ridgeserve.model.target import CLASS_FIGURES, Classes
from ridgeserve.notes import Note
from ridgeserve.settings.methods import named_method
from ridgeserve.settings.roles import read_weights
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table, column_kind, read_labels, read_numbers
from ridgeserve.tables.table import folded
from ridgeserve.tables.targets import WORDS_OR_MARKS

MAX_CLASSES = 500
MOST_CODES = 20
LARGEST_TARGET = 1e100  # squared errors of larger ones may overflow


def is_classification(table: Table, targets: list[str], spec: Spec) -> bool:
    tasks = (spec.task,) if spec.task else named_method(spec).tasks
    if len(tasks) == 1:
        classifies = tasks == ("classification",)
    else:
        kinds = {name: column_kind(table, name) for name in targets}
        for name in (name for name, kind in kinds.items() if kind == "date"):
            raise UnusableError(
                "unsupported",
                f"The target {name!r} holds dates. Name another `target`, give it as a number such as days, or set "
                "`task: classification`.",
            )
        classifies = set(kinds.values()) != {"number"} or (len(targets) == 1 and _holds_codes(table, targets[0]))
        if not classifies and (spec.metric in CLASS_FIGURES or spec.costs or spec.positive is not None):
            classifies = len(set(read_labels(table, targets[0])) - {None}) == 2
    if classifies and len(targets) > 1:
        raise UnusableError(
            "unsupported", "Classification takes one `target`; several must all be numbers. Train a model for each."
        )
    if classifies and spec.std:
        raise UnusableError("unsupported", "`std` is for ridge regression. A classifier gives `probabilities` instead.")
    return classifies


def is_number_text(table: Table, name: str) -> bool:
    """Whether a format that has numbers, such as JSON, gives this column's in quotes."""
    head = table.take(range(min(table.n_rows, 100)))
    quoted = table.origin.typed and {type(cell) for cell in head.cells(name) if cell is not None} == {str}
    return quoted and column_kind(table, name) == "number"


def _holds_codes(table: Table, name: str) -> bool:
    """Text such as "0" and "1" names classes, if it repeats as they do."""
    if not is_number_text(table, name):
        return False
    labels = set(read_labels(table, name)) - {None}
    whole = all(isinstance(label, str) and label.removeprefix("-").isdecimal() for label in labels)
    return whole and 2 <= len(labels) <= min(MOST_CODES, table.n_rows // 2)


def read_values(table: Table, targets: list[str]) -> Floats:
    """rows × targets, with NaN where one is missing."""
    values = np.column_stack([read_numbers(table, name) for name in targets])
    for row, column in np.argwhere(np.abs(values) > LARGEST_TARGET)[:1]:
        raise UnusableError(
            "overflow",
            f"The target {targets[column]!r} is {values[row, column]:g} in {table.place(row)}, and errors past "
            f"{LARGEST_TARGET:g} overflow. Express it in larger units, or list the value in `missing`.",
        )
    return values


def read_classes(table: Table, target: str) -> tuple[Classes, Floats]:
    """The sorted classes and each row's indicators. Every row must have a label."""
    labels = read_labels(table, target)
    # True equals 1 in Python, but they are different labels.
    keys = [(isinstance(label, str), not isinstance(label, bool), label) for label in labels]
    index_of = {key: index for index, key in enumerate(sorted(set(keys)))}
    if len(index_of) == 1:
        raise UnusableError(
            "one_class", f"The target {target!r} is {labels[0]!r} in every row. Add rows of a second class."
        )
    if len(index_of) > MAX_CLASSES:
        raise UnusableError(
            "too_many_classes",
            f"The target {target!r} has {len(index_of):,} different values, and the limit is {MAX_CLASSES} classes. "
            "Name another `target`, merge rare classes, or use regression if it is a quantity.",
        )
    classes = Classes((target,), tuple(label for *_, label in index_of if label is not None))
    return classes, classes.indicators(np.array([index_of[key] for key in keys]))


def class_numbers(labels: Sequence[Label | None], classes: tuple[Label, ...]) -> list[int]:
    """−1 for a label that is no class. A file's "true" or 1 matches JSON's true or "1"."""
    exact = {repr(label): number for number, label in enumerate(classes)}
    loose = {spelling(label): number for number, label in enumerate(classes)}
    return [exact[text] if (text := repr(label)) in exact else loose.get(spelling(label), -1) for label in labels]


def spelling(label: Label | None) -> str:
    return folded(str(int(label) if isinstance(label, float) and label.is_integer() else label))


def usable_rows(
    table: Table,
    targets: list[str],
    weights_column: str | None,
    classifies: bool,
    classes: Sequence[Label] = (),
    *,
    is_part: bool = False,
) -> tuple[Table, Floats, list[Note]]:
    """The rows that have a target and a positive weight, their weights, and notes on the others.

    It is an error if there are none, unless the table is only a part.
    """
    notes = []
    if classifies:
        labels = read_labels(table, targets[0], classes)
        labelled = np.array([label is not None for label in labels], dtype=np.bool_)
        for word in () if classes or table.origin.typed else set(labels).intersection(WORDS_OR_MARKS):
            message = f"{word!r} is a class of {targets[0]!r}. If it marks a gap, list it in `missing`."
            notes.append(Note("mark_as_class", message))
    else:
        labelled = ~np.logical_or.reduce(np.isnan(read_values(table, targets)), axis=1)
    named = " or ".join(map(repr, targets))
    if not labelled.any() and not is_part:
        raise UnusableError("empty_table", f"No row has a value for the target {named}. Check `target` and `missing`.")
    notes += _dropped(table, ~labelled, "rows_dropped", f"no value for the target {named}")
    table = table.take(labelled)
    weights = read_weights(table, weights_column)
    if not weights.any() and not is_part:
        raise UnusableError("invalid_weights", "All the `weights` are 0. Give at least one row a positive weight.")
    notes += _dropped(table, weights == 0, "zero_weight", "weight 0")
    return table.take(weights > 0), weights[weights > 0], notes


def _dropped(table: Table, dropped: Mask, code: str, reason: str) -> list[Note]:
    if not dropped.any():
        return []
    message = f"Dropped {dropped.sum()} of {table.n_rows} rows for having {reason}."
    return [Note(code, message, table.positions[dropped].tolist())]
