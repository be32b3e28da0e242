"""Newton's method, with each step found by preconditioned conjugate gradients, for several folds at once."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import probabilities
from ridgeserve.numerics.solvers.losses import LogisticLoss, Loss
from ridgeserve.numerics.solvers.newton.spaces import Split

MOST_STEPS = 60
MOST_GRADIENT_STEPS = 250
MOST_HALVINGS = 40
# Conjugate gradients stop once the residual's squared size has fallen by this factor.
GRADIENT_REDUCTION = 1e-2
# For the squared loss they go on until this share of the objective is left to gain: about 2% of the noise.
QUADRATIC_TOLERANCE = 3e-4


class Newton:
    """Minimises Σ wᵢ·loss(yᵢ, scoreᵢ) + (λ/2) ‖f‖² for each column of `weights`, starting from the last solution.

    Arrays are rows × folds × outputs, so that one pass over K serves all the folds. Images are costly, so a function
    travels as a pair: its coefficients stacked on their image.
    """

    def __init__(self, space: Split, loss: Loss, targets: Floats, weights: Floats) -> None:
        self.space, self.loss, self.weights, self.targets = space, loss, weights[:, :, None], targets[:, None]
        self.scores = np.zeros((*weights.shape, targets.shape[1]))
        self._pair = np.zeros((2, *_by_column(space.gather, self.scores).shape))
        self._settled = np.zeros(weights.shape[1], bool)
        if isinstance(loss, LogisticLoss) and self._pair.size and space.penalties(1.0)[0] == 0:
            start = np.array([loss.best_constant(targets, own) for own in weights.T])
            self._pair[:, 0] = self.scores[:] = start - (targets.shape[1] > 1) * start.mean(axis=1, keepdims=True)
            # A fold of one class has no minimum. It keeps its constant, or its steps would stall the other folds.
            self._settled[:] = [(targets[own > 0] == targets[own.argmax()]).all() for own in weights.T]

    @property
    def coefficients(self) -> Floats:
        return self._pair[0]

    def solve(self, penalties: Floats, tolerance: float, least_gain: float = 0.0) -> bool:
        """Whether it reached a step that moved no training row's score by more than `tolerance`, or that promised
        less than the share `least_gain` of the objective.
        """
        penalties, training = penalties[:, None, None], self.weights[:, :, 0] > 0
        for _ in range(MOST_STEPS):
            pull = -self.weights * self.loss.gradient(self.scores, self.targets)  # at the minimum this is λα
            descent = _by_column(self.space.gather, pull) - penalties * self.coefficients
            descent[:, self._settled] = 0.0
            start = self._objective(self._pair, self.scores, penalties)
            step, solved = self._newton_step(descent, penalties, start)
            change = _by_column(self.space.outputs, step[1])
            moved = np.max(np.abs(change[training]) / (1 + np.abs(self.scores[training])))
            length = np.ones_like(start)
            for _ in range(0 if moved < 1e-4 or self.loss.quadratic else MOST_HALVINGS):
                reached = self._objective(self._pair + length * step, self.scores + length * change, penalties)
                if not (far := ~(reached <= start * (1 + 1e-14) - 1e-4 * length * _inner(descent, step[1]))).any():
                    break
                length[far] /= 2
            if length.min() == 0.5**MOST_HALVINGS:
                return bool(moved <= tolerance)
            self._pair += length * step
            self.scores += length * change
            if self.loss.quadratic or moved <= tolerance or (_inner(descent, step[1]) <= 2 * least_gain * start).all():
                return solved or not self.loss.quadratic
        return False

    def _objective(self, pair: Floats, scores: Floats, penalties: Floats) -> Floats:
        losses = (self.weights * self.loss.values(scores, self.targets)).sum(axis=(0, 2))[:, None]
        return losses + _inner(penalties * pair[0], pair[1]) / 2

    def _newton_step(self, descent: Floats, penalties: Floats, objective: Floats) -> tuple[Floats, bool]:
        """The step, and whether it is as good as was asked. Residuals are coefficients, not pairs."""
        loss, chances = self.loss, probabilities(self.scores)
        curvature = self.weights * loss.curvature(chances) if isinstance(loss, LogisticLoss) else self.weights
        precondition = self._preconditioner(curvature.mean(axis=1), penalties[:, 0])
        residual, direction = descent.copy(), precondition(descent)
        step = np.zeros_like(direction)
        size = first_size = _inner(residual, direction[1])
        for _ in range(MOST_GRADIENT_STEPS):
            if not (
                size > (QUADRATIC_TOLERANCE * objective if loss.quadratic else GRADIENT_REDUCTION * first_size)
            ).any():
                return step, True
            change = _by_column(self.space.outputs, direction[1])
            if isinstance(loss, LogisticLoss) and change.shape[2] > 1:
                change = self.weights * loss.hessian_product(chances, change)
            else:
                change *= curvature
            bent = _by_column(self.space.gather, change) + penalties * direction[0]
            if not (length := ratio(size, _inner(direction[1], bent))).any():
                break
            step += length * direction
            residual -= length * bent
            objective = objective - length * size / 2
            preconditioned = precondition(residual)
            size, last_size = _inner(residual, preconditioned[1]), size
            direction = preconditioned + ratio(size, last_size) * direction
        return step, False

    def _preconditioner(self, curvature: Floats, penalties: Floats) -> Callable[[Floats], Floats]:
        """Each output's own Hessian, as a mean over the folds: whole in the head, its mean eigenvalue in the tail."""
        head, size, factors = self.space.head, self.space.head.shape[1], []
        for column in curvature.T:
            scaled = head * np.sqrt(column, dtype=head.dtype)[:, None]
            block = (scaled.T @ scaled).astype(np.float64)
            damping = 1e-10 if head.dtype == np.float64 else 1e-5
            block[np.diag_indices(size)] = block.diagonal() * (1 + damping) + penalties[:size, 0] + 1e-290
            factors.append(linalg.cho_factor(block, overwrite_a=True, check_finite=False))
        diagonal = self.space.tail_size * curvature.sum(axis=0) + penalties[size:] + 1e-290

        def apply(residual: Floats) -> Floats:
            solved = np.empty_like(residual)
            np.divide(residual[size:], diagonal[:, None], out=solved[size:])
            for output in range(residual.shape[2]):
                factor = factors[output % len(factors)]
                solved[:size, :, output] = linalg.cho_solve(factor, residual[:size, :, output], check_finite=False)
            # Adding one function to every class changes no probability, so the classes are kept summing to 0.
            if len(factors) > 1:
                solved -= solved.mean(axis=2, keepdims=True)
            return np.stack([solved, _by_column(self.space.image, solved)])

        return apply


def _by_column(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    result = function(values.reshape(len(values), values.shape[1] * values.shape[2]))
    return result.reshape(len(result), *values.shape[1:])


def _inner(first: Floats, second: Floats) -> Floats:
    """folds × 1"""
    columns = np.einsum("ij,ij->j", first.reshape(len(first), -1), second.reshape(len(first), -1))
    return columns.reshape(first.shape[1:]).sum(axis=1, keepdims=True)


def ratio(above: Floats, below: Floats) -> Floats:
    """0 for a system that is already solved."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
