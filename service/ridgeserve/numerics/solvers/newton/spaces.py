"""The functions that Newton's method chooses among, each split into a few explicit columns and a tail."""

from typing import Protocol

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.kernels.symmetric import Symmetric
from ridgeserve.numerics.problem import Fit, Problem
from ridgeserve.numerics.solvers.basis import Basis
from ridgeserve.numerics.solvers.iterative import kernel_matrix

# About this many explicit columns are shared out among the outputs.
HEAD_COLUMNS = 400
# A centre that adds less than this share of the largest diagonal would magnify rounding.
LEAST_PIVOT: dict[type, float] = {np.float64: 1e-6, np.float32: 1e-3}


class Split(Protocol):
    """A function is a column c of coefficients, and ‖f‖² = c·image(c), leaving out b.

    The first coefficients multiply `head`, and with an intercept c₀ is b. `tail_size` is about the mean square, over
    the rows, of any other function of norm 1.
    """

    head: Floats
    tail_size: float

    def penalties(self, penalty: float) -> Floats:
        """λ for each coefficient."""

    def image(self, coefficients: Floats) -> Floats: ...

    def outputs(self, image: Floats) -> Floats: ...

    def gather(self, pulls: Floats) -> Floats:
        """The coefficients of Σ pullᵢ (k(xᵢ, ·) + 1)."""


class KernelSplit(Split, Protocol):
    def fit(self, coefficients: Floats) -> Fit: ...


class BasisSplit:
    """Coefficients are the weights of a basis."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self.head, tail = np.hsplit(basis.matrix, [_head_columns(basis.problem)])
        self.tail_size = float(np.einsum("ij,ij->", tail, tail)) / max(tail.size, 1)

    def penalties(self, penalty: float) -> Floats:
        return self.basis.penalties(penalty)

    def image(self, coefficients: Floats) -> Floats:
        return coefficients

    def outputs(self, image: Floats) -> Floats:
        return self.basis.matrix @ image

    def gather(self, pulls: Floats) -> Floats:
        return self.basis.matrix.T @ pulls

    def fit(self, coefficients: Floats) -> Fit:
        return self.basis.fit(coefficients)


class NystromSplit:
    """K = ΦΦᵀ + T, with Φ the Nyström features of random centres. Outputs are b + Φθ + Tβ; K is never factorised.

    K and Φ are kept in the precision `dtype`.
    """

    def __init__(self, problem: Problem, kernel: Kernel, dtype: type = np.float64) -> None:
        self.problem, self.kernel, self._dtype = problem, kernel, dtype
        gram = Gram(kernel, problem.features)
        self._matrix = kernel_matrix(problem, kernel) if dtype is np.float64 else Symmetric(kernel, problem.features)
        centers = np.random.default_rng(0).permutation(len(problem))[: _head_columns(problem)]
        diagonal, rows = gram.diagonal(problem.features), gram.block(problem.features[centers])
        least = LEAST_PIVOT[dtype] * diagonal[centers].max()
        factor, order, rank, _ = lapack.dpstrf(rows[:, centers], tol=least, lower=True)
        self._centers, self._factor = centers[order[:rank] - 1], factor[:rank, :rank]
        self._first = int(problem.intercept)
        self.head = np.ones((len(problem), self._first + rank), dtype, order="F")
        self._features = self.head[:, self._first :]
        self._features[:] = blas.dtrsm(1.0, self._factor, rows[order[:rank] - 1].T, side=1, lower=True, trans_a=True)
        unexplained = diagonal.sum() - np.square(self._features).sum(dtype=float)
        self.tail_size = max(float(unexplained), 0.0) / len(problem) ** 2

    def penalties(self, penalty: float) -> Floats:
        return np.where(np.arange(sum(self.head.shape)) < self._first, 0.0, penalty)

    def image(self, coefficients: Floats) -> Floats:
        theta, beta = np.vsplit(coefficients, [self.head.shape[1]])
        beta = beta.astype(self._dtype, copy=False)
        return np.vstack([theta, self._matrix @ beta - self._features @ (self._features.T @ beta)])

    def outputs(self, image: Floats) -> Floats:
        theta, tail = np.vsplit(image, [self.head.shape[1]])
        return self.head @ theta.astype(self._dtype, copy=False) + tail

    def gather(self, pulls: Floats) -> Floats:
        return np.vstack([self.head.T @ pulls.astype(self._dtype, copy=False), pulls])

    def fit(self, coefficients: Floats) -> Fit:
        intercept, theta, alpha = np.vsplit(coefficients.copy(), [self._first, self.head.shape[1]])
        missing = theta - self._features.T @ alpha
        alpha[self._centers] += linalg.solve_triangular(self._factor, missing, "T", lower=True, check_finite=False)
        return Fit(Expansion(self.kernel, self.problem.features, alpha, intercept.sum(axis=0)), np.arange(len(alpha)))


def _head_columns(problem: Problem) -> int:
    return max(int(HEAD_COLUMNS / problem.targets.shape[1] ** 0.5), 32)
