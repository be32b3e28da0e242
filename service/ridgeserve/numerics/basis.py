"""Explicit coordinates for a kernel's functions on the training rows, for solvers that work on weights."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ridgeserve.arrays import Floats
from ridgeserve.notes import Note
from ridgeserve.numerics.categories import unit_vectors
from ridgeserve.numerics.design import Design
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.gram import Gram
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.measures import EPSILON
from ridgeserve.numerics.problem import Fit, Problem, indefinite_error, overflow_error

# The unit vectors of this many columns are cheap to store, however few the rows.
MOST_COLUMNS_BEYOND_ROWS = 500


class Basis(ABC):
    """Outputs are `matrix @ θ`. With an intercept, θ₀ is b; the squares of the rest sum to ‖f‖².

    Columns come roughly in order of importance.
    """

    lowest_eigenvalue = 0.0

    def __init__(self, problem: Problem, kernel: Kernel, rank: int) -> None:
        self.problem, self.kernel = problem, kernel
        self.first = int(problem.intercept)
        self.matrix = np.ones((len(problem), self.first + rank), order="F")
        self.coordinates = self.matrix[:, self.first :]

    def penalties(self, penalty: float) -> Floats:
        """λ for each column."""
        if penalty + self.lowest_eigenvalue < 0:
            raise indefinite_error(self.kernel, penalty)
        return np.where(np.arange(self.matrix.shape[1]) < self.first, 0.0, penalty)

    def fit(self, theta: Floats, alpha: Floats | None = None) -> Fit:
        """The expansion of θ, columns × outputs. Many α give one θ; it stays close to `alpha`, if that is given."""
        intercept = theta[0] if self.first else np.zeros(theta.shape[1])
        return self._fit(theta[self.first :], intercept, alpha)

    @abstractmethod
    def _fit(self, theta: Floats, intercept: Floats, alpha: Floats | None) -> Fit: ...


class LinearBasis(Basis):
    """The features along their principal axes, centred if there is an intercept."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        self._design = design = Design(problem, kernel)
        self._axes = design.svd[2]
        super().__init__(problem, kernel, self._axes.shape[1])
        for rows in design.blocks:
            self.coordinates[rows] = design.centered(problem.features[rows]) @ self._axes

    def _fit(self, theta: Floats, intercept: Floats, alpha: Floats | None) -> Fit:
        weights = self._axes @ theta
        shifted = intercept - self._design.center @ weights
        return Fit(Expansion(self.kernel, unit_vectors(self.kernel.levels), weights, shifted), None)


class CholeskyBasis(Basis):
    """K = LLᵀ by pivoting, cut where the rest is rounding."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        gram = Gram(kernel, problem.features)
        matrix = gram.triangle()
        largest = matrix.diagonal().max()
        if not np.isfinite(matrix.trace()):
            raise overflow_error(kernel)
        floor = largest * (EPSILON * len(problem) + 8 * gram.rounding)
        factor, order, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True, overwrite_a=True)
        super().__init__(problem, kernel, rank)
        order -= 1
        for column in range(rank):
            factor[:column, column] = 0.0
            self.coordinates[order, column] = factor[:, column]
        self._pivots = order[:rank]

    def _fit(self, theta: Floats, intercept: Floats, alpha: Floats | None) -> Fit:
        alpha = np.zeros((len(self.problem), theta.shape[1])) if alpha is None else alpha.copy()
        missing = theta - self.coordinates.T @ alpha
        triangle = self.coordinates[self._pivots]
        alpha[self._pivots] += linalg.solve_triangular(triangle, missing, trans="T", lower=True, check_finite=False)
        return Fit(Expansion(self.kernel, self.problem.features, alpha, intercept), np.arange(len(alpha)))


class EigenBasis(Basis):
    """The eigenvectors of positive eigenvalue. Along the others ‖f‖² is negative, and only ridge has a minimum."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        gram = Gram(kernel, problem.features)
        matrix = gram.triangle()
        if not np.isfinite(matrix.sum()):
            raise overflow_error(kernel)
        values, vectors = linalg.eigh(matrix, overwrite_a=True, check_finite=False, driver="evd")
        floor = 8 * np.abs(values).sum() * max(EPSILON, gram.rounding)
        self._values = values[values > floor][::-1]
        super().__init__(problem, kernel, len(self._values))
        np.multiply(vectors[:, ::-1][:, : len(self._values)], np.sqrt(self._values), out=self.coordinates)
        self.lowest_eigenvalue = float(values[0]) if values[0] < -floor else 0.0

    def _fit(self, theta: Floats, intercept: Floats, alpha: Floats | None) -> Fit:
        alpha = self.coordinates @ (theta / self._values[:, None])
        note = Note(
            "negative_eigenvalues",
            f"The {self.kernel.name} kernel has negative eigenvalues on these rows, down to "
            f"{self.lowest_eigenvalue:.3g}, so the fit uses only the positive ones. The rbf `kernel` has none.",
        )
        expansion = Expansion(self.kernel, self.problem.features, alpha, intercept)
        return Fit(expansion, np.arange(len(alpha)), (note,) if self.lowest_eigenvalue else ())


def in_feature_space(kernel: Kernel, rows: int) -> bool:
    """Whether `absolute`, `svm` and `logistic` solve for the weights, and so need no kernel matrix."""
    width = sum(max(count, 1) for count in kernel.levels)
    return kernel.is_plain_linear and width <= max(rows, MOST_COLUMNS_BEYOND_ROWS)


def make_basis(problem: Problem, kernel: Kernel) -> Basis:
    if in_feature_space(kernel, len(problem)):
        return LinearBasis(problem, kernel)
    return CholeskyBasis(problem, kernel) if kernel.semidefinite else EigenBasis(problem, kernel)
