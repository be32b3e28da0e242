"""Least absolute error and quantile regression: minimise Σ wᵢ ρ(yᵢ − f(xᵢ) − b) + (λ/2) ‖f‖².

ρ(r) is 2τr above 0 and 2(τ − 1)r below, so the quantile τ = 0.5 gives |r|.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial
from ridgeserve.numerics.solvers.kinked import KinkedFitter

MATRICES = 2.2


def fit(problem: Problem, kernel: Kernel, penalty: float, *, quantile: float = 0.5) -> Fit:
    return _fitter(problem, kernel, quantile).fit(penalty)


def validate(
    problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold], *, quantile: float = 0.5
) -> Iterator[Trial]:
    return _fitter(problem, kernel, quantile).validate(penalties, folds)


def _fitter(problem: Problem, kernel: Kernel, quantile: float) -> KinkedFitter:
    def slopes(targets: Floats) -> tuple[Floats, Floats]:
        return np.full(len(targets), 2 * (quantile - 1)), np.full(len(targets), 2 * quantile)

    # Not the mean, which one wild target would carry far from the rest.
    level = np.quantile(problem.targets, 0.5, axis=0, method="lower")
    return KinkedFitter(problem, kernel, slopes, level * problem.intercept)
