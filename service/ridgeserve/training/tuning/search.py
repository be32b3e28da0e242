"""Scoring every candidate of a plan, tuning the γ and λ that it leaves open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step, unwatched
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers import ridge
from ridgeserve.numerics.solvers.nystrom import MOST_FITTED_ROWS
from ridgeserve.numerics.solvers.ridge import MOST_ROWS_FOR_GRID
from ridgeserve.settings.plan import Plan, Shape
from ridgeserve.training.blending import Blender
from ridgeserve.training.learning import Learnt
from ridgeserve.training.tuning import grids
from ridgeserve.training.tuning.scoring import Score, Scorer, Validator

Result = TypeVar("Result")

# On a larger table, a first search on this many rows says where the search on all of them starts.
PILOT_ROWS = {"fast": 1_000, "normal": 1_500, "best": MOST_ROWS_FOR_GRID}
# Penalties are scored in batches that have no more outputs than this.
MOST_OUTPUTS = 16_000_000
# The learnt λ is for the squared loss, whose curvature is greater. The logistic one is near the first share of it, and
# below the second would be lost in single precision. Up to so many rows, its neighbours are tried too.
LOGISTIC_SHARES, MOST_LOGISTIC_ROWS = (0.15, 1e-3), 10_000


@dataclass(eq=False)
class Sweep:
    """One kernel with its parameters settled, and its scores over λ. `skipped` penalties had no solution."""

    shape: Shape
    kernel: Kernel
    learnt: Learnt | None = None
    blender: Blender | None = None
    scores: list[Score] = field(default_factory=list)
    skipped: list[float] = field(default_factory=list)


def best_of(plan: Plan, sweeps: list[Sweep]) -> tuple[Sweep, Score] | None:
    """Among listed penalties a tie goes to the first; among tuned ones, to the wider margin."""
    pairs = [(sweep, score) for sweep in sweeps for score in sweep.scores]
    return min(pairs, key=lambda pair: (pair[1].value, 0 if plan.penalties else pair[1].margin), default=None)


@dataclass
class Search:
    """`pilot_scorer(count)` scores a sample of that many rows; each validation is a `step` of 1."""

    plan: Plan
    problem: Problem
    levels: tuple[int, ...]
    scorer: Scorer
    pilot_scorer: Callable[[int], Scorer]
    step: Step

    def each(self, method: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        """The results of one of this class's methods, side by side if there are workers for that."""
        if not self.plan.spreads_candidates or len(calls) < 2:
            return [method(self, *call) for call in calls]
        kept = self.plan.workers.keep(replace(self, step=unwatched))
        return self.plan.workers.map(method, [(kept, *call) for call in calls], lambda _: self.step(1.0))

    def learnt_kernel(self, shape: Shape, learnt: Learnt, blender: Blender | None = None) -> list[Sweep]:
        sweep = Sweep(shape, learnt.kernel, learnt, blender)
        if blender and self.plan.method.log_odds:
            return [self._over_penalties(sweep, *(share * learnt.penalty for share in LOGISTIC_SHARES))]
        if self.plan.method.squared:
            return [self._over_penalties(sweep, learnt.penalty, learnt.least_penalty)]
        # The learnt λ is ridge's, and says little about another loss.
        pilot = self._pilot(learnt.kernel) if self.plan.penalties is None else None
        found = pilot and best_of(self.plan, pilot.learnt_kernel(shape, learnt))
        return [self._over_penalties(sweep, found[1].penalty if found else None)]

    def named_kernel(self, shape: Shape) -> list[Sweep]:
        usual = grids.usual_gamma(self.problem, shape.family, self.levels) if shape.tunes_gamma else None
        kernel = (shape if usual is None else shape.with_gamma(usual)).kernel(self.levels)
        pilot = self._pilot(kernel, shape.tunes_gamma) if usual or self.plan.penalties is None else None
        found = pilot and best_of(self.plan, pilot.named_kernel(shape))
        penalty = found[1].penalty if found else None
        if usual is None:
            return [self._over_penalties(Sweep(shape, kernel), penalty)]
        guess = found[0].shape.parameters["gamma"] if found else None
        grid = grids.gamma_grid(self.problem, shape.family, self.levels, guess)
        return self._over_gammas(shape, grid, penalty, refine=not found)

    def _over_gammas(self, shape: Shape, grid: grids.Grid, penalty: float | None, refine: bool) -> list[Sweep]:
        sweeps: dict[float, Sweep] = {}

        def evaluate(gammas: list[float]) -> dict[float, float]:
            leader, shapes = best_of(self.plan, list(sweeps.values())), [shape.with_gamma(gamma) for gamma in gammas]
            guess = leader[1].penalty if leader else penalty
            calls = [(Sweep(settled, settled.kernel(self.levels)), guess) for settled in shapes]
            sweeps.update(zip(gammas, self.each(Search._over_penalties, calls), strict=True))
            return {gamma: min(s.value for s in sweeps[gamma].scores) for gamma in gammas if sweeps[gamma].scores}

        scores = grids.walk(grid, evaluate)
        if scores and refine:
            around_best = grid._replace(center=min(scores, key=scores.__getitem__))
            evaluate(around_best.values([-0.5, 0.5]))
        return [sweeps[gamma] for gamma in sorted(sweeps)]

    def _over_penalties(self, sweep: Sweep, guess: float | None, least: float = 0.0) -> Sweep:
        def evaluate(penalties: list[float]) -> dict[float, float]:
            self._score(sweep, penalties)
            asked = set(penalties)
            solved = {score.penalty: score.value for score in sweep.scores if score.penalty in asked}
            sweep.skipped += [penalty for penalty in penalties if penalty not in solved]
            return solved

        if self.plan.penalties is not None:
            evaluate(list(self.plan.penalties))
        else:
            scale, rows = grids.penalty_scale(self.plan, self.problem, sweep.kernel), len(self.problem)
            solver, usual = self._solver(sweep), scale * self.plan.method.usual_penalty
            whole_grid = solver.sweeps_cheaply(rows, self.plan.scheme == "loo")
            grid = grids.penalty_grid(scale, usual, rows, whole_grid, guess, least)
            shares_passes = solver.by_blocks and self.plan.method.squared
            if shares_passes and not whole_grid and not sweep.blender:  # each round repeats them, so take long strides
                grid = grid._replace(steps=range(-2, 3), stride=2)
            elif sweep.learnt and not (whole_grid or shares_passes) and self._trusts_guess(sweep):
                grid = grid._replace(steps=range(1))
            grids.walk(grid, evaluate)
        return sweep

    def _trusts_guess(self, sweep: Sweep) -> bool:
        """A learnt kernel's λ was tuned to the same end on part of the rows, and each other one costs a whole fit."""
        alike = sweep.blender is not None or (self.plan.method.squared and self.plan.scheme == "loo")
        large = len(self.problem) > (ridge.MOST_ROWS_FOR_GRID if self.plan.method.squared else MOST_LOGISTIC_ROWS)
        return alike and large and not self.plan.structured and self.plan.spec.effort != "best"

    def _solver(self, sweep: Sweep) -> Validator:
        return sweep.blender or self.plan.solver_for(sweep.kernel, len(self.problem))

    def _score(self, sweep: Sweep, penalties: list[float]) -> None:
        """Add these penalties' scores to the sweep, in which only the leader keeps its predictions."""
        solver = self._solver(sweep)
        rows = len(self.scorer.held_out) + MOST_FITTED_ROWS if solver.by_blocks else len(self.problem)
        rows *= len(self.scorer.folds or ()) if sweep.blender else 1
        batch = max(MOST_OUTPUTS // (rows * self.problem.targets.shape[1]), 1)
        for first in range(0, len(penalties), batch):
            some = np.array(penalties[first : first + batch])
            sweep.scores += self.scorer.score(self.problem, sweep.kernel, some, solver, self.step)
            if self.plan.penalties is None:
                sweep.scores.sort(key=lambda score: score.penalty)
            leader = best_of(self.plan, [sweep])
            for score in sweep.scores:
                leads = leader is not None and score is leader[1]
                # A view would hold on to every penalty's predictions.
                score.predicted = np.array(score.predicted) if leads else None

    def _pilot(self, kernel: Kernel, tunes_gamma: bool = False) -> "Search | None":
        """The same search on a sample, if a wide search on all rows would be slow."""
        rows, count = len(self.problem), PILOT_ROWS[self.plan.spec.effort]
        solver = self.plan.solver_for(kernel, rows)
        whole_grid = solver.sweeps_cheaply(rows, self.plan.scheme == "loo")
        if rows <= 1.5 * count or (whole_grid and not (solver.by_blocks and tunes_gamma)):
            return None
        sample = np.sort(np.random.default_rng(self.plan.spec.seed).choice(rows, count, replace=False))
        return replace(self, problem=self.problem.take(sample), scorer=self.pilot_scorer(count))
