"""Ridge or logistic regression with f kept to the span of m centres, from passes over blocks of rows.

Ridge is solved directly or by conjugate gradients, whichever costs less. Each fold draws its centres from its own
training rows: a held-out row that is a centre is predicted far worse than a new row, which would drive λ up.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import THIS_PROCESS, Step, Workers, unwatched
from ridgeserve.numerics.problem import Fit, Problem, Trial, least_norm_note, overflow_error
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.iterative import checked, zero_penalty_error
from ridgeserve.numerics.solvers.losses import LogisticLoss, SquaredLoss
from ridgeserve.numerics.solvers.nystrom import direct, falkon
from ridgeserve.numerics.solvers.nystrom.choosing import choose_centers
from ridgeserve.numerics.solvers.nystrom.direct import Direct
from ridgeserve.numerics.solvers.nystrom.falkon import Falkon
from ridgeserve.numerics.solvers.nystrom.system import Blocks, Streamed, StreamedBlocks

# A fold's training error is measured on at most this many of its rows.
MOST_FITTED_ROWS = 10_000
MOST_CENTERS_FOR_GRID = 1_000


class _Span(NamedTuple):
    """One kernel's centres: the `rows` drawn from the `pool`, of which those `used` span the rest."""

    kernel: Kernel
    pool: Indices | None
    rows: Indices
    used: Indices
    solver: Direct | Falkon
    least_penalty: float


