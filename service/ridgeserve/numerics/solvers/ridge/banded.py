"""A symmetric matrix as Q B Qᵀ with B banded, after which each shift of it is solved in linear time.

LAPACK's reduction to tridiagonal form reads the whole matrix for every column. Stopping at a band takes only matrix
products, which are not held back by memory.
"""

import numpy as np
from scipy.linalg import blas, lapack

from ridgeserve.arrays import Floats

WIDTH = 64


class Banded:
    def __init__(self, matrix: Floats) -> None:
        """Reads the lower triangle of a Fortran-ordered matrix, and overwrites it."""
        self._band = np.zeros((WIDTH + 1, len(matrix)), order="F")
        self._reflectors: list[tuple[Floats, Floats]] = []
        while len(matrix) > WIDTH:
            rank = min(WIDTH, len(matrix) - WIDTH)
            packed, factor, _ = lapack.dgeqrt(rank, matrix[WIDTH:, :WIDTH])
            self._keep(np.vstack([matrix[:WIDTH, :WIDTH], packed[:rank]]))
            vectors = packed[:, :rank]
            vectors[:rank] = np.tril(vectors[:rank], -1) + np.eye(rank)
            self._reflectors.append((vectors, factor))
            matrix = _reflect(_without_leading(matrix), vectors, factor)
        self._keep(matrix)

    def _keep(self, columns: Floats) -> None:
        for index, column in enumerate(columns.T):
            within = column[index : index + WIDTH + 1]
            self._band[: len(within), WIDTH * len(self._reflectors) + index] = within

    def rotate(self, columns: Floats, *, back: bool = False) -> Floats:
        """Qᵀ times the columns or, going back, Q times them."""
        columns = np.array(columns)
        for vectors, factor in reversed(self._reflectors) if back else self._reflectors:
            rows = columns[-len(vectors) :]
            rows[:] = lapack.dgemqrt(vectors, factor, rows, trans="N" if back else "T")[0]
        return columns

    def solve(self, shift: float, sides: Floats) -> Floats | None:
        """(B + shift I)⁻¹ times the sides, or None if that matrix is not positive definite."""
        band = self._band.copy(order="F")
        band[0] += shift
        _, solved, failed = lapack.dpbsv(band, sides, lower=True, overwrite_ab=True)
        return None if failed else solved


def _without_leading(matrix: Floats) -> Floats:
    """The lower triangle past the first WIDTH rows and columns, moved up in place: BLAS takes it only without gaps."""
    count = len(matrix) - WIDTH
    rest = matrix.ravel(order="F")[: count * count].reshape((count, count), order="F")
    for start in range(0, count, WIDTH):
        rest[start:, start : start + WIDTH] = matrix[start + WIDTH :, start + WIDTH : start + 2 * WIDTH]
    return rest


def _reflect(matrix: Floats, vectors: Floats, factor: Floats) -> Floats:
    """HᵀAH in place, where H = I − V T Vᵀ, as one symmetric update A − V Uᵀ − U Vᵀ."""
    scaled = blas.dtrmm(1.0, factor, vectors, side=1)
    image = blas.dsymm(1.0, matrix, scaled, lower=True)
    update = blas.dgemm(-0.5, vectors, blas.dgemm(1.0, scaled, image, trans_a=True), 1.0, image, overwrite_c=True)
    return blas.dsyr2k(-1.0, vectors, update, 1.0, matrix, lower=True, overwrite_c=True)
