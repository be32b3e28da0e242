"""Falkon (Rudi, Carratino and Rosasco, 2017): Nyström's system by preconditioned conjugate gradients, inside Newton's
method for the logistic loss. A pass over the rows costs nm, and some ten passes give a ridge fit.

With LLᵀ the centres' matrix, f is b + θ·L⁻¹k(z, x), so that ‖f‖ = ‖θ‖. Coefficients are held as penalties × outputs ×
(b, θ): one pass serves several penalties, as its cost lies in the kernel's values.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ridgeserve.arrays import EPSILON, Floats, Mask
from ridgeserve.numerics.expansion import Expansion, probabilities
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step, thread_map, unwatched
from ridgeserve.numerics.problem import Problem, overflow_error
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.losses import LogisticLoss, Loss, SquaredLoss
from ridgeserve.numerics.solvers.newton.steps import ratio
from ridgeserve.numerics.solvers.nystrom import preconditioner
from ridgeserve.numerics.solvers.nystrom.preconditioner import Preconditioner
from ridgeserve.numerics.solvers.nystrom.system import Blocks, Solutions

# The share of the objective that may be left to gain. It leaves outputs off by about 1% of the noise.
TOLERANCE = 1e-4
# Up to this many kernel values, passes are too quick to be worth saving.
SMALL_VALUES, SMALL_TOLERANCE = 1_000_000, 1e-11
MOST_NEWTON_STEPS, MOST_GRADIENT_STEPS, MOST_HALVINGS = 60, 25, 30
# A Newton step is solved until what is left to gain is this share of what was gained, which a fresh preconditioner
# reaches in so many passes.
NEWTON_SHARE, USUAL_GRADIENT_STEPS = 0.05, 3
USUAL_PASSES = 10
# Each needs a preconditioner of its own.
PENALTIES_AT_ONCE = 5

# Whitening magnifies single precision's rounding by the root of the pivots' range.
WIDEST_RANGE_TO_KEEP = 1e7
# A chunk of kernel values stays in cache between its two products. Threads take runs of chunks.
CHUNK_VALUES, RUN_CHUNKS = 200_000, 32
# Up to this many, a product with each vector is faster than one with their matrix.
MOST_SEPARATE_VECTORS = 5


def pass_flops(kernel: Kernel | None, vectors: float) -> float:
    """The time that a pass takes for each kernel value, in flops of a matrix product. None is for kept values."""
    return 10 + 8 * vectors + (0 if kernel is None else len(kernel.terms) * (30 + 3 * len(kernel.levels)))


def ridge_flops(kernel: Kernel, rows: int, centers: int, outputs: int, penalties: int) -> float:
    """Of scoring so many penalties, which may be none, and the final fit."""
    batches = -(-penalties // PENALTIES_AT_ONCE) + 1
    passes = USUAL_PASSES * batches * pass_flops(kernel, (penalties + 1) * outputs / batches)
    return passes * rows * centers + (preconditioner.COST + penalties / 6) * float(centers) ** 3


class Falkon:
    """Starts from its earlier solutions. It keeps the kernel's values in single precision if `spare_bytes` allows."""

    def __init__(self, blocks: Blocks, centers: Centers, loss: Loss, spare_bytes: float) -> None:
        self._blocks, self._centers, self._loss = blocks, centers, loss
        problem, workers, pivots = blocks.problem, blocks.workers, np.square(centers.factor.diagonal())
        values = blocks.rows * len(centers)
        self._tolerance = SMALL_TOLERANCE if values <= SMALL_VALUES else TOLERANCE
        in_range = 1e-10 < pivots[0] < min(WIDEST_RANGE_TO_KEEP * pivots[-1], 1e10)
        self._keeps = in_range and not workers.remote and SMALL_VALUES < values <= spare_bytes / 4
        self._values: list[object] = [None] * len(blocks.handles)
        self._points = workers.keep((centers.kernel, centers.points))
        self._chosen = np.zeros(len(problem), bool)
        self._solutions: dict[float, Floats] = {}
        self._preconditioner: Preconditioner | None = None
        self._patience = 0.0  # the passes that may yet be lost to the preconditioner
        self._step: Step = unwatched

    def start_from(self, penalty: float, solutions: Solutions) -> None:
        theta = np.column_stack([solutions.intercepts[0], solutions.alphas.T @ self._centers.factor])
        self._solutions[penalty] = theta / np.reshape(self._loss.unit, (-1, 1))

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, penalties: Floats, step: Step) -> Solutions:
        if (self._chosen & ~chosen).any():  # they have seen rows that are now held out
            self._solutions, self._preconditioner = {}, None
        self._chosen = chosen
        # Newton's method gains more from starting at the last λ's solution than from sharing passes.
        size = PENALTIES_AT_ONCE if self._loss.quadratic else 1
        batches = np.array_split(np.argsort(-penalties), -(-len(penalties) // size))
        self._step = lambda amount: step(amount / USUAL_PASSES / len(batches))
        if self._keeps and self._values[0] is None:
            calls = [(self._points, block) for block in self._blocks.handles]
            self._values = self._blocks.workers.map(_single_values, calls, self._step)
        converged = np.empty(len(penalties), bool)
        for batch in batches:
            theta, converged[batch] = self._minimize(penalties[batch])
            self._solutions.update(zip(penalties[batch].tolist(), theta, strict=True))
        theta = np.stack([self._solutions[penalty] for penalty in penalties.tolist()])
        alpha = self._alpha(theta * np.reshape(self._loss.unit, (-1, 1)))
        return Solutions(alpha[..., 1:].reshape(-1, len(self._centers)).T, alpha[..., 0], converged)

    def _minimize(self, penalties: Floats) -> tuple[Floats, bool]:
        theta, quadratic = self._start(penalties), self._loss.quadratic
        ridge = penalties[:, None, None] * (np.arange(theta.shape[-1]) > 0)
        objective, gradient = self._objective(theta, ridge)
        rounding = EPSILON * float(self._blocks.problem.weights.sum())
        for _ in range(MOST_NEWTON_STEPS):
            if not np.isfinite(objective.sum() + gradient.sum()):
                raise overflow_error(self._centers.kernel)
            if self._preconditioner is None or self._patience < 0:
                self._renew_preconditioner(theta[-1], len(penalties))
            assert self._preconditioner is not None
            precondition = partial(self._preconditioner.solve, penalties)
            enough = self._tolerance * objective + rounding
            hessian = partial(self._hessian_product, theta, ridge)
            step, gain, solved = self._conjugate_gradients(hessian, precondition, -gradient, enough)
            del precondition  # before the next one is built
            if quadratic and solved:
                return theta + step, True
            for length in 0.5 ** np.arange(MOST_HALVINGS):
                reached, gradient = self._objective(theta + length * step, ridge)
                if quadratic or (reached <= objective * (1 + 1e-14) - 1e-4 * length * gain).all():
                    break
            else:
                return theta, bool((gain <= enough).all())
            theta, objective = theta + length * step, reached
            if solved and (NEWTON_SHARE * gain <= enough / 4).all():
                return theta, True
        return theta, False

    def _conjugate_gradients(
        self,
        multiply: Callable[[Floats], Floats],
        precondition: Callable[[Floats], Floats],
        residual: Floats,
        enough: Floats,
    ) -> tuple[Floats, Floats, bool]:
        """Newton's step, what it should gain, and whether little more is to be gained. Each system goes on its own."""
        solution, gain, direction = np.zeros_like(residual), np.zeros_like(enough), precondition(residual)
        size, share = self._inner(residual, direction), 0.0 if self._loss.quadratic else NEWTON_SHARE
        self._patience += USUAL_PASSES if self._loss.quadratic else USUAL_GRADIENT_STEPS
        for _ in range(MOST_GRADIENT_STEPS):
            self._patience -= 1
            bent = multiply(direction)
            length = ratio(size, self._inner(direction, bent))
            solution += length * direction
            residual -= length * bent
            gain += length * size / 2
            preconditioned = precondition(residual)
            size, last_size = self._inner(residual, preconditioned), size
            # A long step shows that the preconditioner overstates the curvature, and so understates what is left.
            if (size * np.maximum(length, 1.0) <= np.maximum(enough, share * gain)).all():
                return solution, gain, True
            direction = preconditioned + ratio(size, last_size) * direction
        return solution, gain, False

    def _start(self, penalties: Floats) -> Floats:
        if self._solutions:
            known = np.array(list(self._solutions))
            nearest = known[np.abs(np.log(known) - np.log(penalties)[:, None]).argmin(axis=1)]
            return np.stack([self._solutions[penalty] for penalty in nearest.tolist()])
        problem = self._blocks.problem
        theta = np.zeros((len(penalties), problem.targets.shape[1], 1 + len(self._centers)))
        if isinstance(self._loss, SquaredLoss):
            sketched = self._renew_preconditioner(theta[0], len(penalties))
            return sketched.solve(penalties, theta + sketched.right_side)
        if problem.intercept:
            theta[..., 0] = self._loss.best_constant(problem.targets, problem.weights * self._chosen)
        return theta

    def _renew_preconditioner(self, theta: Floats, penalties: int) -> Preconditioner:
        """It may cost as much as the usual passes. Once as many have been lost to it, the next may cost twice that."""
        centers, vectors = self._centers, len(theta) * (penalties if self._loss.quadratic else 2)
        flops = (
            pass_flops(None if self._keeps else centers.kernel, vectors)
            * float(self._chosen.mean())
            * self._blocks.rows
            * len(centers)
        )
        affordable = (USUAL_PASSES * flops / preconditioner.COST) ** (1 / 3)
        doubled = 0.0 if self._preconditioner is None else 2 ** (1 / 3) * self._preconditioner.width
        width, self._preconditioner = min(int(max(affordable, doubled)) + 1, len(centers)), None
        alpha = self._alpha(theta)
        at = Expansion(centers.kernel, centers.points, alpha[:, 1:].T, alpha[:, 0])
        self._preconditioner = Preconditioner(self._blocks, self._chosen, centers, width, self._loss, at, self._step)
        self._patience = 2 + preconditioner.COST * width**3 / flops
        return self._preconditioner

    def _objective(self, theta: Floats, ridge: Floats) -> tuple[Floats, Floats]:
        """Its value and its gradient."""
        sums = self._pass(theta, None)
        losses = sums[:, : None if self._loss.quadratic else 1, :1]
        return losses + self._inner(theta, ridge * theta) / 2, sums[..., 1:] + ridge * theta

    def _hessian_product(self, theta: Floats, ridge: Floats, direction: Floats) -> Floats:
        return self._pass(None if self._loss.quadratic else theta, direction)[..., 1:] + ridge * direction

    def _pass(self, theta: Floats | None, direction: Floats | None) -> Floats:
        workers = self._blocks.workers
        vectors = workers.keep([None if each is None else self._alpha(each) for each in (theta, direction)])
        shared = self._points, self._loss, vectors
        sums = self._blocks.total(block_products, shared, self._chosen, self._step, self._values)
        sums[..., 1] *= self._blocks.problem.intercept
        sums[..., 2:] = self._whiten(sums[..., 2:], "N")
        return sums

    def _alpha(self, theta: Floats) -> Floats:
        """From (b, θ) to (b, α)."""
        return np.concatenate([theta[..., :1], self._whiten(theta[..., 1:], "T")], axis=-1)

    def _whiten(self, vectors: Floats, transpose: str) -> Floats:
        columns = vectors.reshape(-1, len(self._centers)).T
        solved = solve_triangular(self._centers.factor, columns, transpose, lower=True, check_finite=False)
        return solved.T.reshape(vectors.shape)

    def _inner(self, first: Floats, second: Floats) -> Floats:
        """For each system: an output under the squared loss, and all the classes under the logistic."""
        return np.sum(first * second, axis=2 if self._loss.quadratic else (1, 2), keepdims=True)


def block_products(
    points: tuple[Kernel, Floats],
    loss: Loss,
    vectors: list[Floats | None],
    block: Problem,
    chosen: Mask,
    kept: Floats | None,
) -> Floats:
    """Σ wᵢ [loss, g, g·k(xᵢ, z)] over the chosen rows. `vectors` are a function's (b, α) and a direction's.

    g is the loss's gradient at the function or, given a direction, the change of that gradient along it.
    """
    if kept is None:
        block = block.take(np.flatnonzero(chosen))
    gram, weights = Gram(*points), block.weights if kept is None else block.weights * chosen
    stacked = np.stack([each for each in vectors if each is not None])
    alpha, width = np.ascontiguousarray(stacked[..., 1:]).reshape(-1, len(gram.points)), len(gram.points)
    height = max(CHUNK_VALUES // width, 16, min(len(alpha), 256))

    @np.errstate(all="ignore")
    def run(first: int) -> Floats:
        sums, buffer = np.zeros((*stacked.shape[1:3], 2 + width)), np.empty((min(height, len(block)), width))
        for top in range(first, min(first + RUN_CHUNKS * height, len(block)), height):
            rows, values = slice(top, top + height), buffer[: len(block) - top]
            if kept is None:
                gram.block(block.features[rows], out=values)
            else:
                values[:] = kept[rows]
            scores = (_product(alpha, values.T).reshape(*stacked.shape[:3], -1) + stacked[..., :1]).swapaxes(2, 3)
            if vectors[1] is None:
                sums[..., 0] += weights[rows] @ loss.values(scores[0], block.targets[rows])
                pulls = loss.gradient(scores[0], block.targets[rows])
            elif isinstance(loss, LogisticLoss):
                pulls = loss.hessian_product(probabilities(scores[0]), scores[1])
            else:
                pulls = scores[0]
            pulls = np.multiply(pulls.swapaxes(1, 2), weights[rows], order="C")
            sums[..., 1] += pulls.sum(axis=2)
            sums[..., 2:] += _product(pulls.reshape(-1, len(values)), values).reshape(*pulls.shape[:2], -1)
        return sums

    return np.sum(thread_map(run, range(0, len(block), RUN_CHUNKS * height)), axis=0)


def _product(vectors: Floats, matrix: Floats) -> Floats:
    return (vectors[:, None] @ matrix)[:, 0] if len(vectors) <= MOST_SEPARATE_VECTORS else vectors @ matrix


def _single_values(points: tuple[Kernel, Floats], block: Problem) -> Floats:
    values: Any = np.empty((len(block), len(points[1])), np.float32)
    return Gram(*points).block(block.features, values)
