"""Features φ(x) that span the same functions as the centres' k(zⱼ, x), but can be squared and summed safely.

The normal equations square the condition number of the centres' matrix LLᵀ. Whitening by L⁻¹ mends that and
doubles the work. So only the leading pivots are whitened, and projected out of the rest, which are of one size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from ridgeserve.arrays import EPSILON, Floats, Indices
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import overflow_error

# The pivots left unwhitened lie within this factor, so that squaring costs at most half of the digits.
WIDEST_PIVOT_RANGE = 1e4
CHUNK_ROWS = 2_048


@dataclass(frozen=True, eq=False)
class CenterBasis:
    """`points` are the centres `order`: by pivot, less those that the others span. `lead` and `below` are L's
    leading columns, cut into their triangle and the rows under it.
    """

    kernel: Kernel
    points: Floats
    order: Indices
    lead: Floats
    below: Floats

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def span(cls, kernel: Kernel, centers: Floats, spread: float = WIDEST_PIVOT_RANGE) -> tuple[Self, Floats]:
        """The basis, and the lower triangle of the P for which ‖φ·β‖² = βᵀPβ."""
        gram = Gram(kernel, centers)
        matrix = gram.triangle()
        largest = float(matrix.diagonal().max())
        if not np.isfinite(largest * len(centers)):
            raise overflow_error(kernel)
        if largest == 0:  # the kernel spans nothing, and this pivot leaves every α at 0
            matrix[0, 0] = largest = 1.0
        tolerance = (len(centers) * EPSILON + 8 * gram.rounding) * largest
        factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True, overwrite_a=True)
        sizes, order = np.square(factor.diagonal()[:rank]), pivots[:rank].astype(np.intp) - 1
        whitened = max(int(np.count_nonzero(sizes >= spread * sizes[-1])), 1)
        lead, below = (np.array(part, order="F") for part in np.split(factor[:rank, :whitened], [whitened]))
        # LAPACK multiplies UUᵀ but not LLᵀ, so the rest of L is turned round.
        turned = np.array(factor[whitened:rank, whitened:rank][::-1, ::-1], order="F")
        del matrix, factor
        norms = np.eye(rank, order="F")
        if len(turned):
            norms[whitened:, whitened:] = lapack.dlauum(turned, overwrite_c=True)[0][::-1, ::-1]
        return cls(kernel, centers[order], order, lead, below), norms

    def chunks(self, rows: Floats, spare: int = 0) -> Iterator[tuple[slice, Floats]]:
        """φ of a few rows at a time, in Fortran order and with `spare` unset columns after it. The array is reused."""
        whitened, width = len(self.lead), len(self) + spare
        buffer = np.empty(min(len(rows), CHUNK_ROWS) * width)
        for top in range(0, len(rows), CHUNK_ROWS):
            part = rows[top : top + CHUNK_ROWS]
            values = buffer[: len(part) * width].reshape((len(part), width), order="F")
            Gram(self.kernel, part).block(self.points, out=values.T[: len(self)])
            first, rest = values[:, :whitened], values[:, whitened : len(self)]
            blas.dtrsm(1.0, self.lead, first, side=1, lower=True, trans_a=True, overwrite_b=True)
            if rest.size:
                blas.dgemm(-1.0, first, self.below, 1.0, rest, trans_b=True, overwrite_c=True)
            yield slice(top, top + CHUNK_ROWS), values

    def alpha(self, coefficients: Floats) -> Floats:
        """From coefficients of φ to those of the `points`."""
        first, rest = np.split(coefficients, [len(self.lead)])
        first = solve_triangular(self.lead, first - self.below.T @ rest, lower=True, trans="T", check_finite=False)
        return np.vstack([first, rest])

    @np.errstate(over="ignore", invalid="ignore")
    def missed(self, rows: Floats) -> Floats:
        """The part of each k(x, x) that the whitened features leave out."""
        missed = Gram(self.kernel, self.points[:1]).diagonal(rows)
        for chunk, values in self.chunks(rows):
            first = values[:, : len(self.lead)]
            missed[chunk] -= np.einsum("ij,ij->i", first, first)
        return np.fmax(missed, 0.0)
