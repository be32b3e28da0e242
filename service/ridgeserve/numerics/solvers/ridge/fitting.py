"""One λ: by Cholesky, or by eigenvectors where the system is singular."""

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, indefinite_error, least_norm_note, overflow_error
from ridgeserve.numerics.solvers.ridge import refinement
from ridgeserve.numerics.solvers.system import System, split_intercept


@np.errstate(over="ignore", invalid="ignore")
def fit_ridge(problem: Problem, kernel: Kernel, penalty: float) -> Fit:
    system = System(problem, kernel)
    solved = _solve(system, penalty)
    if solved is None:
        if penalty + system.lowest_eigenvalue() < -system.floor:
            raise indefinite_error(kernel, penalty)
        alpha, shift, singular = _least_norm(system, penalty)
    else:
        scaled_alpha, shift = split_intercept(solved, system.roots, problem.intercept)
        alpha, singular = scaled_alpha * system.roots[:, None], False
    if not (np.isfinite(alpha).all() and np.isfinite(shift).all()):
        raise overflow_error(kernel)
    expansion = Expansion(kernel, problem.features, np.ascontiguousarray(alpha), problem.offset + shift)
    return Fit(expansion, np.arange(len(problem)), (least_norm_note(penalty),) if singular else ())


def _solve(system: System, penalty: float) -> Floats | None:
    sides = system.with_constant()
    if refinement.suits(system, penalty) and (solved := refinement.solve(system, penalty, sides)) is not None:
        return solved
    factor = system.cholesky(penalty)
    return None if factor is None else lapack.dpotrs(factor, sides, lower=True)[0]


def _least_norm(system: System, penalty: float) -> tuple[Floats, Floats, bool]:
    """Solve within the eigenvectors that rounding leaves meaningful, and say whether any were left out."""
    problem = system.problem
    values, vectors, floor = system.eigensystem()
    kept = values + penalty > floor
    inverse = np.divide(1, values + penalty, out=np.zeros_like(values), where=kept)
    alpha = vectors @ (inverse[:, None] * (vectors.T @ system.targets)) * system.roots[:, None]
    shift = np.zeros(alpha.shape[1])
    if problem.intercept:
        shift -= np.average(system.gram.dot(problem.features, alpha), axis=0, weights=problem.weights)
    return alpha, shift, not kept.all()
