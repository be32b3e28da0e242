"""LAPACK's work on large symmetric matrices, which are held as lower triangles in Fortran order.

In OpenBLAS's threaded `syrk`, each thread packs its whole share of the columns into a buffer of fixed size. With
AVX-512 and two threads that overflows from about 15,600 columns, and so do `potrf`, `lauum`, `potri` and `a.T @ a`,
which call it. `pstrf` and `sytrd` pass it only thin panels, and `trtri` does not use it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import get_blas_funcs, get_lapack_funcs, lapack

from ridgeserve.arrays import Floats

MOST_WHOLE, TILE = 12_288, 2_048
# Past this, `syevd`'s workspace has more values than a 32-bit integer can count.
MOST_DIVIDE_AND_CONQUER = 32_766


def _tiles(size: int) -> list[slice]:
    return [slice(top, min(top + TILE, size)) for top in range(0, size, TILE)]


def cholesky(matrix: Floats) -> tuple[Floats, bool]:
    """The factor, in the place of the matrix, and whether that failed to be positive definite."""
    potrf, trsm = get_lapack_funcs("potrf", (matrix,)), get_blas_funcs("trsm", (matrix,))
    if len(matrix) <= MOST_WHOLE:
        factor, failed = potrf(matrix, lower=True, overwrite_a=True, clean=False)
        return factor, bool(failed)
    tiles = _tiles(len(matrix))
    for index, columns in enumerate(tiles):
        left = matrix[columns, : columns.start]
        corner, failed = potrf(np.tril(matrix[columns, columns]) - left @ left.T, lower=True)
        if failed:
            return matrix, True
        matrix[columns, columns] = corner
        for rows in tiles[index + 1 :]:
            rest = matrix[rows, columns] - (left @ matrix[rows, : columns.start].T).T
            matrix[rows, columns] = trsm(1.0, corner, rest, side=1, lower=True, trans_a=True, overwrite_b=True)
    return matrix, False


def cho_factor(matrix: Floats) -> tuple[Floats, bool]:
    """As SciPy's, for `cho_solve`. The matrix is overwritten."""
    factor, failed = cholesky(matrix)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return factor, True


def squared(triangle: Floats) -> Floats:
    """LᵀL, in the place of L."""
    if len(triangle) <= MOST_WHOLE:
        return lapack.dlauum(triangle, lower=True, overwrite_c=True)[0]
    tiles = _tiles(len(triangle))
    for index, rows in enumerate(tiles):
        corner, below = np.tril(triangle[rows, rows]), triangle[rows.stop :]
        for columns in tiles[:index]:
            triangle[rows, columns] = corner.T @ triangle[rows, columns] + below[:, rows].T @ below[:, columns]
        triangle[rows, rows] = np.tril(corner.T @ corner + below[:, rows].T @ below[:, rows])
    return triangle


def inverse(factor: Floats) -> Floats:
    """(LLᵀ)⁻¹, in the place of L."""
    return squared(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def add_products(sums: NDArray[Any], values: NDArray[Any]) -> None:
    """Adds valuesᵀ values to the lower triangle of `sums`."""
    if len(sums) <= MOST_WHOLE:
        get_blas_funcs("syrk", (sums,))(1.0, values, 1.0, sums, trans=True, lower=True, overwrite_c=True)
        return
    tiles = _tiles(len(sums))
    for index, columns in enumerate(tiles):
        sums[columns, columns] += np.tril(values[:, columns].T @ values[:, columns])
        for rows in tiles[index + 1 :]:
            sums[rows, columns] += (values[:, columns].T @ values[:, rows]).T


def eigh(matrix: Floats, metric: Floats | None = None) -> tuple[Floats, Floats]:
    """Eigenvalues, ascending, and vectors that are orthonormal under `metric`. The matrix is overwritten."""
    if metric is None:
        driver = "evd" if len(matrix) <= MOST_DIVIDE_AND_CONQUER else "evr"
        return linalg.eigh(matrix, overwrite_a=True, check_finite=False, driver=driver)
    factor, _ = cho_factor(metric.copy(order="F"))
    values, vectors = eigh(lapack.dsygst(matrix, factor, lower=True, overwrite_a=True)[0])
    return values, linalg.solve_triangular(factor, vectors, "T", lower=True, overwrite_b=True, check_finite=False)
