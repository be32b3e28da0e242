"""A large ridge system solved to double precision from a single-precision factor, in half the time and memory.

The factor only proposes steps. Residuals are computed in double precision from the kernel itself, and a solution is
accepted once they are as small as a double-precision factor's rounding could leave them.
"""

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.numerics import tiled
from ridgeserve.numerics.kernels.measures import SquaredEuclidean
from ridgeserve.numerics.solvers.system import System

# Each step evaluates the kernel anew, which pays only with this many rows, and this many for each feature and output.
FEWEST_ROWS, ROWS_PER_COLUMN = 7_000, 300
# K's trace over λ. Past this, steps gain too few digits.
WORST_CONDITION = 2e6
MOST_STEPS = 10
# Added to every value, far below the diagonal's rounding. Subnormal numbers would slow the factorisation severalfold.
LIFT = 1e-10


def suits(system: System, penalty: float) -> bool:
    (term, *others), problem = system.gram.kernel.terms, system.problem
    columns = problem.features.shape[1] + problem.targets.shape[1]
    quick = not others and term.family.measure is SquaredEuclidean and term.weight == 1
    large = len(problem) >= max(FEWEST_ROWS, ROWS_PER_COLUMN * columns)
    return quick and large and system.trace / WORST_CONDITION <= penalty <= system.trace


def solve(system: System, penalty: float, sides: Floats) -> Floats | None:
    """(S K S + λI)⁻¹ sides, or None if the steps do not get there."""
    roots, unit = system.roots[:, None], float(system.problem.weights.max())
    matrix, scales = system.gram.triangle(np.float32), (system.roots / unit**0.5).astype(np.float32)
    for column, scale in enumerate(scales):
        values = matrix[column:, column]
        values *= scale * scales[column:]
        values += LIFT
        values[0] += penalty / unit
    factor, failed = tiled.cholesky(matrix)
    solved, residuals = np.zeros_like(sides), sides
    for _ in range(0 if failed else MOST_STEPS):
        sizes = np.maximum(np.abs(residuals).max(axis=0), np.finfo(float).tiny)
        solved += lapack.spotrs(factor, residuals / sizes, lower=True)[0] * (sizes / unit)
        residuals = sides - roots * system.gram.dot(system.problem.features, roots * solved) - penalty * solved
        if (np.abs(residuals).max(axis=0) <= EPSILON * system.trace * np.abs(solved).mean(axis=0)).all():
            return solved
    return None
