"""Some rows as the centres of a smaller expansion, with the Cholesky factor of their kernel matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats, Indices
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import overflow_error


@dataclass(frozen=True, eq=False)
class Centers:
    """`points` are the table's `rows`: by pivot, less those that the others span. `factor` is their matrix's L."""

    kernel: Kernel
    points: Floats
    rows: Indices
    factor: Floats

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def factored(cls, kernel: Kernel, features: Floats, rows: Indices) -> Self:
        gram = Gram(kernel, features[rows])
        matrix = gram.triangle()
        largest = float(matrix.diagonal().max())
        if not np.isfinite(largest * len(rows)):
            raise overflow_error(kernel)
        if largest == 0:  # the kernel spans nothing, and this pivot leaves every α at 0
            matrix[0, 0] = largest = 1.0
        tolerance = (len(rows) * EPSILON + 8 * gram.rounding) * largest
        factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True, overwrite_a=True)
        factor, rows = np.asfortranarray(factor[:rank, :rank]), rows[pivots[:rank] - 1]
        for column in range(rank):
            factor[:column, column] = 0.0
        return cls(kernel, features[rows], rows, factor)
