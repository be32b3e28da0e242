"""Exact kernel ridge: minimise ½ Σ wᵢ (yᵢ − f(xᵢ) − b)² + (λ/2) ‖f‖², so (K + λW⁻¹) α = y − b and Σ αᵢ = 0."""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.ridge.fitting import fit_ridge
from ridgeserve.numerics.solvers.ridge.path import MOST_CHOLESKY_FACTORS, held_out, leave_one_out
from ridgeserve.numerics.solvers.system import System

# Up to this many rows, one factorisation for a whole grid of λ costs less than walking to the best one.
MOST_ROWS_FOR_GRID = 2_500
EIGENSYSTEM_MATRICES = 4.0


class ExactRidge(Solver):
    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        return rows <= MOST_ROWS_FOR_GRID

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        listed, matrices = workload.penalties or (), 1.05
        many = len(listed) > MOST_CHOLESKY_FACTORS
        if 0 in listed or (many and workload.scheme == "loo"):
            matrices = EIGENSYSTEM_MATRICES
        elif workload.posterior:
            matrices = 2.1
        elif (many or not listed) and workload.scheme not in ("none", "loo"):
            matrices = 1.55  # a band reduction's reflectors are half a matrix
        grid = 0 if listed else EIGENSYSTEM_MATRICES * min(workload.rows, MOST_ROWS_FOR_GRID) ** 2
        return 8 * max(matrices * workload.rows**2, grid)

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        return fit_ridge(problem, kernel, penalty)

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        system = System(problem, kernel)
        # Evaluated on all rows, so that whichever candidate wins can be fitted.
        solvable = penalties + system.lowest_eigenvalue() >= -system.floor
        for fold in [None] if folds is None else folds:
            with np.errstate(all="ignore"):
                trial = leave_one_out(system, penalties) if fold is None else held_out(problem, kernel, penalties, fold)
            trial.predicted[~solvable] = np.nan
            yield trial
