"""Scoring every candidate of a plan, tuning the γ and λ that it leaves open."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ridgeserve.modeling.auto import Learnt
from ridgeserve.modeling.plan import Plan, Shape
from ridgeserve.modeling.tuning import grids
from ridgeserve.modeling.tuning.engines import MOST_ROWS_FOR_GRID, engine_for
from ridgeserve.modeling.tuning.scoring import Score, Scorer
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.problem import Problem

# On a larger table, a first search on this many rows says where the search on all of them starts.
PILOT_ROWS = {"fast": 1_000, "normal": 1_500, "best": MOST_ROWS_FOR_GRID}


@dataclass(eq=False)
class Sweep:
    """One kernel with its parameters settled, and its scores over λ. `skipped` penalties had no solution."""

    shape: Shape
    kernel: Kernel
    learnt: Learnt | None = None
    scores: list[Score] = field(default_factory=list)
    skipped: list[float] = field(default_factory=list)


def plain_kernel(shape: Shape, levels: tuple[int, ...]) -> Kernel:
    return Kernel((Term(shape.name, **shape.parameters),), levels)


def with_gamma(shape: Shape, gamma: float) -> Shape:
    return replace(shape, parameters={**shape.parameters, "gamma": gamma})


def best_of(plan: Plan, sweeps: list[Sweep]) -> tuple[Sweep, Score] | None:
    """Among listed penalties a tie goes to the first; among tuned ones, to the wider margin."""
    pairs = [(sweep, score) for sweep in sweeps for score in sweep.scores]
    return min(pairs, key=lambda pair: (pair[1].value, 0 if plan.penalties else pair[1].margin), default=None)


@dataclass
class Search:
    """`pilot_scorer(count)` scores a sample of that many rows; `step` is called after each fold."""

    plan: Plan
    problem: Problem
    levels: tuple[int, ...]
    scorer: Scorer
    pilot_scorer: Callable[[int], Scorer]
    step: Callable[[], None]

    def learnt_kernel(self, shape: Shape, learnt: Learnt) -> list[Sweep]:
        sweep = Sweep(shape, learnt.kernel, learnt)
        if self.plan.method.closed_form:
            return [self._over_penalties(sweep, learnt.penalty, learnt.least_penalty)]
        # The learnt λ is ridge's, and says little about another loss.
        pilot = self._pilot(learnt.kernel) if self.plan.penalties is None else None
        found = pilot and best_of(self.plan, pilot.learnt_kernel(shape, learnt))
        return [self._over_penalties(sweep, found[1].penalty if found else None)]

    def named_kernel(self, shape: Shape) -> list[Sweep]:
        usual = grids.usual_gamma(self.problem, shape.name, self.levels) if shape.tunes_gamma else None
        kernel = plain_kernel(shape if usual is None else with_gamma(shape, usual), self.levels)
        pilot = self._pilot(kernel) if usual or self.plan.penalties is None else None
        found = pilot and best_of(self.plan, pilot.named_kernel(shape))
        penalty = found[1].penalty if found else None
        if usual is None:
            return [self._over_penalties(Sweep(shape, kernel), penalty)]
        grid = grids.gamma_grid(usual, shape.name, found[0].shape.parameters["gamma"] if found else None)
        return self._over_gammas(shape, grid, penalty, refine=not found)

    def _over_gammas(self, shape: Shape, grid: grids.Grid, penalty: float | None, refine: bool) -> list[Sweep]:
        sweeps: dict[float, Sweep] = {}

        def evaluate(gammas: list[float]) -> dict[float, float]:
            for gamma in gammas:
                settled, leader = with_gamma(shape, gamma), best_of(self.plan, list(sweeps.values()))
                sweep = Sweep(settled, plain_kernel(settled, self.levels))
                sweeps[gamma] = self._over_penalties(sweep, leader[1].penalty if leader else penalty)
            return {gamma: min(s.value for s in sweeps[gamma].scores) for gamma in gammas if sweeps[gamma].scores}

        scores = grids.walk(grid, evaluate)
        if scores and refine:
            around_best = grid._replace(center=min(scores, key=scores.__getitem__))
            evaluate(around_best.values([-0.5, 0.5]))
        return [sweeps[gamma] for gamma in sorted(sweeps)]

    def _over_penalties(self, sweep: Sweep, guess: float | None, least: float = 0.0) -> Sweep:
        def evaluate(penalties: list[float]) -> dict[float, float]:
            scores = self.scorer.score(self.problem, sweep.kernel, np.array(penalties), self.step)
            solved = {score.penalty: score.value for score in scores}
            sweep.scores += scores
            sweep.skipped += [penalty for penalty in penalties if penalty not in solved]
            return solved

        if self.plan.penalties is not None:
            evaluate(list(self.plan.penalties))
        else:
            scale, rows = grids.penalty_scale(self.plan, self.problem, sweep.kernel), len(self.problem)
            whole = engine_for(self.plan, sweep.kernel, rows).whole_grid
            usual = scale * self.plan.method.usual_penalty
            grids.walk(grids.penalty_grid(scale, usual, rows, whole, guess, least), evaluate)
            sweep.scores.sort(key=lambda score: score.penalty)
        if leader := best_of(self.plan, [sweep]):
            assert leader[1].predicted is not None
            kept = leader[1].predicted.copy()  # a view would hold on to every penalty's predictions
            for score in sweep.scores:
                score.predicted = kept if score is leader[1] else None
        return sweep

    def _pilot(self, kernel: Kernel) -> "Search | None":
        """The same search on a sample, if a wide search on all rows would be slow."""
        rows, count = len(self.problem), PILOT_ROWS[self.plan.spec.effort]
        if rows <= 1.5 * count or engine_for(self.plan, kernel, rows).whole_grid:
            return None
        sample = np.sort(np.random.default_rng(self.plan.spec.seed).choice(rows, count, replace=False))
        return replace(self, problem=self.problem.take(sample), scorer=self.pilot_scorer(count))
