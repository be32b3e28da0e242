"""Fitting a kinked loss, one output at a time: what `absolute` and `svm` have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.active_set import ActiveSet
from ridgeserve.numerics.basis import Basis, make_basis, needs_basis
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.interior import InteriorPoint, KernelSpace, WeightSpace
from ridgeserve.numerics.iterative import Path, checked, sweep
from ridgeserve.numerics.kernel_rows import KernelRows
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.kinked_loss import KinkedLoss
from ridgeserve.numerics.problem import Fit, Problem, Trial

# Duality gaps, relative to the objective.
FIT_TOLERANCE = 1e-8
VALIDATION_TOLERANCE = 1e-3
MOST_ROWS_VALIDATED_EXACTLY = 200

# From one output's targets to the loss's lower and upper slope in each row.
Slopes = Callable[[Floats], tuple[Floats, Floats]]


class KinkedFitter:
    """Works on the kernel matrix where it can. The linear kernel, an indefinite one and λ = 0 need a basis."""

    def __init__(self, problem: Problem, kernel: Kernel, slopes: Slopes, offset: Floats) -> None:
        """`offset` is taken from the targets first and added to b after, so that their level costs no digits."""
        self.problem, self.kernel, self.slopes, self.offset = problem, kernel, slopes, offset

    @np.errstate(all="ignore")
    def fit(self, penalty: float) -> Fit:
        losses = self._losses(self.problem.weights)
        if self._needs_basis(penalty):
            theta, converged = self._solve_in_basis(losses, penalty, FIT_TOLERANCE)
            fit, outputs = self._basis.fit(theta), self._basis.matrix @ theta
        else:
            solvers = [ActiveSet(self._matrix, loss, self.problem.intercept) for loss in losses]
            converged = min(_solve(solver, penalty, FIT_TOLERANCE) for solver in solvers)  # `all` would stop early
            alpha = np.column_stack([solver.alpha for solver in solvers])
            intercept = np.array([solver.intercept for solver in solvers])
            fit = Fit(Expansion(self.kernel, self.problem.features, alpha, intercept), np.arange(len(alpha)))
            outputs = np.column_stack([solver.outputs for solver in solvers])
        expansion = replace(fit.expansion, intercept=fit.expansion.intercept + self._shift(losses, outputs))
        return checked(fit._replace(expansion=expansion), converged, min(loss.spread for loss in losses))

    def validate(self, penalties: Floats, folds: Sequence[Fold]) -> Iterator[Trial]:
        return sweep(self.problem, penalties, folds, self._start)

    def _start(self, weights: Floats) -> Path:
        losses = self._losses(weights)
        solvers: list[ActiveSet] = []
        tolerance = FIT_TOLERANCE if len(weights) <= MOST_ROWS_VALIDATED_EXACTLY else VALIDATION_TOLERANCE

        def outputs(penalty: float) -> Floats:
            if self._needs_basis(penalty):
                theta, _ = self._solve_in_basis(losses, penalty, max(tolerance**2, FIT_TOLERANCE))
                values = self._basis.matrix @ theta
            else:
                if not solvers:
                    solvers.extend(ActiveSet(self._matrix, loss, self.problem.intercept) for loss in losses)
                for solver in solvers:
                    _solve(solver, penalty, tolerance)
                values = np.column_stack([solver.outputs for solver in solvers])
            return values + self._shift(losses, values)

        return outputs

    def _shift(self, losses: list[KinkedLoss], outputs: Floats) -> Floats:
        """What to add to a solver's intercept."""
        if not self.problem.intercept:
            return self.offset
        return self.offset + np.array([loss.centering(column) for loss, column in zip(losses, outputs.T, strict=True)])

    def _losses(self, weights: Floats) -> list[KinkedLoss]:
        columns = (self.problem.targets - self.offset).T
        return [KinkedLoss(np.ascontiguousarray(column), *self.slopes(column), weights) for column in columns]

    def _needs_basis(self, penalty: float) -> bool:
        return penalty == 0 or needs_basis(self.kernel, len(self.problem))

    def _solve_in_basis(self, losses: list[KinkedLoss], penalty: float, tolerance: float) -> tuple[Floats, bool]:
        penalties, training = self._basis.penalties(penalty), losses[0].weights > 0
        matrix = self._basis.matrix if training.all() else self._basis.matrix[training]
        columns, converged = [], True
        for loss in losses:
            space = WeightSpace(matrix, penalties)
            converged &= InteriorPoint(space, loss.take(training)).solve(tolerance)
            columns.append(space.coefficients)
        return np.column_stack(columns), converged

    @cached_property
    def _matrix(self) -> KernelRows:
        return KernelRows(self.kernel, self.problem.features)

    @cached_property
    def _basis(self) -> Basis:
        return make_basis(self.problem, self.kernel)


def _solve(solver: ActiveSet, penalty: float, tolerance: float) -> bool:
    """The active-set method is many times faster. Where it does not settle, the interior-point method takes over."""
    if solver.solve(penalty, tolerance, exact_sides=tolerance == FIT_TOLERANCE):
        return True
    training = solver.loss.weights > 0
    space = KernelSpace(solver.matrix, training, penalty, solver.has_intercept)
    converged = InteriorPoint(space, solver.loss.take(training)).solve(tolerance)
    alpha = np.zeros(len(training))
    alpha[training] = space.coefficients[:-1]
    solver.adopt(alpha, space.coefficients[-1], penalty)
    return converged
