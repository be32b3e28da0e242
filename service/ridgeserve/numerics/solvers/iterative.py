"""What the iterative methods share: sweeps over folds and penalties, and the last steps of a fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, NoSolutionError, Problem, Trial, overflow_error
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.basis import in_feature_space
from ridgeserve.numerics.solvers.design import design_bytes

# Of an output's size. Past this, a solution does not survive being written as an expansion.
MOST_ROUNDING = 1e-4

# From a penalty to the outputs on every row. It may start from its last solution.
Path = Callable[[float], Floats]


class Iterative(Solver):
    """Works on `matrices` times the kernel matrix, or for the linear kernel on the features themselves."""

    matrices: ClassVar[float]

    def is_quadratic(self, kernel: Kernel, rows: int) -> bool:
        return not in_feature_space(kernel, rows)

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        if self.is_quadratic(kernel, workload.rows):
            return 8 * self.matrices * workload.rows**2
        # The features, a fold's share of them and a scaled copy; and a few dozen vectors for each output.
        return design_bytes(kernel, workload.rows) + 8 * workload.rows * (3 * kernel.width + 30 * workload.outputs)


def sweep(
    problem: Problem, penalties: Floats, folds: Sequence[Fold] | None, start: Callable[[Floats], Path]
) -> Iterator[Trial]:
    """`start` gets weights that are 0 outside the training rows, so every fold can share one matrix.

    Penalties are taken from the largest down, and NaN is skipped. No fold starts from the solution of another, which
    has seen its test rows.
    """
    assert folds is not None
    for fold in folds:
        weights = np.zeros(len(problem))
        weights[fold.train] = problem.weights[fold.train]
        outputs = np.full((len(penalties), *problem.targets.shape), np.nan)
        with np.errstate(all="ignore"):
            path = start(weights)
            for index in np.argsort(-penalties)[: np.count_nonzero(penalties >= 0)]:
                try:
                    outputs[index] = path(float(penalties[index]))
                except NoSolutionError:
                    continue
        yield Trial(fold, outputs[:, fold.train], outputs[:, fold.test])


def kernel_matrix(problem: Problem, kernel: Kernel) -> Floats:
    """All of K, row by row."""
    gram = Gram(kernel, problem.features)
    matrix = gram.block(problem.features)
    with np.errstate(over="ignore", invalid="ignore"):
        # No value of a semidefinite matrix exceeds its diagonal.
        if not np.isfinite(matrix.trace() if kernel.semidefinite else matrix.sum()):
            raise overflow_error(kernel)
    return matrix


def without_idle_points(fit: Fit) -> Fit:
    """Drop the points whose α is 0 for every output, but keep one."""
    if fit.rows is None:
        return fit
    used = np.asarray(fit.expansion.alpha.any(axis=1))
    used[used.argmax()] = True
    expansion = replace(fit.expansion, points=fit.expansion.points[used], alpha=fit.expansion.alpha[used])
    return Fit(expansion, fit.rows[used], fit.notes)


def checked(fit: Fit, converged: bool, unit: float = 1.0) -> Fit:
    """The fit, with a note if its solver stopped short or rounding blurs outputs of size `unit`. Overflow raises."""
    if not (np.isfinite(fit.expansion.alpha).all() and np.isfinite(fit.expansion.intercept).all()):
        raise overflow_error(fit.expansion.kernel)
    # Weights in feature space are not a sum of large terms that cancel.
    if converged and (fit.rows is None or rounding(fit.expansion) <= MOST_ROUNDING * unit):
        return fit
    note = Note(
        "not_converged",
        "The solver stopped short of the minimum, so this model is approximate. "
        "Raise `lambda`, and keep `standardize` on.",
    )
    return fit._replace(notes=(*fit.notes, note))


def rounding(expansion: Expansion) -> float:
    """About how much of an output is lost in adding up its terms."""
    lengths = np.sqrt(np.abs(expansion.gram.diagonal(expansion.points)))
    return float(EPSILON * lengths.max() * np.linalg.norm(expansion.alpha * lengths[:, None], axis=0).max())


def zero_penalty_error(reason: str) -> NoSolutionError:
    return NoSolutionError(
        "no_solution", f"At `lambda` = 0 {reason}. Give a `lambda` above 0, or leave it to be tuned."
    )
