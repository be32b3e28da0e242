"""Explicit coordinates for a kernel's functions on the training rows, for solvers that work on weights."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from ridgeserve.arrays import EPSILON, Floats, Indices
from ridgeserve.notes import Note
from ridgeserve.numerics import tiled
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.categories import unit_vectors
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, indefinite_error, overflow_error
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.design import Design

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

    def fit(self, theta: Floats) -> Fit:
        """The expansion of θ, columns × outputs."""
        intercept = theta[0] if self.first else np.zeros(theta.shape[1])
        return self._fit(theta[self.first :], intercept)

    @abstractmethod
    def _fit(self, theta: Floats, intercept: Floats) -> Fit: ...


class LinearBasis(Basis):
    """The features along their principal axes, centred if there is an intercept."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        self._design = design = Design(problem, kernel)
        self._axes = design.svd[2]
        super().__init__(problem, kernel, self._axes.shape[1])
        for rows in design.blocks:
            self.coordinates[rows] = design.centered(problem.features[rows]) @ self._axes

    def _fit(self, theta: Floats, intercept: Floats) -> Fit:
        weights = self._axes @ theta
        shifted = intercept - self._design.center @ weights
        return Fit(Expansion(self.kernel, unit_vectors(self.kernel.levels), weights, shifted), None)


class EigenBasis(Basis):
    """The eigenvectors of positive eigenvalue. Along the others ‖f‖² is negative, and only ridge has a minimum."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        gram = Gram(kernel, problem.features)
        matrix = gram.triangle()
        if not np.isfinite(matrix.sum()):
            raise overflow_error(kernel)
        values, vectors = tiled.eigh(matrix)
        floor = 8 * np.abs(values).sum() * max(EPSILON, gram.rounding)
        self._values = values[values > floor][::-1]
        super().__init__(problem, kernel, len(self._values))
        np.multiply(vectors[:, ::-1][:, : len(self._values)], np.sqrt(self._values), out=self.coordinates)
        if values[0] < -floor and not kernel.semidefinite:
            self.lowest_eigenvalue = float(values[0])

    def _fit(self, theta: Floats, intercept: Floats) -> Fit:
        alpha = self.coordinates @ (theta / self._values[:, None])
        note = Note(
            "negative_eigenvalues",
            f"The {self.kernel.name} kernel has negative eigenvalues on these rows, down to "
            f"{self.lowest_eigenvalue:.3g}, so the fit uses only the positive ones. The rbf `kernel` has none.",
        )
        expansion = Expansion(self.kernel, self.problem.features, alpha, intercept)
        return Fit(expansion, np.arange(len(alpha)), (note,) if self.lowest_eigenvalue else ())


class CenterFeatures(Basis):
    """Nyström's features of some of the rows."""

    def __init__(self, problem: Problem, kernel: Kernel, rows: Indices) -> None:
        self._rows, self._centers = rows, Centers.factored(kernel, problem.features, rows)
        super().__init__(problem, kernel, len(self._centers))
        Gram(kernel, problem.features).block(self._centers.points, out=self.coordinates.T)
        blas.dtrsm(1.0, self._centers.factor, self.coordinates, side=1, lower=True, trans_a=True, overwrite_b=True)

    def _fit(self, theta: Floats, intercept: Floats) -> Fit:
        alpha = np.zeros((len(self._rows), theta.shape[1]))
        solved = linalg.solve_triangular(self._centers.factor, theta, "T", lower=True, check_finite=False)
        alpha[self._rows.searchsorted(self._centers.rows)] = solved
        return Fit(Expansion(self.kernel, self.problem.features[self._rows], alpha, intercept), self._rows)


def in_feature_space(kernel: Kernel, rows: int) -> bool:
    """Whether `absolute`, `svm` and `logistic` solve for the weights, and so need no kernel matrix."""
    return kernel.is_plain_linear and kernel.width <= max(rows, MOST_COLUMNS_BEYOND_ROWS)


def needs_basis(kernel: Kernel, rows: int) -> bool:
    """Whether K is no way to the solution, as it is needlessly large or has negative eigenvalues."""
    return in_feature_space(kernel, rows) or not kernel.semidefinite


def make_basis(problem: Problem, kernel: Kernel) -> Basis:
    return (LinearBasis if in_feature_space(kernel, len(problem)) else EigenBasis)(problem, kernel)
