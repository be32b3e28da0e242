"""A candidate's kernel ridge system on one block, solved, and the derivatives of losses through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import get_lapack_funcs

from ridgeserve.arrays import Floats
from ridgeserve.training.learning.blocks import Block, Matrix
from ridgeserve.training.learning.candidates import Candidate
from ridgeserve.training.learning.pairs import Derivatives, Pairs, whole_matrix

# Single precision halves the time, and will do while λ is at least this share of K's diagonal.
SINGLE_PRECISION_NOISE = 2e-4


@dataclass(frozen=True, eq=False)
class Solved:
    """`inverse` is G, that of the system bordered by the intercept. `grouped` is what rows of one group share."""

    block: Block
    terms: list[Pairs]
    noise: Floats
    grouped: Matrix | None
    inverse: Matrix
    log_determinant: float

    @cached_property
    def alphas(self) -> Matrix:
        return self.inverse @ self.block.targets.astype(self.inverse.dtype)

    @cached_property
    def residuals(self) -> Floats:
        """Of each row when it is left out, together with its group."""
        residuals = self.alphas / np.maximum(self.inverse.diagonal()[:, None], 1e-30, dtype=float)
        if (groups := self.block.groups) is not None:
            names, sizes = np.unique(groups, return_counts=True)
            for name in names[(sizes > 1) & (sizes < len(groups))]:
                rows = np.flatnonzero(groups == name)
                residuals[rows] = np.linalg.lstsq(self.inverse[np.ix_(rows, rows)], self.alphas[rows])[0]
        return residuals

    @property
    def errors(self) -> Floats:
        return self.block.weights * np.square(self.residuals).mean(axis=1)

    @property
    def deviance(self) -> float:
        """−2 log marginal likelihood, up to a constant, for one output's worth of rows."""
        return self.log_determinant + float(np.vdot(self.alphas, self.block.targets)) / self.alphas.shape[1]

    def deviance_slopes(self) -> Matrix:
        """∂deviance/∂K"""
        return self.inverse - _outer(self.alphas / self.alphas.shape[1] ** 0.5)

    def error_slopes(self, unit: float) -> Matrix:
        """∂(Σ errors / unit)/∂K, in a block with no groups: a residual is αᵢ/Gᵢᵢ, and dG = −G dK G."""
        inverse, alphas = self.inverse, self.alphas
        pulls = self.residuals * (self.block.weights / inverse.diagonal() / (unit * alphas.shape[1]))[:, None]
        pulled = inverse @ pulls.astype(inverse.dtype)
        half = inverse * np.sqrt(2 * np.vecdot(pulls, self.residuals)).astype(inverse.dtype)
        return half @ half.T - np.hstack([pulled, alphas]) @ np.hstack([alphas, pulled]).T

    def derivatives(self, outer: Matrix) -> tuple[Matrix, Matrix]:
        """By the candidate's vector: half the gradient of the loss with these slopes, and the average information.

        That is ½ (Dᵢα)ᵀ G (Dⱼα), with Dᵢ the derivative of K by parameter i, as in REML. One output stands for all.
        """
        sizes = np.linalg.norm(self.alphas, axis=0)
        alpha = self.alphas[:, sizes.argmax()] * float(np.sqrt(np.square(sizes).mean()) / (sizes.max() or 1.0))
        noise = self.noise.astype(alpha.dtype)
        found: list[Derivatives] = [
            (np.array([outer.diagonal() @ noise]), (noise * alpha)[:, None]),
            (np.zeros(1), 0 * alpha[:, None]) if self.grouped is None else whole_matrix(self.grouped, outer, alpha),
            *(derivatives for term in self.terms for derivatives in term.derivatives(outer, alpha)),
        ]
        columns = np.hstack([column for _, column in found])
        information = columns.T @ (self.inverse @ columns)
        return np.concatenate([sums for sums, _ in found]) / 2, (information + information.T) / 4


def solve(block: Block, candidate: Candidate) -> Solved | None:
    """None if K is singular."""
    least = SINGLE_PRECISION_NOISE * sum(part.weight for part in candidate.parts) * block.weights.max()
    noisy = candidate.variances[0] + block.least_noise > least
    solved = _solve_in(np.float32, block, candidate) if noisy else None
    return solved or _solve_in(np.float64, block, candidate)


def _solve_in(dtype: type, block: Block, candidate: Candidate) -> Solved | None:
    own, shared = candidate.variances
    terms, noise = [Pairs(part, block, dtype) for part in candidate.parts], own / block.weights
    grouped = None if block.groups is None else (block.groups[:, None] == block.groups) * dtype(shared)
    matrix = terms[0].values.copy() if grouped is None else terms[0].values + grouped
    for term in terms[1:]:
        matrix += term.values
    matrix[np.diag_indices(len(matrix))] += noise + block.least_noise / block.weights

    potrf, potri = get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = potrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    log_determinant = 2 * float(np.log(factor.diagonal(), dtype=float).sum())
    lower = potri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    if block.intercept:
        sums = inverse.sum(axis=1, keepdims=True)
        total = float(sums.sum(dtype=float))
        inverse -= _outer(sums / float(np.sqrt(total)))
        log_determinant += float(np.log(total))
    return Solved(block, terms, noise, grouped, inverse, log_determinant) if np.isfinite(log_determinant) else None


def _outer(columns: Matrix) -> Matrix:
    return columns * columns.T if columns.shape[1] == 1 else columns @ columns.T
