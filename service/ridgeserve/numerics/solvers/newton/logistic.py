"""Kernel logistic regression: minimise −Σ wᵢ log p(yᵢ | xᵢ) + (λ/2) ‖f‖², with a softmax for more than two classes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial, overflow_error
from ridgeserve.numerics.solvers.basis import in_feature_space, make_basis, needs_basis
from ridgeserve.numerics.solvers.iterative import Iterative, checked, sweep, zero_penalty_error
from ridgeserve.numerics.solvers.losses import ABSENT_SCORE, LogisticLoss
from ridgeserve.numerics.solvers.newton.spaces import BasisSplit, KernelSplit, NystromSplit
from ridgeserve.numerics.solvers.newton.steps import Newton

FIT_TOLERANCE = 1e-6
VALIDATION_TOLERANCE = 5e-2


class Logistic(Iterative):
    matrices = 1.3

    @np.errstate(all="ignore")
    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        regression = _Regression(problem, kernel, _space(problem, kernel), problem.weights)
        converged = regression.solve(penalty, FIT_TOLERANCE)
        return checked(regression.fit(), converged)

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        space = _space(problem, kernel)
        yield from sweep(
            problem, penalties, folds, lambda weights: _Regression(problem, kernel, space, weights).outputs
        )


@np.errstate(all="ignore")
def _space(problem: Problem, kernel: Kernel) -> KernelSplit:
    if needs_basis(kernel, len(problem)):
        return BasisSplit(make_basis(problem, kernel))
    return NystromSplit(problem, kernel)


class _Regression:
    """Newton's method on the classes that the training rows have, and constant scores for the others."""

    def __init__(self, problem: Problem, kernel: Kernel, space: KernelSplit, weights: Floats) -> None:
        self.problem, self.kernel, self.space = problem, kernel, space
        seen = problem.targets[weights > 0]
        self._fitted = (np.ptp(seen, axis=0) > 0) | (not problem.intercept)
        self._constants = np.where(self._fitted, 0.0, -ABSENT_SCORE * seen[0])
        self._newton = Newton(space, LogisticLoss(), problem.targets[:, self._fitted], weights[:, None])

    def solve(self, penalty: float, tolerance: float) -> bool:
        penalties = self.space.penalties(penalty)
        if penalty == 0 and not in_feature_space(self.kernel, len(self.problem)):
            raise zero_penalty_error(f"logistic regression with the {self.kernel.name} kernel can grow for ever")
        if not self._newton.coefficients.size:
            return True
        try:
            converged = self._newton.solve(penalties, tolerance if penalty else FIT_TOLERANCE)
        except np.linalg.LinAlgError:
            raise overflow_error(self.kernel) from None
        if penalty == 0 and not converged:
            raise zero_penalty_error("logistic regression has no minimum, because a plane separates the classes")
        return converged

    def outputs(self, penalty: float) -> Floats:
        self.solve(penalty, VALIDATION_TOLERANCE)
        scores = np.tile(self._constants, (len(self.problem), 1))
        scores[:, self._fitted] = self._newton.scores[:, 0]
        return scores

    def fit(self) -> Fit:
        coefficients = np.zeros((len(self._newton.coefficients), len(self._fitted)))
        coefficients[:1] = self._constants
        coefficients[:, self._fitted] = self._newton.coefficients[:, 0]
        return self.space.fit(coefficients)
