"""A training table made ready for the solvers: rows chosen, targets read, features encoded."""

from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model, Records
from ridgeserve.model.reports import Label
from ridgeserve.model.target import Numbers, Target
from ridgeserve.model.truth import is_classification, is_number_text, read_classes, read_values, usable_rows
from ridgeserve.notes import Note
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.families.distances import RBF
from ridgeserve.numerics.kernels.families.precomputed import Precomputed, nearest_columns
from ridgeserve.numerics.problem import Problem
from ridgeserve.settings.methods import named_method
from ridgeserve.settings.plan import AUTO, is_auto, kernel_names
from ridgeserve.settings.roles import assign_roles
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Encoder, Table, fit_encoder, naming_bad_columns, read_labels, read_order, sentinel_notes
from ridgeserve.tables.table import folded
from ridgeserve.training import shapes
from ridgeserve.training.aims import aimed_classes, aimed_numbers
from ridgeserve.training.words import WordWeigher


class View(NamedTuple):
    """The rows as one family of kernels sees them."""

    encoder: Encoder
    problem: Problem
    notes: list[Note]


class Dataset:
    """`table` holds only the rows that are trained on. `parent` is a model whose learnt kernel is to be reused."""

    parent: Model | None = None

    def __init__(self, table: Table, spec: Spec) -> None:
        if table.n_rows == 0:
            raise UnusableError("empty_table", "The table has no rows to learn from. Send at least one.")
        self._spec = spec
        self._views: dict[tuple[bool, bool], View] = {}
        self._roles = roles = assign_roles(table, spec)
        self.notes = [*table.notes, *roles.notes]
        with naming_bad_columns(table, roles.features):
            classifies = is_classification(table, roles.targets, spec)
            self.table, self.weights, dropped = usable_rows(table, roles.targets, roles.weights, classifies)
        self.notes += dropped
        self.target: Target
        if classifies:
            classes, self.targets = read_classes(self.table, roles.targets[0])
            self.target = aimed_classes(classes, spec)
            self.notes += _class_notes(self.target, len(self)) + _spelling_notes(self.target)
        else:
            self.targets = read_values(self.table, roles.targets)
            self.target = aimed_numbers(Numbers(tuple(roles.targets)), spec)
            self.notes += self._value_notes()
            self._shape_target(self.target)
        if spec.task is None and len(named_method(spec).tasks) > 1:
            self.notes += _text_notes(self.table, roles.targets, classifies)
        self.groups = None if roles.groups is None else _read_groups(self.table, roles.groups)
        self.times = None if roles.time is None else _read_times(self.table, roles.time)

    def __len__(self) -> int:
        return self.table.n_rows

    @property
    def classifies(self) -> bool:
        return bool(self.target.classes)

    def view(self, family: Family) -> View:
        key = (family.centered, family.scaled)
        if key not in self._views:
            encoder, encoded = fit_encoder(
                self.table,
                self._roles.features,
                required=self._roles.required,
                weights=self.weights,
                standardize=self._spec.standardize and family.scaled,
                center=family.centered,
                targets=self._roles.targets,
                weigh=self._weigher() if family.signed else None,
                adapts=AUTO in kernel_names(self._spec),
            )
            problem = Problem(
                encoded.matrix, self.target.fitted_scale(self.targets), self.weights, self._spec.intercept
            )
            self._views[key] = View(encoder, problem, encoded.notes)
        return self._views[key]

    def kernel_diagonal(self) -> Floats:
        """Of features that are a precomputed kernel's matrix. A row that was dropped is nearest to none."""
        encoder, problem, _ = self.view(Precomputed())
        matrix, own, sent = problem.features, self.table.positions, self.table.whole.n_rows
        if matrix.shape[1] != sent or any(encoder.levels):
            raise UnusableError(
                "invalid_shape",
                f"A precomputed kernel needs a number for each pair of rows, so {sent:,} columns beside the target and "
                f"no gaps; there are {matrix.shape[1]:,}. Send the square matrix, or choose another `kernel`.",
            )
        diagonal = np.full(sent, 4 * np.abs(matrix).max() + 1)
        diagonal[own] = matrix[np.arange(len(own)), own]
        misfit = np.abs(matrix[:, nearest_columns(matrix, diagonal)] - matrix[:, own].T).max()
        if (diagonal < 0).any() or misfit > 1e-5 * np.abs(matrix).max():
            raise UnusableError(
                "indefinite_kernel",
                "This is no kernel matrix: it must be symmetric, with each row at least as similar to itself as to "
                "others. If it holds distances d, send exp(−γd²).",
            )
        return diagonal

    def _weigher(self) -> WordWeigher:
        problem = Problem(self.targets[:, :0], self.target.fitted_scale(self.targets), self.weights, True)
        groups = None if self._roles.groups is None else _read_groups(self.table, self._roles.groups)
        return WordWeigher(problem, self.classifies, groups, self._spec.seed)

    def _shape_target(self, target: Numbers) -> None:
        spec, method = self._spec, named_method(self._spec)
        adapts = (
            method.squared and not spec.std and (spec.transform == "auto" or (is_auto(spec) and not spec.transform))
        )
        if method.squared:
            drops = is_auto(spec) and spec.transform != "none"
            wild, notes = shapes.wild_rows(self.table, self._roles.targets, self.targets, drops)
            self.notes += notes
            if drops and wild.any():
                self.table, self.targets, self.weights = (
                    self.table.take(~wild),
                    self.targets[~wild],
                    self.weights[~wild],
                )
        self.target, notes = shapes.bounded(target, spec, self.targets)
        self.notes += notes
        if spec.transform == "log":
            self.target = shapes.logarithmic(self.target, self.table, self.targets)
        elif adapts and shapes.logarithm_helps(
            target, (view := self.view(RBF())).problem, view.encoder.levels, spec.seed
        ):
            self.target = shapes.logarithmic(self.target, self.table, self.targets)
            self._views.clear()
            message = (
                f"The target {target.names[0]!r} has a heavy tail, so its logarithm was fitted. Answers are in its own "
                "units. To fit it as it is, set `transform: none`."
            )
            self.notes.append(Note("log_target", message))

    def _value_notes(self) -> list[Note]:
        notes = []
        for name, values in zip(self.target.names, self.targets.T, strict=True):
            notes += sentinel_notes(self.table, name, values)
            low, high = values.min(), values.max()
            two_valued = low < high and len(values) > 2 and ((values == low) | (values == high)).all()
            if two_valued and self._spec.task is None:
                message = (
                    f"The target {name!r} has only the values {low:g} and {high:g}, and was fitted as a number. "
                    "For labels and probabilities, set `task: classification`."
                )
                notes.append(Note("two_valued_target", message))
        return notes


