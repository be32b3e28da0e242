"""Expected improvement on a ridge regression's best row, under the Gaussian process of its kernel."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import erfcx, log_ndtr

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem

# As a share of the kernel's largest value, the noise that keeps a factorisation sound.
JITTER = 1e-10


class Process:
    """`values` are to be maximised. A row has the noise variance λ/weight, and the mean has a flat prior."""

    def __init__(self, kernel: Kernel, problem: Problem, values: Floats, penalty: float) -> None:
        self._kernel = kernel
        self._fit(problem.features, values, penalty / problem.weights)
        self._scale = max(float(self._residual @ self._residual) / max(len(values) - 1, 1), 1e-200)
        self.noise = self._scale * penalty
        self._best = self.posterior(problem.features)[0].max()

    def believe(self, row: Floats) -> None:
        """Takes the prediction for a row as its result, so that the next choice goes elsewhere."""
        (mean,), _ = self.posterior(row[None])
        self._fit(np.vstack([self._gram.points, row]), np.append(self._values, mean), np.append(self._noises, 0.0))
        self._best = max(self._best, mean)

    def posterior(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance."""
        along = self._solve(self._gram.block(rows).T)
        uncovered = np.square(1 - self._ones @ along) / (self._ones @ self._ones)
        variance = self._gram.diagonal(rows) - np.square(along).sum(axis=0) + uncovered
        return self._mean + self._residual @ along, self._scale * np.maximum(variance, self._jitter)

    @np.errstate(all="ignore")
    def log_improvement(self, rows: Floats) -> Floats:
        """In logarithms, since it rounds to 0 for most rows once the best is nearly known."""
        mean, variance = self.posterior(rows)
        z = np.clip((mean - self._best) / np.sqrt(variance), -1e4, 1e4)
        # zΦ(z) + φ(z) = Φ(z) (z + φ(z)/Φ(z))
        gain = log_ndtr(z) + np.log(z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))
        return np.nan_to_num(gain + np.log(variance) / 2, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

    def _fit(self, rows: Floats, values: Floats, noises: Floats) -> None:
        self._gram, self._values, self._noises = Gram(self._kernel, rows), values, noises
        matrix = self._gram.block(rows)
        self._jitter = JITTER * (matrix.max() or 1.0)
        self._factor = cholesky(matrix + np.diag(noises + self._jitter), lower=True)
        self._ones, whitened = self._solve(np.ones(len(rows))), self._solve(values)
        self._mean = self._ones @ whitened / (self._ones @ self._ones)
        self._residual = whitened - self._mean * self._ones

    def _solve(self, columns: Floats) -> Floats:
        return solve_triangular(self._factor, columns, lower=True, check_finite=False)
