"""Absolute error, quantiles and the SVM: losses of two straight pieces, fitted one output at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial
from ridgeserve.numerics.solvers.basis import Basis, make_basis, needs_basis
from ridgeserve.numerics.solvers.iterative import (
    Iterative,
    Path,
    checked,
    sweep,
    without_idle_points,
    zero_penalty_error,
)
from ridgeserve.numerics.solvers.piecewise_linear import libsvm
from ridgeserve.numerics.solvers.piecewise_linear.active_set import ActiveSet
from ridgeserve.numerics.solvers.piecewise_linear.interior_point import InteriorPoint, KernelSpace, WeightSpace
from ridgeserve.numerics.solvers.piecewise_linear.kernel_rows import KernelRows
from ridgeserve.numerics.solvers.piecewise_linear.loss import PiecewiseLinearLoss

# Duality gaps, relative to the objective.
FIT_TOLERANCE = 1e-8
VALIDATION_TOLERANCE = 1e-3
MOST_ROWS_VALIDATED_EXACTLY = 200

# From one output's targets to the loss's lower and upper slope in each row.
Slopes = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Quantile(Iterative):
    """Minimises Σ wᵢ ρ(yᵢ − f(xᵢ) − b) + (λ/2) ‖f‖². ρ(r) is 2τr above 0 and 2(τ − 1)r below, so τ = 0.5 gives |r|."""

    matrices = 2.2
    quantile: float = 0.5

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        return self._fitter(problem, kernel).fit(penalty)

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        return self._fitter(problem, kernel).validate(penalties, folds)

    def _fitter(self, problem: Problem, kernel: Kernel) -> "_Fitter":
        # Not the mean, which one wild target would carry far from the rest.
        level = np.quantile(problem.targets, 0.5, axis=0, method="lower")
        return _Fitter(problem, kernel, self._slopes, level * problem.intercept)

    def _slopes(self, targets: Floats) -> tuple[Floats, Floats]:
        return np.full(len(targets), 2 * (self.quantile - 1)), np.full(len(targets), 2 * self.quantile)


class SupportVectors(Iterative):
    """Minimises Σ wᵢ max(0, 1 − yᵢ(f(xᵢ) + b)) + (λ/2) ‖f‖², for each output."""

    matrices = 2.2

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        if penalty == 0:
            raise zero_penalty_error("an SVM has no margin to widen, and so no single solution")
        if libsvm.suits(problem, kernel, penalty):
            return without_idle_points(libsvm.fit(problem, kernel, penalty))
        return without_idle_points(self._fitter(problem, kernel).fit(penalty))

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        return self._fitter(problem, kernel).validate(np.where(penalties > 0, penalties, np.nan), folds)

    def _fitter(self, problem: Problem, kernel: Kernel) -> "_Fitter":
        return _Fitter(problem, kernel, self._slopes, np.zeros(problem.targets.shape[1]))

    def _slopes(self, labels: Floats) -> tuple[Floats, Floats]:
        """With r = y − f − b, the hinge is max(0, r) for y = 1 and max(−r, 0) for y = −1."""
        return np.minimum(labels, 0.0), np.maximum(labels, 0.0)


class _Fitter:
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

    def validate(self, penalties: Floats, folds: Sequence[Fold] | None) -> Iterator[Trial]:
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

    def _shift(self, losses: list[PiecewiseLinearLoss], outputs: Floats) -> Floats:
        """What to add to a solver's intercept."""
        if not self.problem.intercept:
            return self.offset
        return self.offset + np.array([loss.centering(column) for loss, column in zip(losses, outputs.T, strict=True)])

    def _losses(self, weights: Floats) -> list[PiecewiseLinearLoss]:
        columns = (self.problem.targets - self.offset).T
        return [PiecewiseLinearLoss(np.ascontiguousarray(column), *self.slopes(column), weights) for column in columns]

    def _needs_basis(self, penalty: float) -> bool:
        return penalty == 0 or needs_basis(self.kernel, len(self.problem))

    def _solve_in_basis(
        self, losses: list[PiecewiseLinearLoss], penalty: float, tolerance: float
    ) -> tuple[Floats, bool]:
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
