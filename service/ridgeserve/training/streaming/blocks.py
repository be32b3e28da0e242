"""Every row of a piece, checked and encoded as the sample's rows were."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.model.target import Classes, Numbers, Target
from ridgeserve.model.truth import class_numbers, read_values, usable_rows
from ridgeserve.numerics.problem import Problem
from ridgeserve.settings.roles import assign_roles
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Encoder, Table, read_labels
from ridgeserve.training import shapes
from ridgeserve.training.streaming.pieces import Piece

# The rows that were fitted and their weight, and by the code of a note the rows that it is about.
Tally = Counter[str]


class Reader(msgspec.Struct, frozen=True):
    """`usual` is the range of the sample's targets, if wild ones are to be left out."""

    spec: Spec
    encoder: Encoder
    target: Target
    usual: tuple[Floats, Floats] | None

    def blocks(self, piece: Piece, tally: Tally | None = None) -> Iterator[Problem]:
        tally = Tally() if tally is None else tally
        with piece.named_in_errors():
            for part in piece.parts(self.spec):
                if part.n_rows and (block := self._encoded(part, tally)):
                    tally.update(rows=len(block), weight=block.weights.sum())
                    yield block

    def check(self, piece: Piece) -> Tally:
        tally = Tally()
        for _ in self.blocks(piece, tally):
            pass
        return tally

    def _encoded(self, part: Table, tally: Tally) -> Problem | None:
        roles, target, classes = assign_roles(part, self.spec), self.target, self.target.classes
        part, weights, dropped = usable_rows(part, roles.targets, roles.weights, bool(classes), classes, is_part=True)
        tally.update({note.code: len(note.rows or ()) for note in dropped})
        if not part.n_rows:
            return None
        if isinstance(target, Classes):
            targets = _indicators(part, roles.targets[0], target)
        else:
            targets = read_values(part, roles.targets)
        if self.usual and (beyond := ((targets < self.usual[0]) | (targets > self.usual[1])).any(axis=1)).any():
            tame = ~(beyond & shapes.wild_rows(part, roles.targets, targets, True)[0])
            tally["wild_target"] += int((~tame).sum())
            part, targets, weights = part.take(tame), targets[tame], weights[tame]
        if isinstance(target, Numbers) and target.log_shift is not None:
            shapes.logarithmic(target, part, targets)
        features, _, notes = self.encoder.encode(part)
        for code in {note.code for note in notes}:
            tally[code] += len({row for note in notes if note.code == code for row in note.rows or ()})
        return Problem(features, target.fitted_scale(targets), weights, self.spec.intercept)


def _indicators(part: Table, name: str, target: Classes) -> Floats:
    labels, codes = read_labels(part, name, target.classes), part.column(name).distinct.codes
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    numbers = np.array(class_numbers([labels[row] for row in first], target.classes))[which]
    for row in np.flatnonzero(numbers < 0)[:1]:
        raise UnusableError(
            "unknown_class",
            f"The target {name!r} is {labels[row]!r:.60} in {part.place(row)}, a class that the table's sample "
            "lacks. Correct the cell, or set `task: classification`.",
        )
    return target.indicators(numbers)


class Spilled:
    """A block in a temporary file, which is quicker to read again than the table."""

    def __init__(self, file: BinaryIO, block: Problem) -> None:
        self._file, self._start, self._intercept = file, file.seek(0, 2), block.intercept
        for array in block.features, block.targets, block.weights:
            np.save(file, array)

    def __call__(self) -> list[Problem]:
        self._file.seek(self._start)
        features, targets, weights = (np.load(self._file) for _ in range(3))
        return [Problem(features, targets, weights, self._intercept)]
