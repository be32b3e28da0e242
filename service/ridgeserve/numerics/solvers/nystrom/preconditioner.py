"""An estimate of the Hessian of Nyström's problem in whitened coordinates, to precondition conjugate gradients.

Falkon estimates it from the centres alone. Ours are no fair sample of the rows, and that took up to 15 times as many
passes as a sketch does, each of whose rows is a sum of training rows with random signs (a CountSketch).
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.numerics import tiled
from ridgeserve.numerics.expansion import Expansion, probabilities
from ridgeserve.numerics.parallel import Step, thread_map
from ridgeserve.numerics.problem import Problem, overflow_error
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.losses import LogisticLoss, Loss
from ridgeserve.numerics.solvers.nystrom.system import Blocks

# With three rows of the sketch to a column, each pass leaves about a third of what was left to gain.
SKETCH_ROWS_A_COLUMN, MOST_ROWS_A_SUM, SUMS_AT_ONCE = 3, 32, 1_024
# In flops over the cube of its width: whitening the sketch, and squaring it in single precision.
COST = 4.5
CHUNK_VALUES = 500_000
# Added to values of about 1, since subnormal numbers would slow everything down.
LIFT = 1e-10


class Preconditioner:
    """Whole for b and the first `width` pivots, and diagonal for the rest. Classes share their mean curvature.

    `right_side` is the sketch's Φᵀy, for the squared loss.
    """

    def __init__(
        self, blocks: Blocks, chosen: Mask, centers: Centers, width: int, loss: Loss, at: Expansion, step: Step
    ) -> None:
        self.width, self._kernel, size = width, centers.kernel, centers.factor[0, 0]
        rows, weights = _sample(blocks.problem, chosen, centers.rows, SKETCH_ROWS_A_COLUMN * width)
        total, lead = float(weights.sum()), np.asfortranarray(centers.factor[:width, :width])
        self._head = np.zeros((1 + width, 1 + width), np.float32, order="F")
        self.right_side = np.zeros((at.alpha.shape[1], 1 + len(centers)))
        curvature = 0.0
        for sums, targets, share in _sketch(blocks, rows, weights / total, width, loss, at):
            blas.dtrsm(1 / size, lead, sums[:, 1:], side=1, lower=True, trans_a=True, overwrite_b=True)
            self.right_side[:, : 1 + width] += total * targets.T @ sums
            tiled.add_products(self._head, (sums + LIFT).astype(np.float32))
            curvature += share
            step(len(sums) / len(rows))
        self.right_side[:, 1:] *= size
        self._units = np.sqrt(total) * np.append(1.0, np.full(width, size))
        tail = centers.factor[:, width:]
        tail_diagonal = total * curvature * np.einsum("ij,ij->j", tail, tail) / len(centers)
        self._diagonal = np.append(self._head.diagonal() * np.square(self._units), tail_diagonal)
        self._factors: dict[float, Floats] = {}

    def solve(self, penalties: Floats, residuals: Floats) -> Floats:
        """The residuals are penalties × outputs × (b, θ). The factors of these penalties are kept."""
        self._factors = {penalty: factor for penalty, factor in self._factors.items() if penalty in penalties}
        solved = np.empty_like(residuals)
        for penalty, residual, out in zip(penalties.tolist(), residuals, solved, strict=True):
            roots = np.sqrt(np.append(self._diagonal[0] or 1.0, self._diagonal[1:] + penalty))
            if penalty not in self._factors:
                self._factors[penalty] = self._factor(self._units / roots[: 1 + self.width])
            out[:] = residual / roots
            head = out[:, : 1 + self.width].T
            sizes = np.abs(head).max(axis=0) + np.finfo(float).tiny
            head[:] = lapack.spotrs(self._factors[penalty], head / sizes, lower=True)[0] * sizes
            out /= roots
        return solved

    def _factor(self, scales: Floats) -> Floats:
        """Of the head with its penalty, scaled to a diagonal of 1. Damping makes up for single precision."""
        scales = scales.astype(np.float32)
        for damping in 10.0 ** np.arange(-6, 1):
            matrix = self._head * scales
            matrix *= scales[:, None]
            matrix += LIFT
            np.fill_diagonal(matrix, 1 + damping)
            factor, failed = tiled.cholesky(matrix)
            if not failed:
                return factor
        raise overflow_error(self._kernel)


def _sample(problem: Problem, chosen: Mask, centers: Indices, sums: int) -> tuple[Indices, Floats]:
    """The rows of each sum, and the weight that each stands for. A centre may be alone in its region, so all are in."""
    random, others = np.random.default_rng(0), chosen.copy()
    others[centers] = False
    drawn = random.permutation(np.flatnonzero(others))[: sums * MOST_ROWS_A_SUM]
    rows = np.concatenate([drawn, centers])
    weights = problem.weights[rows] * chosen[rows]
    weights[: len(drawn)] *= others.sum() / max(len(drawn), 1)
    depth = -(-len(rows) // sums)
    places = random.permutation(len(rows) + -len(rows) % depth).reshape(-1, depth)
    return np.pad(rows, (0, depth), "edge")[places], np.pad(weights, (0, depth))[places]


def _sketch(
    blocks: Blocks, rows: Indices, weights: Floats, width: int, loss: Loss, at: Expansion
) -> Iterator[tuple[Floats, Floats, float]]:
    """Some sums at a time: of [1, k(x, z)] and of y, times the roots of the rows' curvature; and that curvature."""
    problem, signs = blocks.problem, np.random.default_rng(1).choice([-1.0, 1.0], rows.shape)
    height = max(CHUNK_VALUES // (rows.shape[1] * len(at.points)), 1)

    def add_up(part: slice) -> tuple[Floats, Floats, float]:
        values, curvature = at.gram.block(problem.features[rows[part].ravel()]), weights[part]
        if isinstance(loss, LogisticLoss):
            diagonal = loss.curvature(probabilities(values @ at.alpha + at.intercept))
            curvature = curvature * diagonal.sum(axis=1).reshape(curvature.shape) / max(diagonal.shape[1] - 1, 1)
        roots = (signs[part] * np.sqrt(curvature))[:, None]
        sums = (roots @ values.reshape(*curvature.shape, -1)[..., :width])[:, 0]
        targets = (roots @ ((problem.targets[rows[part]] - blocks.offset) / loss.unit))[:, 0]
        return np.hstack([problem.intercept * roots.sum(axis=2), sums]), targets, float(curvature.sum())

    parts, count = [slice(top, top + height) for top in range(0, len(rows), height)], -(-SUMS_AT_ONCE // height)
    for first in range(0, len(parts), count):
        sums, targets, curvature = zip(*thread_map(add_up, parts[first : first + count]), strict=True)
        yield np.asfortranarray(np.vstack(sums)), np.vstack(targets), sum(curvature)
