"""A Gaussian process with a free intercept, whose kernel is a weighted sum of fixed terms.

It works on each value's difference from the first, which removes the intercept and gives the restricted likelihood.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.temporal import Points, TimeTerm

MOST_STEPS, LONGEST_STEP, ENOUGH_GAIN = 30, 2.5, 0.03
# Of the largest variance, added to the diagonal so that a series with no noise can be factorised.
JITTER = 1e-13


class Prior(NamedTuple):
    """A term's weight is log-normal, with this median and this deviation of its logarithm."""

    median: float
    deviation: float


class Weights(NamedTuple):
    by_term: dict[TimeTerm, float]
    log_likelihood: float


def anchored(matrix: Floats) -> Floats:
    """From the kernel matrix of the values to the covariance of their differences from the first."""
    return matrix[1:, 1:] - matrix[1:, :1] - (matrix[:1, 1:] - matrix[0, 0])


def factorise(covariance: Floats) -> Floats:
    """The lower Cholesky factor. The argument is overwritten."""
    diagonal = np.einsum("ii->i", covariance)
    diagonal += JITTER * len(diagonal) * diagonal.max(initial=0)
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a kernel matrix is not positive definite")
    return factor


class Likelihood:
    """For one set of points. Each term's matrix is computed once, whichever sums it takes part in."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self._matrices: dict[TimeTerm, Floats] = {}

    def matrix(self, term: TimeTerm) -> Floats:
        if term not in self._matrices:
            self._matrices[term] = anchored(term(self.points, self.points))
        return self._matrices[term]

    def keep(self, terms: Iterable[TimeTerm]) -> None:
        self._matrices = {term: self.matrix(term) for term in terms}

    def maximise(self, values: Floats, priors: dict[TimeTerm, Prior], start: Weights | None = None) -> Weights:
        """The most probable weights, by Newton steps in their logarithms with the average information matrix.

        `values` may be those of only the first points.
        """
        differences = values[1:] - values[0]
        stack = np.array([self.matrix(term)[: len(differences), : len(differences)] for term in priors])
        medians, deviations = np.array(list(priors.values())).T
        centers, precisions = np.log(medians), deviations**-2.0
        logs = np.log([(start.by_term if start else {}).get(term, prior.median) for term, prior in priors.items()])

        def measure(logs: Floats) -> tuple[float, float, Floats, Floats]:
            factor = factorise(np.tensordot(np.exp(logs), stack, 1))
            alpha = cho_solve((factor, True), differences, check_finite=False)
            fit = -differences @ alpha / 2 - np.log(factor.diagonal()).sum()
            return fit - precisions @ (logs - centers) ** 2 / 2, fit, factor, alpha

        score, fit, factor, alpha = measure(logs)
        for _ in range(MOST_STEPS):
            inverse, weights = lapack.dpotri(factor, lower=True)[0].T, np.exp(logs)
            # One triangle stands for both.
            np.einsum("ii->i", inverse)[:] /= 2
            traces = 2 * weights * (stack.reshape(len(stack), -1) @ inverse.ravel())
            moves = weights[:, None] * (stack @ alpha)
            gradient = (moves @ alpha - traces) / 2 - precisions * (logs - centers)
            whitened = solve_triangular(factor, moves.T, lower=True, check_finite=False)
            # In the logarithm, a weight that is too large has a curvature that the information leaves out.
            curvature = precisions + np.maximum(traces - moves @ alpha, 0) / 2
            step = np.linalg.solve(whitened.T @ whitened / 2 + np.diag(curvature), gradient)
            if gradient @ step < ENOUGH_GAIN:
                break
            step *= min(1, LONGEST_STEP / np.abs(step).max())
            for share in (1, 0.4, 0.1):
                if (trial := measure(logs + share * step))[0] > score:
                    logs, (score, fit, factor, alpha) = logs + share * step, trial
                    break
            else:
                break
        return Weights(dict(zip(priors, np.exp(logs).tolist(), strict=True)), float(fit))


class Process:
    """The process with these weights, at points in the order of time."""

    def __init__(self, likelihood: Likelihood, weights: Weights, values: Floats) -> None:
        self._points, self._weights, self._first = likelihood.points, weights.by_term, values[0]
        covariance = np.zeros((len(values) - 1,) * 2)
        for term, weight in self._weights.items():
            covariance += weight * likelihood.matrix(term)
        self.factor = factorise(covariance)
        # The standardised errors of forecasting each value from those before it.
        self.innovations = solve_triangular(self.factor, values[1:] - values[0], lower=True, check_finite=False)

    def _kernel(self, rows: Points, points: Points) -> Floats:
        return np.sum([weight * term(rows, points) for term, weight in self._weights.items()], axis=0)

    def solution(self) -> tuple[Floats, float]:
        """α and the intercept."""
        alpha = solve_triangular(self.factor, self.innovations, lower=True, trans="T", check_finite=False)
        alpha = np.concatenate([[-alpha.sum()], alpha])
        return alpha, float(self._first - self._kernel(self._points.take(slice(1)), self._points)[0] @ alpha)

    def variances(self, leads: Floats) -> Floats:
        """Of forecasts so many steps after the last point, if the other columns stay as they are."""
        rows = self._points.take(np.array([0] + [-1] * len(leads)))
        rows.steps[1:] += leads
        cross = solve_triangular(self.factor, anchored(self._kernel(rows, self._points)).T, lower=True)
        return np.maximum(anchored(self._kernel(rows, rows)).diagonal() - (cross**2).sum(axis=0), 0)

    def errors(self, origins: Indices, rows: Indices) -> tuple[Floats, Floats]:
        """The error of forecasting each row from the rows before its origin, and the variance that it should have."""
        first = int(origins.min())
        tail = self.factor[first - 1 :, first - 1 :]
        errors, variances = (
            np.cumsum(parts[:, ::-1], axis=1)[:, ::-1][rows - first, origins - first]
            for parts in (tail * self.innovations[first - 1 :], tail**2)
        )
        return errors, variances
