"""How well a candidate explains blocks of rows: the Gaussian-process marginal likelihood, and its gradient.

The blocks count as independent. Each has its own intercept, and they share a signal variance that is profiled out.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.auto.axes import SEGMENTS, Axes
from ridgeserve.modeling.auto.candidates import LEVEL_SPREAD, LINEAR, Candidate, Shape, Space, variances
from ridgeserve.modeling.auto.pairs import Matrix, distance_term, gap_sums
from ridgeserve.modeling.auto.sample import Sample

# Single precision halves the time, and will do while λ is at least this share of K's diagonal.
SINGLE_PRECISION_NOISE = 3e-4
TYPICAL_NOISE = -3.0

# From ∂loss/∂K to the gradients by a term's weight, lengths and gaps.
Backward = Callable[[Matrix], tuple[float, Floats, Floats]]


class Block:
    def __init__(self, sample: Sample, axes: Axes, rows: Indices) -> None:
        features = sample.features[rows]
        self.rows = rows
        self.places = axes.place(features)
        self.standardized = axes.standardize(features)
        self.codes = np.ascontiguousarray(features[:, axes.categories].T, dtype=np.int32)
        self.intercept = sample.intercept
        self.targets = sample.targets[rows] - sample.intercept * sample.targets[rows].mean(axis=0)
        self.weights = sample.weights[rows]
        groups = sample.groups[rows]
        self.groups = groups if len(np.unique(groups)) < len(rows) else None

    def __len__(self) -> int:
        return len(self.rows)


class Solved(NamedTuple):
    """`inverse` is that of the system bordered by the intercept, and `alpha` its product with the targets."""

    inverse: Matrix
    alpha: Matrix
    log_determinant: float
    backwards: list[Backward]


class Evidence:
    def __init__(self, space: Space, blocks: Sequence[Block]) -> None:
        self.space, self.blocks = space, blocks
        self.rows = sum(map(len, blocks))
        self._freedom = max(sum(len(block) - block.intercept for block in blocks), 1)

    def __call__(self, candidate: Candidate) -> tuple[float, Floats]:
        """The negative log posterior, for one output's worth of rows, and its gradient. ∞ where K is singular."""
        shapes = [self.space.shape(part) for part in candidate.parts]
        noise = variances(candidate, shapes)
        vector = candidate.vector
        vector[:2] = (vector[:2] - TYPICAL_NOISE) / LEVEL_SPREAD
        log_determinant, misfit, gradient, expected = 0.0, 1e-30, np.zeros(len(vector)), None
        solutions = []
        for block in self.blocks:
            solved = _solve(block, candidate, shapes, noise)
            if solved is None:
                return np.inf, gradient
            log_determinant += solved.log_determinant
            misfit += float(np.vdot(solved.alpha, block.targets))
            solutions.append(solved)
        for block, solved in zip(self.blocks, solutions, strict=True):
            outer = solved.inverse
            outer -= _outer(solved.alpha * float(np.sqrt(self._freedom / misfit)))
            gradient += self._pull_back(block, candidate, shapes, solved, outer) / 2
        loss = (log_determinant + self._freedom * np.log(misfit / self._freedom) + vector @ vector) / 2
        vector[:2] /= LEVEL_SPREAD
        return float(loss), gradient + vector

    def residuals(self, candidate: Candidate) -> Floats:
        """Each row's weighted squared error when its group is left out of its block, in the order of the blocks."""
        shapes = [self.space.shape(part) for part in candidate.parts]
        errors = []
        for block in self.blocks:
            solved = _solve(block, candidate, shapes, variances(candidate, shapes))
            held_out = block.targets if solved is None else _held_out(block, solved)
            errors.append(block.weights * np.square(held_out).mean(axis=1))
        return np.concatenate(errors)

    def _pull_back(
        self, block: Block, candidate: Candidate, shapes: list[Shape], solved: Solved, outer: Matrix
    ) -> Floats:
        shared = 0.0 if block.groups is None else outer.sum(where=block.groups[:, None] == block.groups, dtype=float)
        by_noise = np.array([outer.diagonal() @ (1 / block.weights), shared]) * np.exp(np.minimum(candidate.noise, 25))
        by_parts = [
            self.space.pull_back(part, shape, *backward(outer))
            for part, shape, backward in zip(candidate.parts, shapes, solved.backwards, strict=True)
        ]
        return np.concatenate([by_noise, *by_parts])


