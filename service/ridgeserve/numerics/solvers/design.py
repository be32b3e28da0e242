"""The design matrix of a linear fit, reduced by QR. The normal equations would square its condition number."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.numerics.kernels.categories import expand_categories
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.posterior import observations
from ridgeserve.numerics.problem import Problem, overflow_error
from ridgeserve.numerics.spectrum import Spectrum

BLOCK_VALUES = 60_000
# Jacobi's method keeps small singular values accurate when columns differ in scale, but is slow past this width.
MOST_JACOBI_COLUMNS = 400


class Design:
    """X is the features with categories expanded, centred if there is an intercept, times the weights' roots."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        self.problem = problem
        self.levels = kernel.levels
        self.width = kernel.width
        height = max(BLOCK_VALUES // self.width, 4 * self.width)
        self.blocks = [slice(top, top + height) for top in range(0, len(problem), height)]
        with np.errstate(over="ignore", invalid="ignore"):
            self.center = self._mean() if problem.intercept else np.zeros(self.width)
            reduced = self._reduce()
            if not np.isfinite(np.square(reduced[:, : self.width]).sum() + reduced.sum()):
                raise overflow_error(kernel)
        # X = QR, and `projected` is Qᵀy.
        self.triangle, self.projected = (
            reduced[: self.width, : self.width],
            reduced[: self.width, self.width :],
        )
        self._beyond = reduced[self.width :, self.width :]

    def centered(self, features: Floats) -> Floats:
        return expand_categories(features, self.levels) - self.center

    @cached_property
    def svd(self) -> tuple[Floats, Floats, Floats]:
        """R = U diag(s) Vᵀ as (U, s, V), cut to the rank, with s descending."""
        square = len(self.triangle) == self.width
        if square and self.width <= MOST_JACOBI_COLUMNS:
            values, left, right, work, _, _ = lapack.dgejsv(self.triangle, joba=0, jobr=0, jobp=0)
            values = values * (work[0] / work[1])
        else:
            left, values, right = linalg.svd(self.triangle, full_matrices=False)
            right = right.T
        rank = min(self._rank(), np.count_nonzero(values))
        return left[:, :rank], values[:rank], right[:, :rank]

    def coefficients(self, penalties: Floats) -> Floats:
        """Ridge weights, penalties × columns × outputs; least-norm where λ = 0 leaves them open."""
        left, values, right = self.svd
        filters = 1 / (values + penalties[:, None] / values)
        return right @ (filters[:, :, None] * (left.T @ self.projected))

    def unexplained(self) -> Floats:
        """Each output's weighted sum of squared residuals under least squares."""
        left = self.svd[0]
        within = self.projected - left @ (left.T @ self.projected)
        return np.square(within).sum(axis=0) + np.square(self._beyond).sum(axis=0)

    def _rank(self) -> int:
        # Evaluated on columns of one length, so that a column's unit cannot decide it.
        lengths = np.linalg.norm(self.triangle, axis=0)
        values = linalg.svdvals(self.triangle / np.where(lengths > 0, lengths, 1.0))
        tolerance = 16 * EPSILON * np.sqrt(max(len(self.problem), self.width)) * values[0]
        return min(int((values > tolerance).sum()), len(self.problem) - self.problem.intercept)

    def _mean(self) -> Floats:
        # Taken about the first row, so that a constant column centres to exactly 0.
        features, weights = self.problem.features, self.problem.weights
        first = expand_categories(features[:1], self.levels)[0]
        sums = [weights[rows] @ (expand_categories(features[rows], self.levels) - first) for rows in self.blocks]
        return first + np.sum(sums, axis=0) / weights.sum()

    def _reduce(self) -> Floats:
        """The R of [X y], from one block of rows at a time, each small enough to stay in cache."""
        problem = self.problem
        reduced = np.empty((0, self.width + problem.targets.shape[1]))
        for rows in self.blocks:
            roots = np.sqrt(problem.weights[rows])
            stacked = np.empty((len(reduced) + len(roots), reduced.shape[1]), order="F")
            stacked[: len(reduced)] = reduced
            fresh = stacked[len(reduced) :]
            fresh[:, : self.width] = self.centered(problem.features[rows])
            fresh[:, self.width :] = problem.targets[rows] - problem.offset
            fresh *= roots[:, None]
            size = min(stacked.shape)
            reduced = np.triu(lapack.dgeqrt(min(size, 32), stacked, overwrite_a=True)[0][:size])
        return reduced


def design_bytes(kernel: Kernel, rows: int) -> float:
    """A block of rows, its triangle, and the workspace of its singular value decomposition."""
    return 8 * 15 * kernel.width * min(rows, kernel.width)


def linear_spectrum(problem: Problem, kernel: Kernel) -> Spectrum:
    # A power of two costs no digits, and keeps the targets' squares in range.
    unit = np.ldexp(0.5, np.frexp(np.abs(problem.targets).max())[1])
    design = Design(replace(problem, targets=problem.targets / unit), kernel)
    left, values, _ = design.svd
    missing = (0, design.width - len(values))
    return Spectrum(
        eigenvalues=np.pad(np.square(values), missing),
        projections=np.pad(unit * np.sqrt(np.square(left.T @ design.projected).mean(axis=1)), missing),
        remainder=float(unit * np.sqrt(design.unexplained().mean())),
        freedom=observations(problem.weights) - problem.intercept,
        rows=len(problem),
        sampled_rows=len(problem),
    )
