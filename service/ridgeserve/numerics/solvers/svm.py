"""The soft-margin support vector machine: minimise Σ wᵢ max(0, 1 − yᵢ(f(xᵢ) + b)) + (λ/2) ‖f‖², for each output."""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics import libsvm
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.iterative import without_idle_points, zero_penalty_error
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial
from ridgeserve.numerics.solvers.kinked import KinkedFitter

MATRICES = 2.2


def fit(problem: Problem, kernel: Kernel, penalty: float) -> Fit:
    if penalty == 0:
        raise zero_penalty_error("an SVM has no margin to widen, and so no single solution")
    if libsvm.suits(problem, kernel, penalty):
        return without_idle_points(libsvm.fit(problem, kernel, penalty))
    return without_idle_points(_fitter(problem, kernel).fit(penalty))


def validate(problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold]) -> Iterator[Trial]:
    return _fitter(problem, kernel).validate(np.where(penalties > 0, penalties, np.nan), folds)


def _fitter(problem: Problem, kernel: Kernel) -> KinkedFitter:
    return KinkedFitter(problem, kernel, _hinge_slopes, np.zeros(problem.targets.shape[1]))


def _hinge_slopes(labels: Floats) -> tuple[Floats, Floats]:
    """With r = y − f − b, the hinge is max(0, r) for y = 1 and max(−r, 0) for y = −1."""
    return np.minimum(labels, 0.0), np.maximum(labels, 0.0)
