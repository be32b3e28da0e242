"""One kernel fitted to every fold and to all the rows at once, for little more than one fit costs.

Unless `warm`, each λ is solved from nothing, so that its result does not depend on which others were tried.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics import tiled
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, overflow_error
from ridgeserve.numerics.solvers.basis import CenterFeatures
from ridgeserve.numerics.solvers.iterative import checked, zero_penalty_error
from ridgeserve.numerics.solvers.losses import LogisticLoss, SquaredLoss
from ridgeserve.numerics.solvers.newton.spaces import BasisSplit, KernelSplit, NystromSplit
from ridgeserve.numerics.solvers.newton.steps import Newton
from ridgeserve.numerics.solvers.ridge.fitting import fit_ridge
from ridgeserve.numerics.solvers.system import System, split_intercept

# Newton's method converges quadratically, so a step that gains this share of the objective leaves next to nothing.
TOLERANCE, LEAST_GAIN = 0.1, 5e-3
# Up to this many rows, a factorisation costs next to nothing.
FEW_ROWS = 700
# Of K's diagonal. Below it, conjugate gradients take longer than a factorisation.
LEAST_ITERATED_PENALTY = 2e-3


class Crossed(NamedTuple):
    """`scores` is rows × folds × outputs."""

    scores: Floats
    fit: Fit


def memory(rows: int, folds: int, outputs: int, logistic: bool) -> float:
    return (2.1 if logistic else 8.4) * rows**2 + 8 * rows * (1_500 + 25 * (folds + 1) * outputs)


class CrossFit:
    """With `centers`, f is kept to the span of those rows."""

    def __init__(
        self,
        problem: Problem,
        kernel: Kernel,
        folds: Sequence[Fold],
        logistic: bool,
        *,
        centers: Indices | None = None,
        warm: bool = False,
    ) -> None:
        self._problem, self._kernel, self._folds, self._logistic = problem, kernel, folds, logistic
        self._centers, self._warm = centers, warm
        self._last: Newton | None = None

    @np.errstate(all="ignore")
    def __call__(self, penalty: float) -> Crossed:
        if self._logistic and penalty == 0:
            raise zero_penalty_error(f"logistic regression with the {self._kernel.name} kernel can grow for ever")
        problem, may_factor = self._problem, not self._logistic and self._centers is None
        diagonal = Gram(self._kernel, problem.features[:1]).diagonal(problem.features)
        least = LEAST_ITERATED_PENALTY * np.mean(problem.weights * diagonal)
        if not may_factor or (len(problem) > FEW_ROWS and penalty >= least):
            crossed, converged = self._iterated(penalty)
            if converged or not may_factor:
                return crossed._replace(fit=checked(crossed.fit, converged, unit=np.inf))
        self._last = None
        self.__dict__.pop("_space", None)
        return self._factored(penalty) or self._refitted(penalty)

    @cached_property
    def _space(self) -> KernelSplit:
        if self._centers is not None:
            return BasisSplit(CenterFeatures(self._problem, self._kernel, self._centers))
        return NystromSplit(self._problem, self._kernel, np.float32)

    def _iterated(self, penalty: float) -> tuple[Crossed, bool]:
        problem, unit = self._problem, float(self._problem.weights.mean())
        weights = np.zeros((len(problem), len(self._folds) + 1))
        for column, rows in enumerate([*(fold.train for fold in self._folds), np.arange(len(problem))]):
            weights[rows, column] = problem.weights[rows] / unit
        offset, sizes = (0.0, 1.0) if self._logistic else (problem.offset, problem.spreads)
        loss = LogisticLoss() if self._logistic else SquaredLoss(np.ones(1))
        newton = self._last or Newton(self._space, loss, (problem.targets - offset) / sizes, weights)
        self._last = newton if self._warm else None
        try:
            converged = newton.solve(self._space.penalties(penalty / unit), TOLERANCE, LEAST_GAIN)
        except np.linalg.LinAlgError:
            raise overflow_error(self._kernel) from None
        fit = self._space.fit(newton.coefficients[:, -1] * sizes)
        expansion = replace(fit.expansion, intercept=fit.expansion.intercept + offset)
        return Crossed(newton.scores[:, :-1] * sizes + offset, fit._replace(expansion=expansion)), converged

    def _factored(self, penalty: float) -> Crossed | None:
        """With G the inverse of the bordered system, leaving out the rows F takes G[:, F] G[F, F]⁻¹ α[F] from α."""
        problem, system = self._problem, System(self._problem, self._kernel)
        if penalty <= system.floor or (factor := system.cholesky(penalty)) is None:
            return None
        solved = lapack.dpotrs(factor, system.with_constant(), lower=True)[0]
        (alpha, shift), constant = split_intercept(solved, system.roots, True), solved[:, -1]
        scores = np.empty((len(problem), len(self._folds), alpha.shape[1]))
        if self._folds:
            inverse = tiled.inverse(factor)
            scaled = constant / np.sqrt(system.roots @ constant)
            inverse = blas.dsyr(-1.0, scaled, lower=True, a=inverse, overwrite_a=True)
            for index, fold in enumerate(self._folds):
                out, residuals = np.setdiff1d(np.arange(len(problem)), fold.train), np.zeros_like(alpha)
                try:
                    block = tiled.cho_factor(np.asfortranarray(inverse[np.ix_(out, out)]))
                except np.linalg.LinAlgError:
                    return None
                residuals[out] = linalg.cho_solve(block, alpha[out], check_finite=False)
                residuals += penalty * (alpha - blas.dsymm(1.0, inverse, residuals, lower=True))
                scores[:, index] = problem.targets - residuals / system.roots[:, None]
        expansion = Expansion(self._kernel, problem.features, alpha * system.roots[:, None], problem.offset + shift)
        return Crossed(scores, checked(Fit(expansion, np.arange(len(problem))), True, unit=np.inf))

    def _refitted(self, penalty: float) -> Crossed:
        problem = self._problem
        scores = np.empty((len(problem), len(self._folds), problem.targets.shape[1]))
        for index, fold in enumerate(self._folds):
            scores[:, index] = fit_ridge(problem.take(fold.train), self._kernel, penalty).expansion(problem.features)
        return Crossed(scores, fit_ridge(problem, self._kernel, penalty))