def _class_notes(target: Target, rows: int) -> list[Note]:
    classes = len(target.classes)
    if classes <= max(10, rows // 2):
        return []
    message = (
        f"The target {target.names[0]!r} has {classes} classes in {rows} rows, so most are seen once and cannot be "
        "learnt. Check `target`; if it is a quantity, give it as plain numbers."
    )
    return [Note("many_classes", message)]


def _spelling_notes(target: Target) -> list[Note]:
    first_of: dict[str, Label] = {}
    for label in target.classes:
        if (first := first_of.setdefault(folded(str(label)), label)) is not label:
            message = (
                f"The target {target.names[0]!r} has both {first!r:.60} and {label!r:.60}, which count as different "
                "classes. If they are one, write them alike."
            )
            return [Note("similar_categories", message)]
    return []


def _text_notes(table: Table, targets: list[str], classifies: bool) -> list[Note]:
    taken, other = ("labels", "regression") if classifies else ("quantities", "classification")
    message = f"holds numbers as text, which were taken as {taken}. If that is wrong, set `task: {other}`."
    return [Note("text_target", f"The target {name!r} {message}") for name in targets if is_number_text(table, name)]


def _read_groups(table: Table, name: str) -> Indices:
    labels = read_labels(table, name)
    if None in labels:
        raise _gap("groups", table, labels.index(None))
    number_of: dict[object, int] = {}
    return np.array([number_of.setdefault(label, len(number_of)) for label in labels])


def _read_times(table: Table, name: str) -> Floats:
    times = read_order(table, name)
    if np.isnan(times).any():
        raise _gap("time", table, int(np.isnan(times).argmax()))
    return times


def _gap(setting: str, table: Table, row: int) -> UnusableError:
    return UnusableError(
        "missing_value", f"`{setting}` has no value in {table.place(row)}. Fill it in, or drop the row."
    )


def records_of(dataset: Dataset, encoder: Encoder, rows: Indices) -> Records:
    table = dataset.table.take(rows)
    columns = dict(zip(encoder.names, encoder.stored_cells(table), strict=True))
    numbers = [cells for cells in columns.values() if isinstance(cells, np.ndarray)]
    return Records(
        positions=table.positions.tolist(),
        numbers=np.column_stack(numbers) if numbers else np.empty((len(rows), 0)),
        others={name: cells for name, cells in columns.items() if isinstance(cells, list)},
        targets=dataset.targets[rows],
    )
