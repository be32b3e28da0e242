"""Weighted sums of products of [φ(x), 1, y] over rows, and ridge solved from them alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ridgeserve.arrays import Floats, Mask
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom.basis import CenterBasis

# Past this many penalties, one eigendecomposition costs less than a Cholesky factor for each.
MOST_CHOLESKY_FACTORS = 20
# Closer to a leverage of 1 than this, r/(1 − h) is mostly rounding.
LEAST_LEVERAGE_GAP = 1e-9


@np.errstate(over="ignore", invalid="ignore")
def block_sums(basis: CenterBasis, block: Problem, chosen: Mask) -> Floats:
    """The lower triangle, for the chosen rows."""
    problem, spare = block.take(np.flatnonzero(chosen)), 1 + block.targets.shape[1]
    sums = np.zeros((len(basis) + spare,) * 2, order="F")
    for rows, values in basis.chunks(problem.features, spare):
        values[:, len(basis)] = 1.0
        values[:, len(basis) + 1 :] = problem.targets[rows]
        if (problem.weights[rows] != 1).any():
            values *= np.sqrt(problem.weights[rows, None])
        blas.dsyrk(1.0, values, 1.0, sums, trans=True, lower=True, overwrite_c=True)
    return sums


class Spectra(NamedTuple):
    """(C + λP)⁻¹ = V diag(inverse) Vᵀ, with a row of `inverse` for each λ. `projected` is VᵀΦᵀy."""

    vectors: Floats
    inverse: Floats
    projected: Floats

    def coefficients(self) -> Floats:
        return self.vectors @ (self.inverse[:, :, None] * self.projected)


class Means(NamedTuple):
    """Of the features and the targets, and one row's share in them. All 0 without an intercept."""

    features: Floats
    targets: Floats
    share: float


@dataclass(frozen=True, eq=False)
class Moments:
    """Minimises Σ wᵢ (yᵢ − φ(xᵢ)·β − b)² + λ βᵀPβ, where P is `norms`. Up to `floor`, λ is lost in rounding."""

    sums: Floats
    norms: Floats
    intercept: bool
    floor: float

    @property
    def means(self) -> Means:
        width = len(self.norms)
        share = self.intercept / float(self.sums[width, width])
        return Means(share * self.sums[width, :width], share * self.sums[width + 1 :, width], share)

    def solve(self, penalties: Floats) -> tuple[Floats, Floats, Mask]:
        """For each λ: β as features × outputs, b, and whether that is a least-norm solution."""
        right = self._right_side()
        coefficients, singular = np.empty((len(penalties), *right.shape)), np.zeros(len(penalties), bool)
        unsolved = (penalties <= self.floor) | (len(penalties) > MOST_CHOLESKY_FACTORS)
        matrix = np.empty_like(self.norms)
        for index in np.flatnonzero(~unsolved):
            factor, failed = lapack.dpotrf(self._matrix(penalties[index], matrix), True, False, overwrite_a=True)
            unsolved[index] = bool(failed)
            if not failed:
                coefficients[index] = lapack.dpotrs(factor, right, lower=True)[0]
        if unsolved.any():
            spectra = self.spectra(penalties[unsolved], matrix)
            coefficients[unsolved], singular[unsolved] = spectra.coefficients(), (spectra.inverse == 0).any(axis=1)
        means = self.means
        return coefficients, means.targets - means.features @ coefficients, singular

    def spectra(self, penalties: Floats, workspace: Floats | None = None) -> Spectra:
        matrix = self._matrix(0.0, np.empty_like(self.norms) if workspace is None else workspace)
        values, vectors = linalg.eigh(matrix, self.norms, overwrite_a=True, check_finite=False)
        shifted = values + penalties[:, None]
        kept = shifted > max(self.floor, -2 * values[0])
        inverse = np.divide(1, shifted, out=np.zeros_like(shifted), where=kept)
        return Spectra(vectors, inverse, vectors.T @ self._right_side())

    def _matrix(self, penalty: float, out: Floats) -> Floats:
        """C + λP, where C sums the products of the features, about their mean if there is an intercept."""
        width = len(self.norms)
        np.multiply(self.norms, penalty, out=out)
        out += self.sums[:width, :width]
        return blas.dsyr(-self.means.share, self.sums[width, :width], lower=True, a=out, overwrite_a=True)

    def _right_side(self) -> Floats:
        width = len(self.norms)
        return self.sums[width + 1 :, :width].T - np.outer(self.sums[width, :width], self.means.targets)


@np.errstate(all="ignore")
def block_leave_one_out(basis: CenterBasis, block: Problem, spectra: Spectra, means: Means) -> Floats:
    """Fitted and held-out outputs, 2 × penalties × rows × outputs. A held-out residual is r/(1 − leverage)."""
    outputs = np.empty((2, len(spectra.inverse), *block.targets.shape))
    coefficients = spectra.inverse[:, :, None] * spectra.projected
    for rows, values in basis.chunks(block.features):
        values -= means.features
        turned = values @ spectra.vectors
        fitted = np.moveaxis(np.tensordot(turned, coefficients, axes=(1, 1)), 1, 0) + means.targets
        gap = 1 - block.weights[rows] * (means.share + spectra.inverse @ np.square(turned, out=turned).T)
        gap[gap < LEAST_LEVERAGE_GAP] = np.nan
        outputs[:, :, rows] = fitted, block.targets[rows] - (block.targets[rows] - fitted) / gap[..., None]
    return outputs
