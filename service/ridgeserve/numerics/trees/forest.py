"""The forest kernel, which counts the trees in which two rows share a leaf. Its points are the leaves themselves.

The trees are oblivious: all the nodes of one level ask the same question, so the answers spell the leaf's number.
"""

from ctypes import c_int, c_int64, c_void_p
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics import native
from ridgeserve.numerics.native import address

_locate = native.function("locate", None, c_void_p, c_void_p, c_int64, c_void_p, c_int64)
_sum = native.function("forest_sum", c_int, c_void_p, c_void_p, c_void_p, c_int64, c_void_p)


class Operation(IntEnum):
    """What a recipe (operation, a, b) makes of a row x. The last two take the features in their own units."""

    VALUE = 0  # x[a]
    LEVEL = 1  # table[b + 1 + x[a]], for a category's code
    DIFFERENCE = 2  # x[a] − x[b]
    RATIO = 3  # x[a] / x[b], or 0 if that is undefined


class _Compiled:
    """Describes itself to C by addresses, which mean nothing in a copy."""

    def __reduce__(self) -> tuple[Any, ...]:
        own: Any = self
        return type(self), tuple(getattr(self, field.name) for field in fields(own))


def _structure(counts: tuple[int, ...], *arrays: Any) -> tuple[int, Any]:
    """Its address, and what must stay alive with it."""
    structure = np.array([*counts, *map(address, arrays)], np.uint64)
    return address(structure), (structure, arrays)


@dataclass(frozen=True, eq=False)
class Coordinates(_Compiled):
    """What trees may ask about, as one of `recipes` each. A feature in its own units is x · `scale` + `center`."""

    recipes: Indices
    table: Floats
    center: Floats
    scale: Floats

    def __post_init__(self) -> None:
        if self.recipes.shape[1:] != (3,) or self.table.ndim != 1 or not self.center.ndim == 1 == self.scale.ndim:
            raise ValueError("a recipe has three numbers, and `table`, `center` and `scale` are lists")
        operation, _, _ = self.recipes.T
        width = np.full(len(operation), min(len(self.center), len(self.scale)))
        limits = [width * 0 + len(Operation), width, np.where(operation == Operation.LEVEL, len(self.table), width)]
        if ((self.recipes < 0) | (self.recipes >= np.transpose(limits))).any():
            raise ValueError("a recipe names an operation, a feature or an entry that does not exist")

    def __call__(self, rows: Floats) -> Floats:
        """coordinates × rows"""
        rows, located = self.checked(rows), np.empty((len(self.recipes), len(rows)))
        _locate(self.compiled[0], address(rows), len(rows), address(located), len(rows))
        return located

    def checked(self, rows: Floats) -> Floats:
        if rows.shape[1:] != self.center.shape:
            raise ValueError(f"rows of shape {rows.shape} do not have the forest's {len(self.center)} features")
        return np.ascontiguousarray(rows, np.float64)

    @cached_property
    def compiled(self) -> tuple[int, Any]:
        numbers = (np.ascontiguousarray(each, np.float64) for each in (self.table, self.center, self.scale))
        counts = len(self.recipes), len(self.center), len(self.table)
        return _structure(counts, np.ascontiguousarray(self.recipes, np.int64), *numbers)


@dataclass(frozen=True, eq=False)
class Forest(_Compiled):
    """Level l of tree t adds 2ˡ to the leaf's number if the coordinate `asked[t, l]` exceeds `borders[t, l]`.

    `alpha` is trees × leaves × outputs.
    """

    coordinates: Coordinates
    asked: Indices
    borders: Floats
    alpha: Floats

    def __post_init__(self) -> None:
        if self.asked.ndim != 2 or self.asked.shape != self.borders.shape or self.alpha.ndim != 3:
            raise ValueError("`asked` and `borders` must be trees × levels, and `alpha` trees × leaves × outputs")
        if self.alpha.shape[:2] != (len(self.asked), 2 ** self.asked.shape[1]):
            raise ValueError("`alpha` needs a value for each leaf of each tree")
        if ((self.asked < 0) | (self.asked >= len(self.coordinates.recipes))).any():
            raise ValueError("a tree asks about a coordinate that does not exist")

    def __call__(self, rows: Floats, out: Floats | None = None) -> Floats:
        """rows × outputs, added to `out` if that is given."""
        rows, shape = self.coordinates.checked(rows), (len(rows), self.alpha.shape[2])
        out = np.zeros(shape) if out is None else out
        if out.shape != shape or out.dtype != np.float64 or not out.flags.c_contiguous:
            raise ValueError(f"`out` must be a plain array of shape {shape}")
        if not _sum(self.coordinates.compiled[0], self._compiled[0], address(rows), len(rows), address(out)):
            raise MemoryError
        return out

    @cached_property
    def _compiled(self) -> tuple[int, Any]:
        numbers = (np.ascontiguousarray(each, np.float64) for each in (self.borders, self.alpha))
        return _structure(
            (*self.asked.shape, self.alpha.shape[2]), np.ascontiguousarray(self.asked, np.int32), *numbers
        )

    def scaled(self, factors: Floats | float) -> Self:
        return replace(self, alpha=self.alpha * factors)


def joined(forests: list[Forest]) -> Forest:
    """Their sum, with only the coordinates that are asked about. All must be of one depth."""
    places: dict[tuple[int, int, int], int] = {}
    tables: dict[bytes, int] = {}
    asked, entries = [], 0
    for forest in forests:
        own, table = forest.coordinates.recipes, forest.coordinates.table
        starts = np.unique(np.append(own[own[:, 0] == Operation.LEVEL, 2], len(table)))
        renumbered = np.zeros(len(own), np.intp)
        for index in np.unique(forest.asked):
            operation, first, second = own[index].tolist()
            if operation == Operation.LEVEL:
                values = table[second : starts[starts.searchsorted(second, "right")]]
                second = tables.setdefault(values.tobytes(), entries)
                entries = max(entries, second + len(values))
            renumbered[index] = places.setdefault((operation, first, second), len(places))
        asked.append(renumbered[forest.asked])
    coordinates = replace(forests[0].coordinates, recipes=np.array([*places]), table=np.frombuffer(b"".join(tables)))
    borders, alpha = (np.concatenate([getattr(each, name) for each in forests]) for name in ("borders", "alpha"))
    return Forest(coordinates, np.concatenate(asked), borders, alpha)
