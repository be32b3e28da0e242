"""Blocks of rows, small enough to solve many times over, and cutting a table into blocks of neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats, Indices
from ridgeserve.training.learning.axes import Axis
from ridgeserve.training.learning.candidates import Part
from ridgeserve.training.learning.sample import Sample

# In single or double precision.
Matrix = NDArray[np.floating[Any]]


class Block:
    def __init__(self, sample: Sample, rows: Indices) -> None:
        self.rows = rows
        self.intercept = sample.intercept
        self.targets = sample.targets[rows] - sample.intercept * sample.targets[rows].mean(axis=0)
        self.weights = sample.weights[rows]
        self.least_noise = sample.priors.least_noise
        groups = sample.groups[rows]
        self.groups = groups if len(np.unique(groups)) < len(rows) else None
        self.fixed_sums: dict[tuple[type, tuple[Axis, ...]], Matrix] = {}  # for `Pairs` to keep what does not change
        self._features = np.asfortranarray(sample.features[rows])
        self._means = self._features.mean(axis=0)
        self._coverage: dict[Axis, Floats] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def coordinates(self, part: Part, axis: Axis) -> Floats:
        """Where the rows lie on an axis, warped and scaled; for a category, their codes."""
        if axis.coded:
            return self._features[:, axis.feature]
        if part.warps(axis):
            return self._covered(axis) @ part.lengths(axis)
        values = self._features[:, axis.feature]
        if part.family.additive and not self.intercept:
            return values * (part.scale_of(axis) / axis.reach)
        return (values - self._means[axis.feature]) * (part.scale_of(axis) / axis.deviation)

    def shifts(self, part: Part, axis: Axis) -> Floats:
        """rows × moves: how fast each move of a tuned axis changes the coordinates."""
        amounts = part.tuned[axis]
        if len(amounts) == 1:
            return self.coordinates(part, axis)[:, None]
        return self._covered(axis) @ (part.lengths(axis)[:, None] * axis.moves[0][:, : len(amounts)])

    def _covered(self, axis: Axis) -> Floats:
        if axis not in self._coverage:
            self._coverage[axis] = axis.coverage(self._features[:, axis.feature])
        return self._coverage[axis]


def neighbourhoods(
    sample: Sample, rows: Indices, size: int, count: int, part: Part, random: np.random.Generator
) -> list[Indices]:
    """Up to `count` of the cells that the rows fall into when halved again and again, along what `part` finds far."""
    points = _embed(Block(sample, rows), part, random)

    def cells(members: Indices, pieces: int) -> list[Indices]:
        if pieces == 1:
            return [rows[members]]
        centered = points[members] - points[members].mean(axis=0)
        direction = random.normal(size=points.shape[1])
        for _ in range(2):  # two power iterations lean towards the longest extent, yet leave some variety
            direction = centered.T @ (centered @ direction)
            direction /= np.abs(direction).max() or 1.0
        ordered = members[np.argsort(centered @ direction, kind="stable")]
        cut = len(members) * (pieces // 2) // pieces
        return cells(ordered[:cut], pieces // 2) + cells(ordered[cut:], pieces - pieces // 2)

    found = cells(np.arange(len(rows)), -(-len(rows) // size))
    kept = min(count, len(found))
    return [found[(2 * index + 1) * len(found) // (2 * kept)] for index in range(kept)]


def _embed(block: Block, part: Part, random: np.random.Generator) -> Floats:
    """The rows as points, where each level of a category has a random spot in a plane."""
    columns = []
    for axis in (*part.tuned, *(axis for axis in part.others if axis.share)):
        if axis.coded:
            spots = random.normal(size=(int(axis.column.max()) + 2, 2)) * (part.scale_of(axis) / 2**0.5)
            columns += list(spots[block.coordinates(part, axis).astype(np.intp)].T)
        else:
            columns.append(block.coordinates(part, axis))
    return np.column_stack(columns)
