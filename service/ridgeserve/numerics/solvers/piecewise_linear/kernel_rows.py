"""A kernel matrix whose rows are computed when first used. An SVM uses only those that come near its margin."""

import numpy as np
from scipy import sparse

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import overflow_error

# A larger block is gathered faster row by row.
MOST_ROWS_AT_ONCE = 300


class KernelRows:
    """For a semidefinite kernel, none of whose values exceeds its diagonal."""

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self._gram = Gram(kernel, points)
        self.diagonal = self._gram.diagonal(points)
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isfinite(self.diagonal.sum()):
                raise overflow_error(kernel)
        # Filled from the top, so the rest never takes up memory.
        self._stored, self._count = np.empty((len(points),) * 2), 0
        self._slots = np.full(len(points), -1)

    def __len__(self) -> int:
        return len(self._slots)

    def product(self, vector: Floats) -> Floats:
        """K·vector"""
        rows = np.flatnonzero(vector)
        slots = self._slots_of(rows)
        if 2 * len(rows) > self._count:
            return np.bincount(slots, vector[rows], self._count) @ self._stored[: self._count]
        return (sparse.csr_array((vector[rows], slots, [0, len(rows)]), shape=(1, len(self))) @ self._stored)[0]

    def block(self, rows: Indices) -> Floats:
        slots = self._slots_of(rows)
        return self._stored[np.ix_(slots, rows)]

    def lower_block(self, rows: Indices) -> Floats:
        """The same for LAPACK. Only the lower triangle is to be read."""
        if len(rows) <= MOST_ROWS_AT_ONCE:
            return self.block(rows).T
        block = np.zeros((len(rows), len(rows)))
        for place, slot in enumerate(self._slots_of(rows).tolist()):
            self._stored[slot].take(rows[place:], out=block[place, place:], mode="clip")
        return block.T

    def _slots_of(self, rows: Indices) -> Indices:
        new = rows[self._slots[rows] < 0]
        if len(new):
            start, self._count = self._count, self._count + len(new)
            self._gram.block(self._gram.points[new], out=self._stored[start : self._count])
            self._slots[new] = np.arange(start, self._count)
        return self._slots[rows]
