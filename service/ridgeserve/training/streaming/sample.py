"""Rows drawn from every piece with the same chance, as one table that knows where each came from."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np

from ridgeserve.arrays import Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.truth import MAX_CLASSES, is_classification, read_values
from ridgeserve.notes import Note
from ridgeserve.settings.roles import assign_roles
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table
from ridgeserve.tables.cells import ArrayCells, Cells
from ridgeserve.tables.formats.arrow_cells import concatenated
from ridgeserve.tables.table import Origin
from ridgeserve.tables.wording import listed, quoted
from ridgeserve.training.streaming.pieces import Piece


class Drawn(msgspec.Struct):
    """From a piece of so many `rows`. `places` has each drawn row's index in its file, and its line or 0."""

    rows: int
    names: tuple[str, ...]
    origin: Origin
    notes: list[Note]
    columns: dict[str, Cells]
    places: Indices


def draw(piece: Piece, spec: Spec, chance: float, number: int) -> Drawn:
    random, rows, notes, places = np.random.default_rng([spec.seed, number]), 0, list[Note](), []
    columns: dict[str, list[Cells]] = {}
    seen: set[object] = set()
    with piece.named_in_errors():
        for part in piece.parts(spec):
            roles, chosen = assign_roles(part, spec), random.random(part.n_rows) < chance
            if chance < 1 and part.n_rows and len(seen) <= MAX_CLASSES:
                _add_unseen(part, roles.targets, spec, chosen, seen)
            taken, lines = np.flatnonzero(chosen), part.origin.lines
            for name in {*roles.targets, *roles.features, roles.weights, roles.groups, roles.time}:
                if name is not None:
                    columns.setdefault(name, []).append(part.column(name).take(taken))
            places.append(np.column_stack([part.positions[taken], 0 * taken if lines is None else lines[taken]]))
            rows, notes = rows + part.n_rows, notes + part.notes
        if any(len(cells) < len(places) for cells in columns.values()):
            raise UnusableError("missing_column", "Not all of the rows have the same columns. Save them as CSV.")
    origin = part.origin._replace(lines=None, start=0, settled=None)
    joined = {name: concatenated(cells) for name, cells in columns.items()}
    return Drawn(rows, part.names, origin, notes, joined, np.vstack(places))


def _add_unseen(part: Table, targets: list[str], spec: Spec, chosen: Mask, seen: set[object]) -> None:
    """A row of every class, or of every sign of a number: those decide the outputs, the bounds and the logarithm."""
    kinds: Sequence[object] | None = None
    with suppress(UnusableError):  # one part cannot tell a bad cell from a class
        if not is_classification(part, targets, spec):
            kinds, codes = (-1, 0, 1), np.sign(np.nan_to_num(read_values(part, targets).min(axis=1), nan=1)) + 1
    if kinds is None:
        distinct = part.column(targets[0]).distinct
        kinds, codes = list(map(repr, distinct.values)), distinct.codes
    seen.update(kinds[int(code)] for code in np.unique(codes[chosen]))
    for code, row in zip(*np.unique(codes, return_index=True), strict=True):
        if kinds[int(code)] not in seen and len(seen) <= MAX_CLASSES:
            seen.add(kinds[int(code)])
            chosen[row] = True


class Places(NamedTuple):
    """For each gathered row: its number among the rows of all files, its piece, and its `Drawn.places`."""

    positions: Indices
    pieces: Indices
    within: Indices


class Gathered(Table):
    places: Places
    files: list[str]

    @property
    def positions(self) -> Indices:
        return self.places.positions[super().positions]

    def place(self, row: int) -> str:
        at = super().positions[row]
        (index, line), name = self.places.within[at], self.files[self.places.pieces[at]]
        where = f"{self.origin.line_word} {line}" if line else f"index {index}"
        return f"row {index + 1} ({where})" + (f" of {quoted(name)}" if name else "")

    def renumbered(self) -> Table:
        """The same rows, counted from 0."""
        return Table(self.names, self.n_rows, lambda at: self.column(self.names[at]), self.options, self.origin)


def gather(pieces: Sequence[Piece], drawn: Sequence[Drawn], spec: Spec) -> Gathered:
    filled = [(piece, each) for piece, each in zip(pieces, drawn, strict=True) if each.rows] or [(pieces[0], drawn[0])]
    first = filled[0][1]
    _check_alike(filled)
    columns = {name: concatenated([each.columns[name] for _, each in filled]) for name in first.columns}
    counts = [len(each.places) for _, each in filled]
    before = np.cumsum([0, *(each.rows for _, each in filled)])[:-1] - [piece.start for piece, _ in filled]
    numbers, within = np.repeat(np.arange(len(filled)), counts), np.vstack([each.places for _, each in filled])
    names, unused = first.names, ArrayCells(np.full(len(within), np.nan))
    origin = first.origin._replace(decimal=next(filter(None, (each.origin.decimal for _, each in filled)), None))
    notes = _first_of_each(note for each in drawn for note in each.notes)
    table = Gathered(names, len(within), lambda at: columns.get(names[at], unused), spec, origin, notes)
    table.places = Places(before[numbers] + within[:, 0], numbers, within)
    table.files = [piece.name for piece, _ in filled]
    return table


def _check_alike(filled: Sequence[tuple[Piece, Drawn]]) -> None:
    (head, first), marks = filled[0], {}
    for piece, each in filled:
        marks[each.origin.decimal] = piece.name
        pair = f"The files {quoted(head.name)} and {quoted(piece.name)}"
        if odd := sorted(first.columns.keys() ^ each.columns.keys()):
            message = f"{pair} differ in the columns {listed(odd)}. Give every file the same columns."
            raise UnusableError("missing_column", message)
        if each.origin.typed != first.origin.typed:
            raise UnusableError("mixed_files", f"{pair} have different formats. Save all of them alike.")
    if "." in marks and "," in marks:
        message = f"{quoted(marks['.'])} has decimal points, and {quoted(marks[','])} commas. Save all files alike."
        raise UnusableError("ambiguous_decimal", message)


def _first_of_each(notes: Iterable[Note]) -> list[Note]:
    found: dict[str, Note] = {}
    for note in notes:
        found.setdefault(note.code, note)
    return list(found.values())
