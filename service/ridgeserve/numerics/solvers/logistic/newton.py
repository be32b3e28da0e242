"""Newton's method for the logistic loss, with each step found by preconditioned conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import probabilities
from ridgeserve.numerics.solvers.logistic.spaces import Split
from ridgeserve.numerics.solvers.losses import LogisticLoss

LOSS = LogisticLoss()
MOST_STEPS = 60
MOST_GRADIENT_STEPS = 250
MOST_HALVINGS = 40
# Conjugate gradients stop once the residual's squared size has fallen by this factor.
GRADIENT_REDUCTION = 1e-2


class LogisticNewton:
    """Minimises Σ wᵢ·loss(yᵢ, scoreᵢ) + (λ/2) ‖f‖², starting each time from the last solution.

    Images are costly, so a function travels as a pair: its coefficients stacked on their image.
    """

    def __init__(self, space: Split, targets: Floats, weights: Floats) -> None:
        self.space, self.weights = space, weights[:, None]
        self.targets, self.outputs = targets, targets.shape[1]
        self.scores = np.zeros(targets.shape)
        self._pair = np.zeros((2, *space.gather(self.scores).shape))

    @property
    def coefficients(self) -> Floats:
        return self._pair[0]

    def solve(self, penalties: Floats, tolerance: float) -> bool:
        """Whether it reached a step that moved no training row's score by more than `tolerance`."""
        penalties, training = penalties[:, None], self.weights[:, 0] > 0
        for _ in range(MOST_STEPS):
            pull = -self.weights * LOSS.gradient(self.scores, self.targets)  # at the minimum this is λα
            descent = self.space.gather(pull) - penalties * self.coefficients
            step = self._newton_step(descent, penalties)
            change = self.space.outputs(step[1])
            moved = np.max(np.abs(change[training]) / (1 + np.abs(self.scores[training])))
            length = 1.0 if moved < 1e-4 else self._step_length(step, change, descent, penalties)
            self._pair += length * step
            self.scores += length * change
            if moved <= tolerance or not length:
                return bool(moved <= tolerance)
        return False

    def _objective(self, pair: Floats, scores: Floats, penalties: Floats) -> float:
        losses = self.weights * LOSS.values(scores, self.targets)
        return float(np.sum(losses) + np.sum(penalties * pair[0] * pair[1]) / 2)

    def _step_length(self, step: Floats, change: Floats, descent: Floats, penalties: Floats) -> float:
        start, slope = self._objective(self._pair, self.scores, penalties), np.vdot(descent, step[1])
        for length in 0.5 ** np.arange(MOST_HALVINGS):
            reached = self._objective(self._pair + length * step, self.scores + length * change, penalties)
            if reached <= start * (1 + 1e-14) - 1e-4 * length * slope:
                return float(length)
        return 0.0

    def _newton_step(self, descent: Floats, penalties: Floats) -> Floats:
        chances = probabilities(self.scores)
        curvature = self.weights * LOSS.curvature(chances)

        def hessian(direction: Floats) -> Floats:
            change = self.weights * LOSS.hessian_product(chances, self.space.outputs(direction[1]))
            return self.space.gather(change) + penalties * direction[0]

        return _conjugate_gradients(hessian, self._preconditioner(curvature, penalties), descent)

    def _preconditioner(self, curvature: Floats, penalties: Floats) -> Callable[[Floats], Floats]:
        """Each output's own Hessian: whole in the head, and its mean eigenvalue in the tail."""
        size, factors = self.space.head.shape[1], []
        for column in curvature.T:
            scaled = self.space.head * np.sqrt(column)[:, None]
            block = scaled.T @ scaled
            block[np.diag_indices(size)] = block.diagonal() * (1 + 1e-10) + penalties[:size, 0] + 1e-290
            factors.append(linalg.cho_factor(block, overwrite_a=True, check_finite=False))
        diagonal = self.space.tail_size * curvature.sum(axis=0) + penalties[size:] + 1e-290

        def apply(residual: Floats) -> Floats:
            parts = zip(factors, residual[:size].T, strict=True)
            head = np.column_stack([linalg.cho_solve(factor, part, check_finite=False) for factor, part in parts])
            solved = np.vstack([head, residual[size:] / diagonal])
            # Adding one function to every class changes no probability, so the classes are kept summing to 0.
            if self.outputs > 1:
                solved -= solved.mean(axis=1, keepdims=True)
            return np.stack([solved, self.space.image(solved)])

        return apply


def _conjugate_gradients(
    multiply: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], right_side: Floats
) -> Floats:
    """A rough solution, as the next Newton step mends what this one leaves. Residuals are coefficients, not pairs."""
    residual, direction = right_side.copy(), precondition(right_side)
    solution = np.zeros_like(direction)
    size = first_size = np.vdot(residual, direction[1])
    for _ in range(MOST_GRADIENT_STEPS):
        if not size > GRADIENT_REDUCTION * first_size:
            break
        bent = multiply(direction)
        bend = np.vdot(direction[1], bent)
        if not bend > 0:
            break
        solution += size / bend * direction
        residual -= size / bend * bent
        preconditioned = precondition(residual)
        size, last_size = np.vdot(residual, preconditioned[1]), size
        direction = preconditioned + size / last_size * direction
    return solution