def _outer(columns: Matrix) -> Matrix:
    return columns * columns.T if columns.shape[1] == 1 else columns @ columns.T


def _solve(block: Block, candidate: Candidate, shapes: list[Shape], noise: Floats) -> Solved | None:
    diagonal = sum(
        shape.weight * (shape.scales @ shape.scales if part.family == LINEAR else 1)
        for part, shape in zip(candidate.parts, shapes, strict=True)
    )
    dtype = np.float32 if noise[0] / block.weights.max() > SINGLE_PRECISION_NOISE * diagonal else np.float64
    matrix: Matrix = np.diag((noise[0] / block.weights).astype(dtype))
    if block.groups is not None:
        matrix += (block.groups[:, None] == block.groups) * dtype(noise[1])
    backwards = [
        _add_linear(matrix, block, shape) if part.family == LINEAR else _add_distance(matrix, block, part.family, shape)
        for part, shape in zip(candidate.parts, shapes, strict=True)
    ]
    potrf, potri = get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = potrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    log_determinant = 2 * np.log(factor.diagonal(), dtype=float).sum()
    lower = potri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    if block.intercept:
        sums = inverse.sum(axis=1, keepdims=True)
        total = float(sums.sum(dtype=float))
        if not total > 0:
            return None
        inverse -= _outer(sums / total**0.5)
        log_determinant += np.log(total)
    return Solved(inverse, inverse @ block.targets.astype(dtype), float(log_determinant), backwards)


def _add_distance(matrix: Matrix, block: Block, family: str, shape: Shape) -> Backward:
    coordinates = block.places.coordinates(shape.lengths)
    values, inner_backward = distance_term(family, coordinates, block.codes, shape.gaps, matrix.dtype.type)
    matrix += shape.weight * values

    def backward(outer: Matrix) -> tuple[float, Floats, Floats]:
        by_coordinates, by_gaps = inner_backward(outer)
        by_lengths = block.places.pull_back(by_coordinates - by_coordinates.mean(axis=0))
        return float(np.vecdot(outer, values).sum()), shape.weight * by_lengths, shape.weight * by_gaps

    return backward


def _add_linear(matrix: Matrix, block: Block, shape: Shape) -> Backward:
    numeric = block.standardized.shape[1]
    scaled = ((block.standardized - block.intercept * block.standardized.mean(axis=0)) * shape.scales[:numeric]).astype(
        matrix.dtype
    )
    matrix += (shape.weight * scaled) @ scaled.T
    for code, gap in zip(block.codes, shape.gaps.tolist(), strict=True):
        matrix += (code[:, None] == code) * matrix.dtype.type(shape.weight * gap / 2)

    def backward(outer: Matrix) -> tuple[float, Floats, Floats]:
        shares = np.vecdot(scaled, outer @ scaled, axis=0).astype(float)
        by_gaps = (outer.sum(dtype=float) - gap_sums(outer, block.codes)) / 2
        by_lengths = np.zeros((numeric, SEGMENTS))
        # A linear term never bends, so the first segment can stand for the whole axis.
        np.divide(2 * shape.weight * shares, shape.lengths[:, 0], out=by_lengths[:, 0], where=shape.lengths[:, 0] > 0)
        return float(shares.sum() + by_gaps @ shape.gaps), by_lengths, shape.weight * by_gaps

    return backward


def _held_out(block: Block, solved: Solved) -> Floats:
    residuals = solved.alpha / np.maximum(solved.inverse.diagonal()[:, None], 1e-30, dtype=float)
    if block.groups is not None:
        names, sizes = np.unique(block.groups, return_counts=True)
        for name in names[(sizes > 1) & (sizes < len(block))]:
            rows = np.flatnonzero(block.groups == name)
            residuals[rows] = np.linalg.lstsq(solved.inverse[np.ix_(rows, rows)], solved.alpha[rows])[0]
    return residuals
