"""Nearest points in a kernel's own geometry: its scales, warps and categories."""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.gram import TILE_VALUES
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.terms import BoundTerm

# Stands for a squared distance that overflowed, and for a point that must not be counted.
FARTHEST = 1e300


class Neighbours:
    """The squared distance is the weighted mean of what each term measures before its formula is applied.

    Between close rows that behaves like k(x,x) + k(z,z) − 2k(x,z), but it does not level off further out.
    Inner-product terms count by Euclidean distance, since cosine and sigmoid cannot tell near from far.
    """

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, kernel: Kernel, points: Floats) -> None:
        terms = [term for term in kernel.terms if term.weight] or kernel.terms[:1]
        total = sum(abs(term.weight) for term in terms)
        self._shares = [abs(term.weight) / total if total else 1.0 for term in terms]
        self._terms = [
            BoundTerm(term if term.by_distance else replace(term, family="rbf", gamma=1.0), kernel.levels, points)
            for term in terms
        ]
        self._count = len(points)

    @np.errstate(over="ignore", invalid="ignore")
    def squared_distances(self, rows: Floats) -> Floats:
        total, part = np.zeros((len(rows), self._count)), np.empty((len(rows), self._count))
        for share, bound in zip(self._shares, self._terms, strict=True):
            bound.measure.fill(part, bound.prepare(rows), bound.measure.points)
            part *= share
            total -= part
        return np.fmin(np.abs(total, out=total), FARTHEST, out=total)

    def nearest(self, rows: Floats, count: int, identities: Indices | None = None) -> tuple[Indices, Floats]:
        """Each row's `count` nearest points and their distances, nearest first.

        With `identities`, the points are the first of the rows, and a row passes over those of its own identity.
        """
        chosen, distances = np.empty((len(rows), count), dtype=np.intp), np.empty((len(rows), count))
        height = max(TILE_VALUES // self._count, 1)
        for top in range(0, len(rows), height):
            band = slice(top, top + height)
            squared = self.squared_distances(rows[band])
            if identities is not None:
                squared[identities[band, None] == identities[: self._count]] = FARTHEST
            lines = np.arange(len(squared))[:, None]
            near = np.argpartition(squared, count - 1, axis=1)[:, :count]
            chosen[band] = near[lines, squared[lines, near].argsort(axis=1)]
            distances[band] = squared[lines, chosen[band]]
        return chosen, np.sqrt(distances)
