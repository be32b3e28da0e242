"""The linear system of kernel ridge, and its factorisations.

With S = W^½, weighted ridge is the unweighted problem in S K S and S y, with S 1 in the place of the constant.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.numerics import tiled
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem, overflow_error


class Eigensystem(NamedTuple):
    """Of S K S, within the space orthogonal to S 1 if there is an intercept. Values ascend."""

    values: Floats
    vectors: Floats
    floor: float  # eigenvalues up to this size are rounding


class System:
    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        self.problem = problem
        self.gram = Gram(kernel, problem.features)
        self.roots = np.sqrt(problem.weights)
        self.targets = (problem.targets - problem.offset) * self.roots[:, None]
        with np.errstate(over="ignore"):
            diagonal = np.abs(self.gram.diagonal(problem.features)) * problem.weights
            self.trace = float(diagonal.sum())
        if not np.isfinite(self.trace):
            raise overflow_error(kernel)
        # A penalty or an eigenvalue below this cannot be told from 0.
        self.floor = 8 * (EPSILON * self.trace + self.gram.rounding * float(diagonal.max()))

    def matrix(self) -> Floats:
        """A fresh lower triangle of S K S, for LAPACK to overwrite."""
        matrix = self.gram.triangle()
        if (self.roots != 1).any():
            for column, root in enumerate(self.roots):
                matrix[column:, column] *= root * self.roots[column:]
        return matrix

    def cholesky(self, penalty: float) -> Floats | None:
        """The lower factor of S K S + λI, or None if that is indefinite or singular. The rest is undefined."""
        matrix = self.matrix()
        matrix[np.diag_indices(len(matrix))] += penalty
        factor, failed = tiled.cholesky(matrix)
        if failed:
            return None
        # With a norm of 1, `pocon` estimates the smallest eigenvalue.
        if penalty <= self.floor and lapack.dpocon(factor, 1.0, uplo="L")[0] <= self.floor:
            return None
        return factor

    def lowest_eigenvalue(self) -> float:
        """0 for a kernel that cannot have a negative one."""
        if self.gram.kernel.semidefinite:
            return 0.0
        matrix = np.nan_to_num(self.matrix(), copy=False)
        return float(linalg.eigvalsh(matrix, overwrite_a=True, subset_by_index=(0, 0))[0])

    def eigensystem(self) -> Eigensystem:
        matrix = self.matrix()
        if self.problem.intercept:
            # A reflection takes S 1 to the first axis, which is then left out.
            mirror = self.roots / np.linalg.norm(self.roots)
            mirror[0] += 1
            mirror /= np.sqrt(mirror[0])
            image = blas.dsymv(1.0, matrix, mirror, lower=True)
            image -= (mirror @ image / 2) * mirror
            matrix = blas.dsyr2(-1.0, mirror, image, a=matrix, lower=True, overwrite_a=True)
            matrix = np.asfortranarray(matrix[1:, 1:])
        values, vectors = tiled.eigh(matrix)
        if self.problem.intercept:
            vectors = np.vstack([np.zeros(len(values)), vectors])
            vectors -= np.outer(mirror, mirror @ vectors)
        noise = -2 * values.min(initial=0.0) if self.gram.kernel.semidefinite else 0.0
        return Eigensystem(values, vectors, max(self.floor, noise))

    def with_constant(self) -> Floats:
        """The right-hand sides that `split_intercept` needs solved: S y, then S 1."""
        return np.column_stack([self.targets, self.roots])


def split_intercept(solved: Floats, constant: Floats, intercept: bool) -> tuple[Floats, Floats]:
    """From A⁻¹[y, 1] to (α, b): the b for which α = A⁻¹(y − b) sums to 0."""
    for_targets, for_constant = solved[:, :-1], solved[:, -1]
    if not intercept:
        return for_targets, np.zeros(for_targets.shape[1])
    shift = constant @ for_targets / (constant @ for_constant)
    return for_targets - np.outer(for_constant, shift), shift
