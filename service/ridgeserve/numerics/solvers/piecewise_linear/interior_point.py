"""An interior-point method for a piecewise linear loss: few steps whatever the data, each a weighted ridge fit."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats, Mask
from ridgeserve.numerics import tiled
from ridgeserve.numerics.solvers.piecewise_linear.kernel_rows import KernelRows
from ridgeserve.numerics.solvers.piecewise_linear.loss import PiecewiseLinearLoss
from ridgeserve.numerics.solvers.system import split_intercept

MOST_STEPS = 120
BLOCK_VALUES = 200_000

# From each row's pull to a step in the coefficients, and the change in the outputs that it makes.
StepSolver = Callable[[Floats], tuple[Floats, Floats]]


class Space(Protocol):
    """The functions to choose among, and the current one's `coefficients`."""

    coefficients: Floats

    def evaluate(self) -> tuple[Floats, float]:
        """The outputs, and λ‖f‖²."""

    def factor(self, curvature: Floats) -> StepSolver:
        """For steps that minimise the penalty plus Σ curvatureᵢ·changeᵢ²/2 − pullᵢ·changeᵢ."""


class WeightSpace:
    """Outputs Zθ with the penalty ½ Σ λⱼθⱼ². A step takes time linear in the rows."""

    def __init__(self, matrix: Floats, penalties: Floats) -> None:
        self.matrix, self.penalties = matrix, penalties
        self.coefficients = np.zeros(matrix.shape[1])

    def evaluate(self) -> tuple[Floats, float]:
        return self.matrix @ self.coefficients, float(self.penalties @ np.square(self.coefficients))

    def factor(self, curvature: Floats) -> StepSolver:
        width = self.matrix.shape[1]
        hessian, height = np.zeros((width, width), order="F"), max(BLOCK_VALUES // max(width, 1), 1024)
        for top in range(0, len(curvature) if width else 0, height):
            scaled = self.matrix[top : top + height] * np.sqrt(curvature[top : top + height, None])
            tiled.add_products(hessian, scaled)
        # The slight damping keeps directions that no training row decides from breaking the factorisation.
        hessian[np.diag_indices(width)] = hessian.diagonal() * (1 + 1e-13) + self.penalties + 1e-290
        factor = tiled.cho_factor(hessian)

        def solve(pull: Floats) -> tuple[Floats, Floats]:
            descent = self.matrix.T @ pull - self.penalties * self.coefficients
            step = linalg.cho_solve(factor, descent, check_finite=False)
            return step, self.matrix @ step

        return solve


class KernelSpace:
    """Outputs Kα + b on the chosen `rows` of K. The coefficients are their α, then b."""

    def __init__(self, matrix: KernelRows, rows: Mask, penalty: float, intercept: bool) -> None:
        self.matrix, self.rows, self.penalty, self.has_intercept = matrix, rows, penalty, intercept
        self.coefficients = np.zeros(np.count_nonzero(rows) + 1)

    def evaluate(self) -> tuple[Floats, float]:
        alpha, sums = self.coefficients[:-1], self._product(self.coefficients[:-1])
        return sums + self.coefficients[-1], float(self.penalty * alpha @ sums)

    def factor(self, curvature: Floats) -> StepSolver:
        block = self.matrix.lower_block(np.flatnonzero(self.rows))
        block[np.diag_indices(len(block))] = block.diagonal() * (1 + 1e-13) + self.penalty / curvature
        factor = tiled.cho_factor(block)
        alpha, ones = self.coefficients[:-1], np.ones(len(block))

        def solve(pull: Floats) -> tuple[Floats, Floats]:
            sides = np.column_stack([(pull - self.penalty * alpha) / curvature, ones])
            solved = linalg.cho_solve(factor, sides, check_finite=False)
            step, shift = split_intercept(solved, ones, self.has_intercept)
            return np.append(step, shift), sides[:, 0] - self.penalty * step[:, 0] / curvature

        return solve

    def _product(self, alpha: Floats) -> Floats:
        spread_out = np.zeros(len(self.matrix))
        spread_out[self.rows] = alpha
        return self.matrix.product(spread_out)[self.rows]


class InteriorPoint:
    """Mehrotra's predictor and corrector, which leaves its result in `space`. Weights are positive.

    Each residual is split as `parts[0] − parts[1]`, and each row's slope keeps `room[0]` below its upper limit and
    `room[1]` above its lower. At the minimum, every part or its room is 0.
    """

    def __init__(self, space: Space, loss: PiecewiseLinearLoss) -> None:
        self.space, self.loss = space, loss
        targets = loss.targets
        self.parts = np.maximum([targets, -targets], 0.0) + (np.abs(targets).mean() or 1.0)
        self.room = np.tile((loss.upper - loss.lower) / 2, (2, 1))

    def solve(self, tolerance: float) -> bool:
        """Whether the duality gap came within `tolerance` of the objective."""
        infeasibility = 1.0
        for _ in range(MOST_STEPS):
            outputs, penalty_term = self.space.evaluate()
            residuals, gap = self.loss.targets - outputs, self._gap(self.parts, self.room)
            if gap <= tolerance * self.loss.size(residuals, penalty_term) and infeasibility <= tolerance:
                return True
            try:
                infeasibility *= 1 - self._step(residuals, gap)
            except np.linalg.LinAlgError:
                break
        return False

    def _gap(self, parts: Floats, room: Floats) -> float:
        return float(np.sum((parts * room) @ self.loss.weights))

    def _step(self, residuals: Floats, gap: float) -> float:
        parts, room, weights = self.parts, self.room, self.loss.weights
        give = 1 / (parts / room).sum(axis=0)
        solve = self.space.factor(weights * give)
        slopes = self.loss.upper - room[0]

        def direction(wanted: Floats) -> tuple[Floats, Floats, Floats, float]:
            """Towards parts × room = `wanted`; and the longest step that keeps them all positive."""
            aim = wanted / room
            misfit = residuals - aim[0] + aim[1]
            step, change = solve(weights * (slopes + give * misfit))
            turn = give * (misfit - change)
            room_step = np.array([-turn, turn])
            shrink = room_step / room
            parts_step = aim - parts * (1 + shrink)
            return step, parts_step, room_step, 1 / max(-shrink.min(), -(parts_step / parts).min(), 0.5)

        _, parts_step, room_step, reach = direction(np.zeros_like(parts))
        reach = min(reach, 1.0)
        centering = (self._gap(parts + reach * parts_step, room + reach * room_step) / gap) ** 2
        wanted = centering * gap / (2 * weights.sum()) - reach * parts_step * room_step
        step, parts_step, room_step, reach = direction(wanted)
        if not np.isfinite(step).all():
            raise np.linalg.LinAlgError
        length = min(0.995 * reach, 1.0)
        self.space.coefficients += length * step
        parts += length * parts_step
        room += length * room_step
        return length