class Nystrom(Solver):
    """Remembers its work on the latest problem and kernel.

    `extends_fold` is for a fold that trains on a random part: a fit then keeps its centres, and only adds the rest.
    `spare_bytes`, beyond its `memory`, may be spent on keeping the kernel's values between passes.
    `streamed`, if set, gives the rows that a problem is a sample of: a fit is then to all of those.
    """

    by_blocks = True
    streamed: Callable[[Problem], Streamed] | None = None

    def __init__(
        self,
        centers: int,
        seed: int,
        workers: Workers = THIS_PROCESS,
        *,
        logistic: bool = False,
        extends_fold: bool = False,
        spare_bytes: float = 0.0,
    ) -> None:
        self.centers, self._seed, self._workers, self._extends_fold = centers, seed, workers, extends_fold
        self._logistic, self.spare_bytes = logistic, spare_bytes
        self._blocks: Blocks | None = None
        self._pool: Indices | None = None  # the rows that a fit draws its centres from, if not all
        self._span: _Span | None = None
        self._step: Step = unwatched

    def suits(self, kernel: Kernel, rows: int) -> bool:
        """Centres that are all the rows, or span all the features, give the exact solution: that has cheaper ways."""
        spans = kernel.is_plain_linear and self.centers >= kernel.width
        return self.centers < rows and not (spans and self.streamed is None)

    def is_quadratic(self, kernel: Kernel, rows: int) -> bool:
        return False

    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        return not self._logistic and (self.centers <= MOST_CENTERS_FOR_GRID or leave_one_out)

    def reporting(self, step: Step) -> Self:
        self._step = step
        return self

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        listed, width = workload.penalties or (), self.centers + workload.outputs
        if self._logistic:  # L and its head, two triangles in single precision, and a few dozen vectors for each class
            return 8 * width * (3 * width + 2 * direct.CHUNK_ROWS + 40 * workload.outputs)
        eigensystem = workload.scheme == "loo" or 0 in listed or len(listed) > direct.MOST_CHOLESKY_FACTORS
        return 8 * width * ((7 if eigensystem else 5) * width + 2 * direct.CHUNK_ROWS)

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        if self._logistic and penalty == 0:
            raise zero_penalty_error(f"logistic regression with the {kernel.name} kernel can grow for ever")
        blocks, penalties = self._blocks_of(problem), np.array([penalty])
        span = self._span_for(blocks, kernel, self._pool, penalties)
        every, solver, rows, used = np.ones(len(problem), bool), span.solver, span.rows, span.used
        solutions = solver.solve(every, penalties, unwatched if self.streamed else self._step)
        if self.streamed:
            centers, self._span = Centers.factored(kernel, problem.features, rows), None
            del span, solver  # before the next one is built
            whole = StreamedBlocks(self.streamed(problem), problem, blocks.offset, self._workers)
            solver = self._solver(whole, centers, penalties, validates=False, spare_bytes=0.0)
            if isinstance(solver, Falkon):
                solver.start_from(penalty, solutions)
            solutions = solver.solve(every, penalties, self._step)
        alphas, shifts, (regular,) = solutions
        alpha = np.zeros((len(rows), problem.targets.shape[1]))
        alpha[np.searchsorted(rows, used)] = alphas
        if not np.isfinite(alpha).all():
            raise overflow_error(kernel)
        fit = Fit(Expansion(kernel, problem.features[rows], alpha, blocks.offset + shifts[0]), rows)
        if isinstance(solver, Falkon):
            return checked(fit, regular, unit=np.inf)
        return fit if regular else fit._replace(notes=(least_norm_note(penalty),))

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        blocks = self._blocks_of(problem)
        if folds is None:
            solver = self._span_for(blocks, kernel, None, None).solver
            assert isinstance(solver, Direct)
            yield solver.leave_one_out(penalties, self._step)
        for fold in folds or ():
            yield self._trial(blocks, kernel, penalties, fold)

    def _trial(self, blocks: Blocks, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
        problem, span = blocks.problem, self._span_for(blocks, kernel, fold.train, penalties)
        if self._extends_fold and len(span.rows) == self.centers:
            self._pool = fold.train
        scored = Fold(fold.train[:: -(-len(fold.train) // MOST_FITTED_ROWS)], fold.test)
        chosen, solvable = blocks.mask(np.concatenate(scored)), (penalties > 0) | (not self._logistic)
        outputs = np.full((len(penalties), int(chosen.sum()), problem.targets.shape[1]), np.nan)
        if solvable.any():
            alphas, shifts, _ = span.solver.solve(blocks.mask(fold.train), penalties[solvable], self._step)
            every_penalty = Expansion(kernel, problem.features[span.used], alphas, (shifts + blocks.offset).ravel())
            kept = self._workers.keep(every_penalty)
            parts = self._workers.map(_outputs, [(kept, *part) for part in blocks.among(chosen)])
            outputs[solvable] = np.moveaxis(np.concatenate(parts).reshape(-1, *shifts.shape), 1, 0)
        place = np.cumsum(chosen) - 1
        return Trial(scored, outputs[:, place[scored.train]], outputs[:, place[scored.test]])

    def _blocks_of(self, problem: Problem) -> Blocks:
        if self._blocks is None or self._blocks.problem is not problem:
            offset = problem.offset * (not self._logistic)
            self._span, self._pool, self._blocks = None, None, Blocks(problem, offset, self.centers, self._workers)
        return self._blocks

    def _span_for(self, blocks: Blocks, kernel: Kernel, pool: Indices | None, penalties: Floats | None) -> _Span:
        """With centres from the rows in `pool`, or from all. No penalties stand for leave-one-out."""
        span, problem = self._span, blocks.problem
        same = span is not None and span.kernel is kernel and span.pool is pool
        if span and same and (isinstance(span.solver, Direct) or self._may_iterate(penalties, span.least_penalty)):
            return span
        span = self._span = None  # before the next one is built
        rows = choose_centers(problem if pool is None else problem.take(pool), kernel, self.centers, self._seed)
        rows = rows if pool is None else np.sort(pool[rows])
        centers = Centers.factored(kernel, problem.features, rows)
        solver = self._solver(blocks, centers, penalties, pool is not None, self.spare_bytes)
        self._span = _Span(kernel, pool, rows, centers.rows, solver, direct.least_penalty(problem, centers))
        return self._span

    def _solver(
        self, blocks: Blocks, centers: Centers, penalties: Floats | None, validates: bool, spare_bytes: float
    ) -> Direct | Falkon:
        if self._logistic:
            return Falkon(blocks, centers, LogisticLoss(), spare_bytes)
        least = direct.least_penalty(blocks.problem, centers)
        if self._may_iterate(penalties, least) and _iterating_pays(blocks, centers, penalties, validates):
            unit = np.abs(blocks.problem.targets - blocks.offset).max(axis=0)
            return Falkon(blocks, centers, SquaredLoss(np.where(unit > 0, unit, 1.0)), spare_bytes)
        return Direct(blocks, centers)

    def _may_iterate(self, penalties: Floats | None, least: float) -> bool:
        """Leave-one-out and least-norm solutions take eigenvectors."""
        return self._logistic or (penalties is not None and bool(penalties.min() > least))


def _iterating_pays(blocks: Blocks, centers: Centers, penalties: Floats | None, validates: bool) -> bool:
    rows, scored = blocks.rows, len(penalties) if validates and penalties is not None else 0
    iterating = falkon.ridge_flops(centers.kernel, rows, len(centers), len(blocks.offset), scored)
    return iterating < direct.ridge_flops(rows, len(centers), scored)


@np.errstate(over="ignore", invalid="ignore")
def _outputs(expansion: Expansion, block: Problem, chosen: Mask) -> Floats:
    return expansion(block.features[chosen])
