"""Nyström's ridge, solved directly from weighted sums of products of [φ(x), 1, y] over the rows.

A pass costs nm² and needs memory for m × m sums alone, which serve every λ and leave-one-out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from ridgeserve.arrays import EPSILON, Floats, Mask
from ridgeserve.numerics import tiled
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step
from ridgeserve.numerics.problem import Problem, Trial, overflow_error
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.nystrom.system import Blocks, Solutions

# The pivots left unwhitened lie within this factor, so that squaring costs at most half of the digits.
WIDEST_PIVOT_RANGE = 1e4
CHUNK_ROWS = 2_048
# Past this many penalties, one eigendecomposition costs less than a Cholesky factor for each.
MOST_CHOLESKY_FACTORS = 20
# Closer to a leverage of 1 than this, r/(1 − h) is mostly rounding.
LEAST_LEVERAGE_GAP = 1e-9


def ridge_flops(rows: int, centers: int, penalties: int) -> float:
    return (rows + (min(penalties, MOST_CHOLESKY_FACTORS) + 2) * centers / 3) * float(centers) ** 2


def least_penalty(problem: Problem, centers: Centers) -> float:
    """Up to this, λ is lost in rounding."""
    diagonal = Gram(centers.kernel, centers.points[:1]).diagonal(centers.points)
    return 8 * EPSILON * float(diagonal.mean()) * float(problem.weights.sum())


class Direct:
    """Keeps the sums over the rows that were last asked for."""

    def __init__(self, blocks: Blocks, centers: Centers) -> None:
        self._blocks, self._problem, self._workers = blocks, blocks.problem, blocks.workers
        self._basis, self._norms = CenterBasis.of(centers)
        self._kept_basis, self._floor = self._workers.keep(self._basis), least_penalty(self._problem, centers)
        self._summed, self._sums = np.zeros(len(self._problem), bool), np.empty(0)

    @np.errstate(over="ignore", invalid="ignore")
    def solve(self, chosen: Mask, penalties: Floats, step: Step) -> Solutions:
        coefficients, shifts, singular = self._moments(chosen, step).solve(penalties)
        return Solutions(self._basis.alpha(np.hstack(list(coefficients))), shifts, ~singular)

    @np.errstate(over="ignore", invalid="ignore")
    def leave_one_out(self, penalties: Floats, step: Step) -> Trial:
        rows = np.arange(len(self._problem))
        moments = self._moments(self._blocks.mask(rows), lambda amount: step(amount / 3))
        spectra = self._workers.keep(moments.spectra(penalties))
        calls = [(self._kept_basis, block, spectra, moments.means) for block in self._blocks.handles]
        outputs = np.concatenate(self._workers.map(block_leave_one_out, calls, lambda part: step(part * 2 / 3)), axis=2)
        outputs += self._blocks.offset
        return Trial(Fold(rows, rows), *outputs)

    def _moments(self, chosen: Mask, step: Step) -> "Moments":
        if not self._summed.any() or (self._summed & ~chosen).any():
            self._sums = np.empty(0)
            self._sums = self._sum(chosen, step)
        elif (added := chosen & ~self._summed).any():
            self._sums += self._sum(added, step)
        self._summed = chosen
        if not np.isfinite(self._sums[:, : len(self._basis) + 1].sum()):
            self._summed = np.zeros_like(chosen)
            raise overflow_error(self._basis.kernel)
        return Moments(self._sums, self._norms, self._problem.intercept, self._floor)

    def _sum(self, chosen: Mask, step: Step) -> Floats:
        share = float(chosen.mean())
        return self._blocks.total(block_sums, (self._kept_basis,), chosen, lambda amount: step(amount * share))


@dataclass(frozen=True, eq=False)
class CenterBasis:
    """Features φ(x) that span the same functions as the centres' k(zⱼ, x), but can be squared and summed safely.

    The normal equations square the condition number of the centres' matrix LLᵀ. Whitening by L⁻¹ mends that and
    doubles the work. So only the leading pivots are whitened, and projected out of the rest, which are of one size.
    `lead` and `below` are L's leading columns, cut into their triangle and the rows under it.
    """

    kernel: Kernel
    points: Floats
    lead: Floats
    below: Floats

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def of(cls, centers: Centers, spread: float = WIDEST_PIVOT_RANGE) -> tuple[Self, Floats]:
        """The basis, and the lower triangle of the P for which ‖φ·β‖² = βᵀPβ."""
        factor, sizes = centers.factor, np.square(centers.factor.diagonal())
        whitened = max(int(np.count_nonzero(sizes >= spread * sizes[-1])), 1)
        lead, below = (np.array(part, order="F") for part in np.split(factor[:, :whitened], [whitened]))
        # LAPACK multiplies LᵀL but not LLᵀ, so the rest of L is turned round.
        turned = np.array(factor[whitened:, whitened:][::-1, ::-1].T, order="F")
        norms = np.eye(len(centers), order="F")
        if len(turned):
            norms[whitened:, whitened:] = tiled.squared(turned).T[::-1, ::-1]
        return cls(centers.kernel, centers.points, lead, below), norms

    def chunks(self, rows: Floats, spare: int = 0) -> Iterator[tuple[slice, Floats]]:
        """φ of a few rows at a time, in Fortran order and with `spare` unset columns after it. The array is reused."""
        whitened, width = len(self.lead), len(self) + spare
        buffer = np.empty(min(len(rows), CHUNK_ROWS) * width)
        for top in range(0, len(rows), CHUNK_ROWS):
            part = rows[top : top + CHUNK_ROWS]
            values = buffer[: len(part) * width].reshape((len(part), width), order="F")
            Gram(self.kernel, part).block(self.points, out=values.T[: len(self)])
            first, rest = values[:, :whitened], values[:, whitened : len(self)]
            blas.dtrsm(1.0, self.lead, first, side=1, lower=True, trans_a=True, overwrite_b=True)
            if rest.size:
                blas.dgemm(-1.0, first, self.below, 1.0, rest, trans_b=True, overwrite_c=True)
            yield slice(top, top + CHUNK_ROWS), values

    def alpha(self, coefficients: Floats) -> Floats:
        """From coefficients of φ to those of the `points`."""
        first, rest = np.split(coefficients, [len(self.lead)])
        first = solve_triangular(self.lead, first - self.below.T @ rest, lower=True, trans="T", check_finite=False)
        return np.vstack([first, rest])

    @np.errstate(over="ignore", invalid="ignore")
    def missed(self, rows: Floats) -> Floats:
        """The part of each k(x, x) that the whitened features leave out."""
        missed = Gram(self.kernel, self.points[:1]).diagonal(rows)
        for chunk, values in self.chunks(rows):
            first = values[:, : len(self.lead)]
            missed[chunk] -= np.einsum("ij,ij->i", first, first)
        return np.fmax(missed, 0.0)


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
        tiled.add_products(sums, values)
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
            factor, failed = tiled.cholesky(self._matrix(penalties[index], matrix))
            unsolved[index] = failed
            if not failed:
                coefficients[index] = lapack.dpotrs(factor, right, lower=True)[0]
        if unsolved.any():
            spectra = self.spectra(penalties[unsolved], matrix)
            coefficients[unsolved], singular[unsolved] = spectra.coefficients(), (spectra.inverse == 0).any(axis=1)
        means = self.means
        return coefficients, means.targets - means.features @ coefficients, singular

    def spectra(self, penalties: Floats, workspace: Floats | None = None) -> Spectra:
        matrix = self._matrix(0.0, np.empty_like(self.norms) if workspace is None else workspace)
        values, vectors = tiled.eigh(matrix, self.norms)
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
