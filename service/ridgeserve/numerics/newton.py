"""Newton's method for the logistic loss, with each step found by preconditioned conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats
from ridgeserve.numerics.probabilities import probabilities

MOST_STEPS = 60
MOST_GRADIENT_STEPS = 250
MOST_HALVINGS = 40
# The preconditioner is the exact Hessian of about this many leading columns, shared out among the outputs.
HEAD_COLUMNS = 400


class LogisticNewton:
    """Minimises Σ wᵢ·loss(yᵢ, (Zθ)ᵢ) + ½ Σⱼ λⱼ‖θⱼ‖², starting each time from the last `theta`."""

    def __init__(self, matrix: Floats, targets: Floats, weights: Floats) -> None:
        self.matrix, self.weights = matrix, weights[:, None]
        self.indicators = (targets > 0).astype(np.float64)
        self.outputs = targets.shape[1]
        self.theta = np.zeros((matrix.shape[1], self.outputs))
        self.scores = np.zeros(targets.shape)
        self._head = matrix[:, : max(int(HEAD_COLUMNS / self.outputs**0.5), 32)]
        tail = matrix[:, self._head.shape[1] :]
        self._tail_squares = np.einsum("ij,ij,i->j", tail, tail, weights / weights.sum())

    def solve(self, penalties: Floats, tolerance: float) -> bool:
        """Whether it reached a step that moved no training row's score by more than `tolerance`."""
        penalties = penalties[:, None]
        for _ in range(MOST_STEPS):
            descent = self.matrix.T @ self.pull() - penalties * self.theta
            step = self._newton_step(descent, penalties)
            change = self.matrix @ step
            moved = np.abs(change[self.weights[:, 0] > 0]) / (1 + np.abs(self.scores[self.weights[:, 0] > 0]))
            length = 1.0 if moved.max() < 1e-4 else self._step_length(step, change, descent, penalties)
            self.theta += length * step
            self.scores += length * change
            if moved.max() <= tolerance or not length:
                return bool(moved.max() <= tolerance)
        return False

    def pull(self) -> Floats:
        """w(y − p), the loss's negative gradient in the scores. At the minimum it is λα."""
        chances = probabilities(self.scores)
        if self.outputs == 1:
            return self.weights * np.where(self.indicators > 0, chances[:, :1], -chances[:, 1:])
        # 1 − p as the sum of the other classes keeps its digits when p is close to 1.
        wrong = chances * (1 - self.indicators)
        return self.weights * (self.indicators * wrong.sum(axis=1, keepdims=True) - wrong)

    def _objective(self, theta: Floats, scores: Floats, penalties: Floats) -> float:
        if self.outputs == 1:
            losses = np.logaddexp(0.0, (1 - 2 * self.indicators) * scores)
        else:
            right = np.sum(scores * self.indicators, axis=1, keepdims=True)
            losses = np.logaddexp.reduce(scores - right, axis=1, keepdims=True)
        return float(np.sum(self.weights * losses) + np.sum(penalties * np.square(theta)) / 2)

    def _step_length(self, step: Floats, change: Floats, descent: Floats, penalties: Floats) -> float:
        start, slope = self._objective(self.theta, self.scores, penalties), np.vdot(descent, step)
        for length in 0.5 ** np.arange(MOST_HALVINGS):
            reached = self._objective(self.theta + length * step, self.scores + length * change, penalties)
            if reached <= start * (1 + 1e-14) - 1e-4 * length * slope:
                return float(length)
        return 0.0

    def _newton_step(self, descent: Floats, penalties: Floats) -> Floats:
        chances = probabilities(self.scores)
        curvature = self.weights * (chances[:, :1] * chances[:, 1:] if self.outputs == 1 else chances * (1 - chances))

        def hessian(direction: Floats) -> Floats:
            change = self.matrix @ direction
            if self.outputs == 1:
                change *= curvature
            else:
                change = self.weights * chances * (change - np.vecdot(chances, change)[:, None])
            return self.matrix.T @ change + penalties * direction

        return _conjugate_gradients(hessian, self._preconditioner(curvature, penalties), descent)

    def _preconditioner(self, curvature: Floats, penalties: Floats) -> Callable[[Floats], Floats]:
        """Each output's own Hessian: whole in the leading columns, and roughly its diagonal in the rest."""
        size, factors = self._head.shape[1], []
        for column in curvature.T:
            scaled = self._head * np.sqrt(column)[:, None]
            block = scaled.T @ scaled
            block[np.diag_indices(size)] = block.diagonal() * (1 + 1e-10) + penalties[:size, 0] + 1e-290
            factors.append(linalg.cho_factor(block, overwrite_a=True, check_finite=False))
        diagonal = np.outer(self._tail_squares, curvature.sum(axis=0)) + penalties[size:] + 1e-290

        def apply(residual: Floats) -> Floats:
            parts = zip(factors, residual[:size].T, strict=True)
            head = np.column_stack([linalg.cho_solve(factor, part, check_finite=False) for factor, part in parts])
            solved = np.vstack([head, residual[size:] / diagonal])
            # Adding one function to every class changes no probability, so the classes are kept summing to 0.
            return solved if self.outputs == 1 else solved - solved.mean(axis=1, keepdims=True)

        return apply


def _conjugate_gradients(
    multiply: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], right_side: Floats
) -> Floats:
    """A rough solution: the next Newton step mends what this one leaves."""
    solution, residual = np.zeros_like(right_side), right_side.copy()
    direction = precondition(residual)
    size = first_size = np.vdot(residual, direction)
    for _ in range(MOST_GRADIENT_STEPS):
        if not size > 2e-3 * first_size:
            break
        image = multiply(direction)
        bend = np.vdot(direction, image)
        if not bend > 0:
            break
        solution += size / bend * direction
        residual -= size / bend * image
        preconditioned = precondition(residual)
        size, last_size = np.vdot(residual, preconditioned), size
        direction = preconditioned + size / last_size * direction
    return solution
