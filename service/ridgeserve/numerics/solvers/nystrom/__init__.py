"""Kernel ridge with f kept to the span of m centres, solved directly from sums over blocks of rows.

A pass costs nm² and needs memory for m × m sums alone, which serve every λ. Each fold draws its centres from its own
training rows: a held-out row that is a centre is predicted far worse than a new row, which would drive λ up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ridgeserve.arrays import EPSILON, Floats, Indices, Mask
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import THIS_PROCESS, Step, Workers, unwatched
from ridgeserve.numerics.problem import Fit, Problem, Trial, least_norm_note, overflow_error
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.nystrom.basis import CHUNK_ROWS, CenterBasis
from ridgeserve.numerics.solvers.nystrom.centers import choose_centers
from ridgeserve.numerics.solvers.nystrom.moments import MOST_CHOLESKY_FACTORS, Moments, block_leave_one_out, block_sums

# A fold's training error is measured on at most this many of its rows.
MOST_FITTED_ROWS = 10_000
MOST_CENTERS_FOR_GRID = 1_000
FEWEST_BLOCKS, MOST_BLOCKS, USUAL_BLOCK_ROWS = 16, 1_024, 32_768


class Nystrom(Solver):
    """Remembers its work on the latest problem and kernel.

    `extends_fold` is for a fold that trains on a random part: a fit then keeps its centres, and only adds the rest.
    """

    by_blocks = True

    def __init__(self, centers: int, seed: int, workers: Workers = THIS_PROCESS, *, extends_fold: bool = False) -> None:
        self.centers, self._seed, self._workers, self._extends_fold = centers, seed, workers, extends_fold
        self._blocks: _Blocks | None = None
        self._span: _Span | None = None
        self._step: Step = unwatched

    def suits(self, kernel: Kernel, rows: int) -> bool:
        """Centres that are all the rows, or span all the features, give the exact solution: that has cheaper ways."""
        return self.centers < rows and not (kernel.is_plain_linear and self.centers >= kernel.width)

    def is_quadratic(self, kernel: Kernel, rows: int) -> bool:
        return False

    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        return self.centers <= MOST_CENTERS_FOR_GRID or leave_one_out

    def reporting(self, step: Step) -> Self:
        self._step = step
        return self

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        listed, width = workload.penalties or (), self.centers + workload.outputs
        eigensystem = workload.scheme == "loo" or 0 in listed or len(listed) > MOST_CHOLESKY_FACTORS
        return 8 * width * ((7 if eigensystem else 5) * width + 2 * CHUNK_ROWS)

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        span = self._span_for(problem, kernel, self._blocks_of(problem).pool)
        alphas, shifts, singular = span.solve(np.ones(len(problem), bool), np.array([penalty]), self._step)
        alpha = np.zeros((len(span.rows), problem.targets.shape[1]))
        alpha[span.basis.order] = alphas
        if not np.isfinite(alpha).all():
            raise overflow_error(kernel)
        expansion = Expansion(kernel, problem.features[span.rows], alpha, problem.offset + shifts[0])
        return Fit(expansion, span.rows, (least_norm_note(penalty),) if singular[0] else ())

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        if folds is None:
            yield self._span_for(problem, kernel, None).leave_one_out(penalties, self._step)
        for fold in folds or ():
            span = self._span_for(problem, kernel, fold.train)
            if self._extends_fold and len(span.rows) == self.centers:
                self._blocks_of(problem).pool = fold.train
            yield span.trial(fold, penalties, self._step)
            del span  # before the next one is built

    def _blocks_of(self, problem: Problem) -> "_Blocks":
        if self._blocks is None or self._blocks.problem is not problem:
            self._span, self._blocks = None, _Blocks(problem, self.centers, self._workers)
        return self._blocks

    def _span_for(self, problem: Problem, kernel: Kernel, pool: Indices | None) -> "_Span":
        """With centres from the rows in `pool`, or from all."""
        blocks = self._blocks_of(problem)
        if self._span is None or self._span.basis.kernel is not kernel or self._span.pool is not pool:
            self._span = None  # before the next one is built
            rows = choose_centers(problem if pool is None else problem.take(pool), kernel, self.centers, self._seed)
            self._span = _Span(blocks, kernel, rows if pool is None else pool[rows], pool)
        return self._span


class _Blocks:
    """The rows, less the targets' offset, as the workers keep them. The cuts do not depend on who works."""

    def __init__(self, problem: Problem, centers: int, workers: Workers) -> None:
        self.problem, self.workers, count = problem, workers, len(problem)
        # A block must be worth the m × m sums that it sends back.
        height = max(min(-(-count // FEWEST_BLOCKS), USUAL_BLOCK_ROWS), -(-count // MOST_BLOCKS), 2 * centers)
        shifted = replace(problem, targets=problem.targets - problem.offset)
        cuts = [slice(top, top + height) for top in range(0, count, height)]
        self.kept = [(cut, workers.keep(shifted.take(cut))) for cut in cuts]
        self.pool: Indices | None = None  # the rows that a fit draws its centres from, if not all

    def mask(self, rows: Indices) -> Mask:
        mask = np.zeros(len(self.problem), bool)
        mask[rows] = True
        return mask

    def among(self, chosen: Mask) -> list[tuple[object, Mask]]:
        return [(block, chosen[cut]) for cut, block in self.kept if chosen[cut].any()]


class _Span:
    """One kernel's centres, and the sums over the rows that were last asked for."""

    def __init__(self, blocks: _Blocks, kernel: Kernel, rows: Indices, pool: Indices | None) -> None:
        self.rows, self.pool = rows, pool
        self._blocks, self._problem, self._workers = blocks, blocks.problem, blocks.workers
        self.basis, self._norms = CenterBasis.span(kernel, self._problem.features[rows])
        self._kept_basis = self._workers.keep(self.basis)
        diagonal = Gram(kernel, self.basis.points).diagonal(self._problem.features[rows])
        self._floor = 8 * EPSILON * float(diagonal.mean()) * float(self._problem.weights.sum())
        self._summed, self._sums = np.zeros(len(self._problem), bool), np.empty(0)

    @np.errstate(over="ignore", invalid="ignore")
    def solve(self, chosen: Mask, penalties: Floats, step: Step) -> tuple[Floats, Floats, Mask]:
        """α as points × (penalties · outputs), and for each λ the intercepts and whether it is least-norm."""
        coefficients, shifts, singular = self._moments(chosen, step).solve(penalties)
        return self.basis.alpha(np.hstack(list(coefficients))), shifts, singular

    def trial(self, fold: Fold, penalties: Floats, step: Step) -> Trial:
        alphas, shifts, _ = self.solve(self._blocks.mask(fold.train), penalties, step)
        scored = Fold(fold.train[:: -(-len(fold.train) // MOST_FITTED_ROWS)], fold.test)
        chosen = self._blocks.mask(np.concatenate(scored))
        every_penalty = Expansion(self.basis.kernel, self.basis.points, alphas, (shifts + self._problem.offset).ravel())
        kept = self._workers.keep(every_penalty)
        outputs = np.concatenate(self._workers.map(_outputs, [(kept, *part) for part in self._blocks.among(chosen)]))
        outputs, place = np.moveaxis(outputs.reshape(-1, *shifts.shape), 1, 0), np.cumsum(chosen) - 1
        return Trial(scored, outputs[:, place[scored.train]], outputs[:, place[scored.test]])

    @np.errstate(over="ignore", invalid="ignore")
    def leave_one_out(self, penalties: Floats, step: Step) -> Trial:
        rows = np.arange(len(self._problem))
        moments = self._moments(self._blocks.mask(rows), lambda amount: step(amount / 3))
        spectra = self._workers.keep(moments.spectra(penalties))
        calls = [(self._kept_basis, block, spectra, moments.means) for _, block in self._blocks.kept]
        outputs = np.concatenate(self._workers.map(block_leave_one_out, calls, lambda part: step(part * 2 / 3)), axis=2)
        outputs += self._problem.offset
        return Trial(Fold(rows, rows), *outputs)

    def _moments(self, chosen: Mask, step: Step) -> Moments:
        if not self._summed.any() or (self._summed & ~chosen).any():
            self._sums = np.empty(0)
            self._sums = self._sum(chosen, step)
        elif (added := chosen & ~self._summed).any():
            self._sums += self._sum(added, step)
        self._summed = chosen
        if not np.isfinite(self._sums[:, : len(self.basis) + 1].sum()):
            self._summed = np.zeros_like(chosen)
            raise overflow_error(self.basis.kernel)
        return Moments(self._sums, self._norms, self._problem.intercept, self._floor)

    def _sum(self, chosen: Mask, step: Step) -> Floats:
        calls, share = [(self._kept_basis, *part) for part in self._blocks.among(chosen)], float(chosen.mean())
        return self._workers.total(block_sums, calls, lambda amount: step(amount * share))


@np.errstate(over="ignore", invalid="ignore")
def _outputs(expansion: Expansion, block: Problem, chosen: Mask) -> Floats:
    return expansion(block.features[chosen])
