"""Kernel logistic regression: minimise −Σ wᵢ log p(yᵢ | xᵢ) + (λ/2) ‖f‖², with a softmax for more than two classes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.basis import Basis, LinearBasis, make_basis
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.iterative import Path, checked, sweep, zero_penalty_error
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.newton import LogisticNewton
from ridgeserve.numerics.probabilities import probabilities
from ridgeserve.numerics.problem import Fit, Problem, Trial, overflow_error

__all__ = ["MATRICES", "fit", "probabilities", "validate"]

MATRICES = 2.2
FIT_TOLERANCE = 1e-8
VALIDATION_TOLERANCE = 1e-2
# The intercept of a class that no training row has would be −∞. This one makes its probability round to 0.
ABSENT_SCORE = -40.0


@np.errstate(all="ignore")
def fit(problem: Problem, kernel: Kernel, penalty: float) -> Fit:
    basis = make_basis(problem, kernel)
    regression = _Regression(basis, problem.weights)
    converged = regression.solve(penalty, FIT_TOLERANCE)
    return checked(basis.fit(regression.theta, regression.alpha(penalty) if converged else None), converged)


def validate(problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold]) -> Iterator[Trial]:
    with np.errstate(all="ignore"):
        basis = make_basis(problem, kernel)

    def start(weights: Floats) -> Path:
        regression = _Regression(basis, weights)

        def outputs(penalty: float) -> Floats:
            regression.solve(penalty, VALIDATION_TOLERANCE)
            return basis.matrix @ regression.theta

        return outputs

    yield from sweep(problem, penalties, folds, start)


class _Regression:
    """Newton's method on the classes that the training rows have, and constant scores for the others."""

    def __init__(self, basis: Basis, weights: Floats) -> None:
        self.basis = basis
        targets = basis.problem.targets
        seen = targets[weights > 0]
        self.theta = np.zeros((basis.matrix.shape[1], targets.shape[1]))
        self._fitted = np.ones(targets.shape[1], dtype=bool)
        if basis.problem.intercept:
            self._fitted = np.ptp(seen, axis=0) > 0
            self.theta[0, ~self._fitted] = -ABSENT_SCORE * seen[0, ~self._fitted]
        solvable = self._fitted.any() and self.theta.size
        self._newton = LogisticNewton(basis.matrix, targets[:, self._fitted], weights) if solvable else None

    def solve(self, penalty: float, tolerance: float) -> bool:
        penalties = self.basis.penalties(penalty)
        if penalty == 0 and not isinstance(self.basis, LinearBasis):
            raise zero_penalty_error(f"logistic regression with the {self.basis.kernel.name} kernel can grow for ever")
        if self._newton is None:
            return True
        try:
            converged = self._newton.solve(penalties, tolerance if penalty else FIT_TOLERANCE)
        except np.linalg.LinAlgError:
            raise overflow_error(self.basis.kernel) from None
        if penalty == 0 and not converged:
            raise zero_penalty_error("logistic regression has no minimum, because a plane separates the classes")
        self.theta[:, self._fitted] = self._newton.theta
        return converged

    def alpha(self, penalty: float) -> Floats | None:
        """w(y − p)/λ, so that each point's α says how hard it pulls; None where so small a λ would magnify rounding."""
        if self._newton is None or penalty < 1e-8 * self.basis.problem.weights.max():
            return None
        alpha = np.zeros(self.basis.problem.targets.shape)
        alpha[:, self._fitted] = self._newton.pull() / penalty
        return alpha
