"""Cross-validation of exact kernel ridge, where one factorisation serves every λ."""

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem, Trial
from ridgeserve.numerics.solvers import refit
from ridgeserve.numerics.solvers.ridge.banded import Banded
from ridgeserve.numerics.solvers.ridge.fitting import fit_ridge
from ridgeserve.numerics.solvers.system import System, split_intercept

# Up to this many penalties, a Cholesky factor for each costs less than one reduction for all.
MOST_CHOLESKY_FACTORS = 5


def leave_one_out(system: System, penalties: Floats) -> Trial:
    """With G the inverse of the bordered system and α = Gy, row i's held-out residual is αᵢ/Gᵢᵢ."""
    residuals = _by_cholesky(system, penalties) if len(penalties) <= MOST_CHOLESKY_FACTORS else None
    if residuals is None:
        residuals = _by_eigenvectors(system, penalties)
    fitted, predicted = system.problem.targets - residuals / system.roots[:, None]
    rows = np.arange(len(system.problem))
    return Trial(Fold(rows, rows), fitted, predicted)


def _by_cholesky(system: System, penalties: Floats) -> Floats | None:
    """Training and held-out residuals, 2 × penalties × rows × outputs; None if a factor does not exist."""
    residuals = np.empty((2, len(penalties), *system.targets.shape))
    for index, penalty in enumerate(penalties):
        factor = system.cholesky(penalty)
        if factor is None:
            return None
        solved = lapack.dpotrs(factor, system.with_constant(), lower=True)[0]
        alpha, _ = split_intercept(solved, system.roots, system.problem.intercept)
        factor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        diagonal = np.array([factor[row:, row] @ factor[row:, row] for row in range(len(factor))])
        del factor  # before the next one is built
        if system.problem.intercept:
            diagonal -= solved[:, -1] * (solved[:, -1] / (system.roots @ solved[:, -1]))  # a square can underflow
        residuals[:, index] = penalty * alpha, alpha / diagonal[:, None]
    return residuals


def _by_eigenvectors(system: System, penalties: Floats) -> Floats:
    values, vectors, floor = system.eigensystem()
    shifted = values + penalties[:, None]
    null = shifted <= floor
    inverse = np.where(null, 0.0, 1 / shifted)
    projected, squares = vectors.T @ system.targets, np.square(vectors)

    def apply(spectra: Floats) -> tuple[Floats, Floats]:
        """V diag(spectrum) Vᵀ, for each spectrum: its product with the targets, and its diagonal."""
        products = np.stack([(spectra * column) @ vectors.T for column in projected.T], axis=-1)
        return products, (spectra @ squares.T)[..., None]

    alpha, diagonal = apply(inverse)
    training, held_out = penalties[:, None, None] * alpha, alpha / diagonal
    if null.any():
        # As λ → 0 the null space swamps G, in the rows that have a share in it.
        unfitted, share = apply(null.astype(np.float64))
        training += unfitted
        held_out = np.where(share > 1e-12, unfitted / share, held_out)
    return np.stack([training, held_out])


def held_out(problem: Problem, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
    if len(penalties) <= MOST_CHOLESKY_FACTORS or len(fold.train) < 3:
        return refit(fit_ridge, problem, kernel, penalties, fold)
    system = System(problem.take(fold.train), kernel)
    alphas, shifts = _by_band(system, penalties)
    flat = np.moveaxis(alphas * system.roots[:, None], 0, 1).reshape(len(fold.train), -1)
    sums = system.gram.dot(problem.features[fold.test], flat).reshape(len(fold.test), len(penalties), -1)
    predicted = np.moveaxis(sums + shifts + system.problem.offset, 0, 1)
    fitted = system.problem.targets - penalties[:, None, None] * alphas / system.roots[:, None]
    unsolved = penalties <= system.floor
    _, fitted[unsolved], predicted[unsolved] = refit(fit_ridge, problem, kernel, penalties[unsolved], fold)
    return Trial(fold, fitted, predicted)


def _by_band(system: System, penalties: Floats) -> tuple[Floats, Floats]:
    """One reduction of K, then a banded solve for each λ. Gives each penalty's α and b."""
    count, outputs = system.targets.shape
    banded = Banded(system.matrix())
    sides = banded.rotate(system.with_constant())
    alphas = np.full((count, len(penalties), outputs), np.nan)
    shifts = np.zeros((len(penalties), outputs))
    for index, penalty in enumerate(penalties):
        solved = banded.solve(penalty, sides)
        if solved is not None:
            alphas[:, index], shifts[index] = split_intercept(solved, sides[:, -1], system.problem.intercept)
    return np.moveaxis(banded.rotate(alphas.reshape(count, -1), back=True).reshape(alphas.shape), 1, 0), shifts
