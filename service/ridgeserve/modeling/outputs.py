"""What a model predicts: how target columns become numbers, and numbers become answers again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.modeling.methods import METHODS
from ridgeserve.modeling.spec import Spec
from ridgeserve.tables import Table, column_kind, read_labels, read_numbers

Label = str | int | float | bool

MAX_CLASSES = 500
MOST_CODES = 20
LARGEST_TARGET = 1e100  # squared errors of larger ones may overflow


@dataclass(frozen=True, eq=False)
class Outputs:
    """`classes` is None for regression. Two classes make one output, positive for the second; more make one each."""

    names: tuple[str, ...]
    classes: tuple[Label, ...] | None = None

    def __post_init__(self) -> None:
        if not self.names or (self.classes is not None and (len(self.classes) < 2 or len(self.names) > 1)):
            raise ValueError("a model needs a target, and a classifier exactly one with two classes or more")

    @property
    def width(self) -> int:
        return len(self.names) if self.classes is None else 1 if len(self.classes) == 2 else len(self.classes)

    def indicators(self, classes: Indices) -> Floats:
        return np.where(classes[:, None] == (np.arange(self.width) if self.width > 1 else 1), 1.0, -1.0)

    def decode(self, values: Floats) -> list[Any]:
        """A label, a number or a list of numbers for each row of outputs."""
        if self.classes is None:
            return per_row(values)
        return [self.classes[index] for index in chosen_classes(values).tolist()]


def per_row(values: Floats) -> list[Any]:
    """One number a row if there is one output, else a list a row."""
    return (values[:, 0] if values.shape[1] == 1 else values).tolist()


def chosen_classes(scores: Floats) -> Indices:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)


def is_classification(table: Table, targets: list[str], spec: Spec) -> bool:
    tasks = (spec.task,) if spec.task else METHODS[spec.method].tasks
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


def read_classes(table: Table, target: str) -> tuple[Outputs, Floats]:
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
    outputs = Outputs((target,), tuple(label for *_, label in index_of if label is not None))
    return outputs, outputs.indicators(np.array([index_of[key] for key in keys]))
