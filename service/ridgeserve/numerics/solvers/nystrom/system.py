"""What Nyström's solvers work on: the rows in blocks, and the centres with their Cholesky factor."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats, Indices, Mask
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Workers
from ridgeserve.numerics.problem import Problem, overflow_error

FEWEST_BLOCKS, MOST_BLOCKS, USUAL_BLOCK_ROWS = 16, 1_024, 32_768


class Blocks:
    """As the workers keep them, with `offset` taken from the targets. The cuts do not depend on who works."""

    def __init__(self, problem: Problem, offset: Floats, centers: int, workers: Workers) -> None:
        self.problem, self.offset, self.workers, count = problem, offset, workers, len(problem)
        # A block must be worth the m × m sums that it may send back.
        height = max(min(-(-count // FEWEST_BLOCKS), USUAL_BLOCK_ROWS), -(-count // MOST_BLOCKS), 2 * centers)
        shifted = replace(problem, targets=problem.targets - offset)
        self.cuts = [slice(top, top + height) for top in range(0, count, height)]
        self.handles = [workers.keep(shifted.take(cut)) for cut in self.cuts]

    def mask(self, rows: Indices) -> Mask:
        mask = np.zeros(len(self.problem), bool)
        mask[rows] = True
        return mask

    def among(self, chosen: Mask, *others: list[object]) -> list[tuple[object, ...]]:
        """For each block that has chosen rows: the block, which rows those are, and its entry in the other lists."""
        blocks = zip(self.cuts, self.handles, *others, strict=True)
        return [(block, chosen[cut], *rest) for cut, block, *rest in blocks if chosen[cut].any()]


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


class Solutions(NamedTuple):
    """α as points × (penalties · outputs), and for each λ the intercepts and whether that is the one true minimum."""

    alphas: Floats
    intercepts: Floats
    regular: Mask
