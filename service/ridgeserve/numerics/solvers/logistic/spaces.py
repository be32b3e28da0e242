"""The functions that Newton's method chooses among, each split into a few explicit columns and a tail."""

from typing import Protocol

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem
from ridgeserve.numerics.solvers.basis import Basis
from ridgeserve.numerics.solvers.iterative import kernel_matrix

# About this many explicit columns are shared out among the outputs.
HEAD_COLUMNS = 400
# A centre that adds less than this share of the largest diagonal would magnify rounding.
LEAST_PIVOT = 1e-6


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
    """K = ΦΦᵀ + T, with Φ the Nyström features of random centres. Outputs are b + Φθ + Tβ; K is never factorised."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        self.problem, self.kernel = problem, kernel
        self._matrix = matrix = kernel_matrix(problem, kernel)
        centers = np.random.default_rng(0).permutation(len(problem))[: _head_columns(problem)]
        least = LEAST_PIVOT * matrix.diagonal()[centers].max()
        factor, order, rank, _ = lapack.dpstrf(matrix[np.ix_(centers, centers)], tol=least, lower=True)
        self._centers, self._factor = centers[order[:rank] - 1], factor[:rank, :rank]
        self._first = int(problem.intercept)
        self.head = np.ones((len(problem), self._first + rank), order="F")
        self._features = self.head[:, self._first :]
        self._features[:] = linalg.solve_triangular(self._factor, matrix[self._centers], lower=True).T
        self.tail_size = max(float(matrix.trace() - np.square(self._features).sum()), 0.0) / matrix.size

    def penalties(self, penalty: float) -> Floats:
        return np.where(np.arange(sum(self.head.shape)) < self._first, 0.0, penalty)

    def image(self, coefficients: Floats) -> Floats:
        theta, beta = np.vsplit(coefficients, [self.head.shape[1]])
        return np.vstack([theta, self._matrix @ beta - self._features @ (self._features.T @ beta)])

    def outputs(self, image: Floats) -> Floats:
        theta, tail = np.vsplit(image, [self.head.shape[1]])
        return self.head @ theta + tail

    def gather(self, pulls: Floats) -> Floats:
        return np.vstack([self.head.T @ pulls, pulls])

    def fit(self, coefficients: Floats) -> Fit:
        intercept, theta, alpha = np.vsplit(coefficients.copy(), [self._first, self.head.shape[1]])
        missing = theta - self._features.T @ alpha
        alpha[self._centers] += linalg.solve_triangular(self._factor, missing, "T", lower=True, check_finite=False)
        return Fit(Expansion(self.kernel, self.problem.features, alpha, intercept.sum(axis=0)), np.arange(len(alpha)))


def _head_columns(problem: Problem) -> int:
    return max(int(HEAD_COLUMNS / problem.targets.shape[1] ** 0.5), 32)
